package testsupport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/springbok-kafka/springbok/seek"
)

// UniqueName returns a name for a topic or a group that no other test, or run
// of this test, has.
func UniqueName(t testing.TB) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, t.Name())
	return name[:min(len(name), 80)] + "-" + rand.Text()[:10]
}

// Topic is CreateTopic with a unique name, which it returns.
func (b *Broker) Topic(t testing.TB, partitions int32, configs ...string) string {
	t.Helper()
	name := UniqueName(t)
	b.CreateTopic(t, name, partitions, configs...)
	return name
}

// CreateTopic creates a topic, with configs such as "cleanup.policy=compact",
// and waits until it can be used. It is deleted when the test ends.
func (b *Broker) CreateTopic(t testing.TB, name string, partitions int32, configs ...string) {
	t.Helper()
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, partitions, -1
	for _, config := range configs {
		key, value, ok := strings.Cut(config, "=")
		if !ok {
			t.Fatalf("create topic %s: the config %q is not key=value", name, config)
		}
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: strings.TrimSpace(key), Value: new(strings.TrimSpace(value))})
	}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = append(create.Topics, topic)
	must(t, "create topic "+name, func(ctx context.Context) error {
		reply, err := create.RequestWith(ctx, b.client)
		if err != nil {
			return err
		}
		return replyError(reply.Topics[0].ErrorCode, reply.Topics[0].ErrorMessage)
	})
	if b.Fake == nil {
		t.Cleanup(func() { b.deleteTopic(t, name) })
	}
	b.waitForLeaders(t, name, partitions)
}

func (b *Broker) deleteTopic(t testing.TB, name string) {
	t.Helper()
	remove := kmsg.NewPtrDeleteTopicsRequest()
	remove.TopicNames, remove.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	must(t, "delete topic "+name, func(ctx context.Context) error {
		_, err := remove.RequestWith(ctx, b.client) // the test may have deleted it itself
		return err
	})
}

// GrowTopic raises a topic's number of partitions, and waits until they can be used.
func (b *Broker) GrowTopic(t testing.TB, name string, partitions int32) {
	t.Helper()
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: partitions}}
	must(t, "grow topic "+name, func(ctx context.Context) error {
		reply, err := grow.RequestWith(ctx, b.client)
		if err != nil {
			return err
		}
		return replyError(reply.Topics[0].ErrorCode, reply.Topics[0].ErrorMessage)
	})
	b.waitForLeaders(t, name, partitions)
	b.client.PurgeTopicsFromProducing(name)
}

// DeleteRecords removes a partition's records below offset, as retention would.
func (b *Broker) DeleteRecords(t testing.TB, tp seek.TopicPartition, offset int64) {
	t.Helper()
	remove := kmsg.NewPtrDeleteRecordsRequest()
	remove.Topics = []kmsg.DeleteRecordsRequestTopic{{
		Topic: tp.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: tp.Partition, Offset: offset}},
	}}
	must(t, "delete records of "+tp.String(), func(ctx context.Context) error {
		reply, err := remove.RequestWith(ctx, b.client)
		if err != nil {
			return err
		}
		return replyError(reply.Topics[0].Partitions[0].ErrorCode, nil)
	})
}

// waitForLeaders asks the leaders themselves, which a topic's metadata can be ahead of.
func (b *Broker) waitForLeaders(t testing.TB, name string, partitions int32) {
	t.Helper()
	topic := kmsg.NewListOffsetsRequestTopic()
	topic.Topic = name
	for n := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = n, -1
		topic.Partitions = append(topic.Partitions, p)
	}
	list := kmsg.NewPtrListOffsetsRequest()
	list.Topics = append(list.Topics, topic)
	until(t, "wait for the leaders of "+name, func(ctx context.Context) error {
		reply, err := list.RequestWith(ctx, b.client)
		if err != nil {
			return err
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				err = errors.Join(err, replyError(p.ErrorCode, nil))
			}
		}
		return err
	})
}

func replyError(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil {
		return fmt.Errorf("%w: %s", err, *message)
	}
	return err
}
