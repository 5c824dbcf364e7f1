package template

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/listener"
)

// Message is a record to send. Only Topic is required. Its bytes are copied, so
// they may be reused once Send has returned.
type Message struct {
	Topic string
	// Key and Value keep nil and empty apart. A nil Value is a tombstone.
	Key, Value []byte
	Headers    listener.Headers
	// Partition, such as new(int32(3)), overrides the partitioner. By default
	// Key decides, and messages with a nil Key are spread over the partitions.
	Partition *int32
	// Timestamp is kept to the millisecond. The default is now.
	Timestamp time.Time
}

// Result says where a message was written.
type Result struct {
	Topic     string
	Partition int32
	// Offset is [listener.Unknown] in the rare case that a broker confirms a
	// retry without saying where it wrote the first attempt.
	Offset int64
	// Timestamp is the one that was sent. A topic with
	// message.timestamp.type=LogAppendTime stores the broker's time instead.
	Timestamp time.Time
}

// encode refuses what the client would change without a word.
func (m Message) encode() (*kafka.Message, error) {
	topic, err := client.ParseTopic(m.Topic)
	problems := []error{err}
	out := &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: kafka.PartitionAny},
		Key:            m.Key,
		Value:          m.Value,
		Headers:        make([]kafka.Header, len(m.Headers)),
	}
	if m.Partition != nil {
		if out.TopicPartition.Partition = *m.Partition; *m.Partition < 0 {
			problems = append(problems, fmt.Errorf("the Partition is %d: use a number from 0, or nil to let the key decide", *m.Partition))
		}
	}
	if m.Timestamp.IsZero() {
		m.Timestamp = time.Now()
	}
	// The client takes 0 ms for "now", and counts in nanoseconds.
	if m.Timestamp.Before(time.UnixMilli(1)) || m.Timestamp.After(time.Unix(0, math.MaxInt64)) {
		problems = append(problems, fmt.Errorf("the Timestamp is %v: use a time after the start of 1970 and before 2262, or the zero time for now", m.Timestamp.UTC()))
	}
	out.Timestamp = time.UnixMilli(m.Timestamp.UnixMilli())
	for i, h := range m.Headers {
		if strings.Contains(h.Key, "\x00") {
			problems = append(problems, fmt.Errorf("the key of Headers[%d] has a NUL byte, where the client would cut it: keep binary data in the value", i))
		}
		out.Headers[i] = kafka.Header(h)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidMessage, err)
	}
	return out, nil
}
