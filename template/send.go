package template

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/listener"
)

// Send sends a message and waits until the broker has confirmed it, at most
// "delivery.timeout.ms". If the queue is full, it first waits for room.
//
// A queued message cannot be called back. If ctx ends then, the error wraps
// [ErrUnconfirmed] as well as the context's, and the client keeps trying.
func (t *Template) Send(ctx context.Context, m Message) (Result, error) {
	var (
		result  Result
		failure error
		settled atomic.Bool // by the report or by the context, whichever is first
	)
	reported := make(chan struct{})
	err := t.enqueue(ctx, m, func(r Result, err error) {
		if settled.CompareAndSwap(false, true) {
			result, failure = r, err
			close(reported)
		} else if err != nil {
			t.log.Error("a message failed after its Send had returned", zap.Error(err))
			t.late.add(err)
		}
	})
	if err != nil {
		return Result{}, err
	}
	select {
	case <-reported:
	case <-ctx.Done():
		if settled.CompareAndSwap(false, true) {
			return Result{}, sendError(m.Topic, fmt.Errorf("%w: %w", ErrUnconfirmed, t.producer.Explain(ctx.Err())))
		}
		<-reported
	}
	return result, failure
}

// enqueue waits only for room. Unless it returns an error, done is called once, and must not block.
func (t *Template) enqueue(ctx context.Context, m Message, done func(Result, error)) error {
	encoded, err := m.encode()
	if err != nil {
		return sendError(m.Topic, err)
	}
	if err := ctx.Err(); err != nil {
		return sendError(m.Topic, fmt.Errorf("not sent: %w", err))
	}
	sent := outline{*encoded.TopicPartition.Topic, encoded.TopicPartition.Partition, client.MessageSize(encoded)}
	timestamp := encoded.Timestamp
	err = t.producer.Produce(ctx, encoded, func(report kafka.TopicPartition) {
		if report.Error != nil {
			done(Result{}, sendError(sent.topic, t.notDelivered(sent, report.Error)))
			return
		}
		offset := max(int64(report.Offset), listener.Unknown)
		done(Result{Topic: sent.topic, Partition: report.Partition, Offset: offset, Timestamp: timestamp}, nil)
	})
	if err != nil {
		return sendError(sent.topic, t.notQueued(sent, err))
	}
	return nil
}

func sendError(topic string, err error) error {
	return fmt.Errorf("send to %.249q: %w", topic, err)
}

// lateFailures are the failures that no Send was left to return.
type lateFailures struct {
	mu    sync.Mutex
	count int
	first error
}

func (l *lateFailures) add(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count++; l.count == 1 {
		l.first = err
	}
}

func (l *lateFailures) take() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count == 0 {
		return nil
	}
	err := fmt.Errorf("%d message(s) failed after their Send had returned; the first: %w", l.count, l.first)
	l.count, l.first = 0, nil
	return err
}
