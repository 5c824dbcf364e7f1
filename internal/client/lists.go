package client

import (
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/internal/offsets"
	"github.com/springbok-kafka/springbok/seek"
)

func partitionOf(entry kafka.TopicPartition) seek.TopicPartition {
	return seek.TopicPartition{Topic: *entry.Topic, Partition: entry.Partition}
}

func epochOf(entry kafka.TopicPartition) int32 {
	if entry.LeaderEpoch == nil {
		return offsets.NoEpoch
	}
	return *entry.LeaderEpoch
}

func partitionsOf(list []kafka.TopicPartition) []seek.TopicPartition {
	tps := make([]seek.TopicPartition, len(list))
	for i, entry := range list {
		tps[i] = partitionOf(entry)
	}
	slices.SortFunc(tps, seek.TopicPartition.Compare)
	return tps
}

func listOf(tps []seek.TopicPartition, offset kafka.Offset) []kafka.TopicPartition {
	list := make([]kafka.TopicPartition, len(tps))
	for i, tp := range tps {
		list[i] = kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition, Offset: offset}
	}
	return list
}

func positionList(positions map[seek.TopicPartition]offsets.Position) []kafka.TopicPartition {
	list := make([]kafka.TopicPartition, 0, len(positions))
	for tp, at := range positions {
		list = append(list, kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition, Offset: kafka.Offset(at.Offset), LeaderEpoch: &at.Epoch})
	}
	return list
}
