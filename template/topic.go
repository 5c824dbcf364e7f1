package template

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/internal/client"
)

// Topic describes a topic to create. Only Name is required; the rest defaults
// to the broker's settings.
type Topic struct {
	Name              string
	Partitions        int
	ReplicationFactor int
	// Config holds topic settings, such as "retention.ms".
	Config map[string]string
}

// EnsureTopic creates a topic. One that exists is left as it is.
func (t *Template) EnsureTopic(ctx context.Context, topic Topic) error {
	const brokerDefault = -1
	name, err := client.ParseTopic(topic.Name)
	if err == nil {
		err = t.producer.EnsureTopic(ctx, kafka.TopicSpecification{
			Topic:             name,
			NumPartitions:     cmp.Or(topic.Partitions, brokerDefault),
			ReplicationFactor: cmp.Or(topic.ReplicationFactor, brokerDefault),
			Config:            topic.Config,
		})
	}
	if errors.Is(err, client.ErrProducerClosed) {
		err = ErrClosed
	}
	if err != nil {
		return fmt.Errorf("create topic %.249q: %w", name, err)
	}
	return nil
}
