package client

import (
	"context"
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// EnsureTopic creates a topic, unless it exists.
func (p *Producer) EnsureTopic(ctx context.Context, topic kafka.TopicSpecification) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	err := ErrProducerClosed
	p.whileOpen(func() { err = p.createTopic(ctx, topic) })
	switch {
	case HasCode(err, kafka.ErrTopicAlreadyExists):
		return nil
	case err != nil && (ctx.Err() != nil || HasCode(err, kafka.ErrTimedOut)):
		return p.Explain(errors.Join(ctx.Err(), p.redact.error(err)))
	}
	return p.redact.error(err)
}

func (p *Producer) createTopic(ctx context.Context, topic kafka.TopicSpecification) error {
	admin, err := kafka.NewAdminClientFromProducer(p.kafka)
	if err != nil {
		return err
	}
	defer admin.Close()
	results, err := admin.CreateTopics(ctx, []kafka.TopicSpecification{topic})
	if err == nil && results[0].Error.Code() != kafka.ErrNoError {
		return results[0].Error
	}
	return err
}
