package child

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

// watermillDrain reads the subscriber's channel directly, which is faster than going through a router.
func watermillDrain(j job.Job) (job.Metrics, error) {
	cfg := kafka.DefaultSaramaSubscriberConfig()
	cfg.Consumer.Offsets.Initial = sarama.OffsetOldest
	cfg.Version = sarama.V3_0_0_0 // Kafka 4 dropped the protocol versions of Watermill's default
	sub, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers:               []string{j.Brokers},
		ConsumerGroup:         j.Group,
		Unmarshaler:           kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: cfg,
	}, nil)
	if err != nil {
		return nil, err
	}
	messages, err := sub.Subscribe(context.Background(), j.Topic.Name)
	if err != nil {
		return nil, errors.Join(err, sub.Close())
	}
	p := newPass(j.Topic)
	for m := range messages {
		partition, _ := kafka.MessagePartitionFromCtx(m.Context())
		offset, _ := kafka.MessagePartitionOffsetFromCtx(m.Context())
		p.see(partition, offset, m.Payload, len(m.Metadata))
		m.Ack()
		if p.over {
			break
		}
	}
	time.Sleep(100 * time.Millisecond) // Close drops an ack that the subscriber has not yet noticed
	if err := sub.Close(); err != nil {
		return nil, err
	}
	return p.result()
}
