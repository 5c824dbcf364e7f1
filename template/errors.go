package template

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/listener"
)

// Errors to test for with [errors.Is]. The client's own [kafka.Error], if there
// is one, is wrapped too.
var (
	// ErrInvalidConfig heads the list of everything that New refused.
	ErrInvalidConfig = errors.New("invalid template configuration")
	// ErrInvalidMessage is a message that cannot be sent as it is.
	ErrInvalidMessage = errors.New("invalid message")
	// ErrTooLarge is a message over the client's or the topic's limit.
	ErrTooLarge = errors.New("the message is too large")
	// ErrTopicMissing is a topic, or a chosen partition, that does not exist.
	ErrTopicMissing = listener.ErrTopicMissing
	// ErrClosed is a send that came after Close, or that Close gave up on.
	ErrClosed = errors.New("the template is closed")
	// ErrUnconfirmed means that the message may have been written, or may yet
	// be, so sending it again can repeat it. Any other failure wrote nothing,
	// unless the topic, or the right to write to it, vanished between two attempts.
	ErrUnconfirmed = errors.New("the message is unconfirmed, and may be written all the same")
)

// outline is what an error may say about a message.
type outline struct {
	topic     string
	partition int32
	size      int
}

// notQueued explains an error that kept a message from leaving the process.
func (t *Template) notQueued(m outline, err error) error {
	_, fromClient := errors.AsType[kafka.Error](err)
	switch {
	case errors.Is(err, client.ErrProducerClosed):
		return ErrClosed
	case !fromClient:
		return fmt.Errorf("not sent, for lack of room in the queue: %w", t.producer.Explain(err))
	case client.HasCode(err, kafka.ErrMsgSizeTooLarge):
		return fmt.Errorf(`%w: its %d bytes and their framing exceed Kafka["message.max.bytes"], which is %d; raise that and the topic's max.message.bytes: %w`,
			ErrTooLarge, m.size, t.maxMessageBytes, err)
	}
	return cmp.Or(fatal(err), rejection(m, err), err)
}

// notDelivered explains the error in a delivery report.
func (t *Template) notDelivered(m outline, err error) error {
	switch fatal, rejection := fatal(err), rejection(m, err); {
	case fatal != nil:
		err = fatal
	case rejection != nil:
		return rejection
	case client.HasCode(err, kafka.ErrPurgeQueue, kafka.ErrPurgeInflight):
		err = t.producer.Explain(ErrClosed)
	case client.HasCode(err, kafka.ErrMsgTimedOut, kafka.ErrTimedOut, kafka.ErrTimedOutQueue):
		err = fmt.Errorf("delivery.timeout.ms has passed: %w", t.producer.Explain(err))
	}
	return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
}

// fatal adds the cure to an error that the client cannot recover from. It is nil for others.
func fatal(err error) error {
	if ke, ok := errors.AsType[kafka.Error](err); ok && ke.IsFatal() {
		return fmt.Errorf("the client has failed for good, so close this template and create another: %w", err)
	}
	return nil
}

// rejection adds the cure to an error that says the message was not written. It is nil for others.
func rejection(m outline, err error) error {
	switch {
	case client.HasCode(err, kafka.ErrMsgSizeTooLarge, kafka.ErrRecordListTooLarge):
		return fmt.Errorf(`%w: the broker refused the batch that held its %d bytes; raise the topic's max.message.bytes, or lower Kafka["batch.size"] to it: %w`, ErrTooLarge, m.size, err)
	case client.HasCode(err, kafka.ErrUnknownPartition) && m.partition != kafka.PartitionAny:
		return fmt.Errorf("%w: the topic has no partition %d: %w", ErrTopicMissing, m.partition, err)
	case client.HasCode(err, kafka.ErrUnknownTopic, kafka.ErrUnknownTopicOrPart, kafka.ErrUnknownPartition):
		return fmt.Errorf("%w: create the topic, or check its name: %w", ErrTopicMissing, err)
	case client.HasCode(err, kafka.ErrInvalidRecord, kafka.ErrInvalidTimestamp):
		return fmt.Errorf("%w: the broker refused its batch; a compacted topic needs keys, and a topic may limit timestamps: %w", ErrInvalidMessage, err)
	case client.HasCode(err, kafka.ErrTopicAuthorizationFailed):
		return fmt.Errorf("this client needs the right to write to the topic: %w", err)
	}
	return nil
}
