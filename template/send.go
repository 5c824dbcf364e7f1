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

// SendAsync waits only for room in the queue, and then calls done once with the
// outcome. All messages share the goroutine that calls it, so done must not
// block or send; a message that is not queued gets its call before SendAsync returns.
func (t *Template) SendAsync(ctx context.Context, m Message, done func(Result, error)) {
	report := func(result Result, err error) {
		if err := listener.Guard(func() error { done(result, err); return nil }); err != nil {
			t.log.Error("the callback of SendAsync failed", zap.Error(err))
		}
	}
	if err := t.enqueue(ctx, m, report); err != nil {
		report(Result{}, err)
	}
}

// Forward sends a message on behalf of a record that is being handled. It does
// not wait for the broker; the record's commit does.
//
// If the send then fails for good, the record's partition is rewound. On that
// rerun Forward waits and returns the error, for the handler or its adapters to
// settle. It also waits if the record is already done, or is a literal.
func (t *Template) Forward(ctx context.Context, from *listener.Record, m Message) error {
	var hold *listener.Hold
	if from != nil {
		hold = from.Hold()
	}
	if hold == nil || hold.Rerun() {
		if hold != nil {
			defer hold.Release()
		}
		_, err := t.Send(ctx, m)
		return err
	}
	err := t.enqueue(ctx, m, func(_ Result, err error) {
		if err == nil {
			hold.Release()
		} else {
			hold.Rewind(err)
		}
	})
	if err != nil {
		hold.Release()
	}
	return err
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
