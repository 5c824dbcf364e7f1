package template_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/template"
	"github.com/springbok-kafka/springbok/testsupport"
)

func TestFlushAndCloseDeliverWhatLingers(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, kafka.ConfigMap{"linger.ms": 100_000})
	for i, call := range []func(context.Context) error{tmpl.Flush, tmpl.Close} {
		value := []byte("sent")
		abandon(t, tmpl, template.Message{Topic: topic, Value: value})
		clear(value)
		require.NoError(t, call(within(t, patience)))
		assert.Equal(t, "sent", string(broker.Read(t, topic, i+1)[i].Value))
	}
}

func TestFlushEndsWhileOthersKeepSending(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, nil)
	var wg sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for range 8 {
		wg.Go(func() {
			for ctx.Err() == nil {
				_, _ = tmpl.Send(ctx, template.Message{Topic: topic})
			}
		})
	}
	broker.Read(t, topic, 1)
	for range 20 {
		assert.NoError(t, tmpl.Flush(within(t, patience)))
	}
	stop()
	wg.Wait()
}

func TestFailureAfterSendReturnedIsNotSilent(t *testing.T) {
	t.Parallel()
	broker := testsupport.StartEmbedded(t)
	topic := broker.Topic(t, 1)
	tmpl, logs := open(t, template.Config{Kafka: kafka.ConfigMap{"bootstrap.servers": broker.Addrs, "linger.ms": 100_000}})
	for _, call := range []func(context.Context) error{tmpl.Flush, tmpl.Close} {
		failProduce(broker, kerr.InvalidRecord.Code)
		abandon(t, tmpl, template.Message{Topic: topic})
		err := call(within(t, patience))
		require.ErrorIs(t, err, template.ErrInvalidMessage)
		assert.ErrorContains(t, err, "1 message(s) failed after their Send had returned")
		assert.NoError(t, tmpl.Flush(within(t, patience)), "it is returned once")
	}
	assert.Equal(t, 2, logs.FilterLevelExact(zap.ErrorLevel).FilterMessageSnippet("after its Send").Len())
}

func TestCloseWaitsForWhatWasSentAndRefusesTheRest(t *testing.T) {
	t.Parallel()
	broker := testsupport.StartEmbedded(t)
	m := template.Message{Topic: broker.Topic(t, 1)}
	tmpl := connect(t, broker.Addrs, kafka.ConfigMap{"queue.buffering.max.messages": 1})
	arrived, release := holdProduce(t, broker)
	sent := sendInBackground(tmpl, m)
	receive(t, arrived)
	waiting := []<-chan error{sendInBackground(tmpl, m), sendInBackground(tmpl, m)}

	closed := inBackground(func() error { return tmpl.Close(context.Background()) })
	for _, send := range waiting {
		err := receive(t, send)
		assert.ErrorIs(t, err, template.ErrClosed)
		assert.NotErrorIs(t, err, template.ErrUnconfirmed)
	}
	assert.ErrorIs(t, tmpl.Close(within(t, brief)), context.DeadlineExceeded, "an impatient second Close drops nothing")
	assert.Empty(t, closed)

	release()
	assert.NoError(t, receive(t, sent))
	assert.NoError(t, receive(t, closed))
}

func TestCloseOutOfTimeLeavesNoSendHanging(t *testing.T) {
	t.Parallel()
	broker := testsupport.StartEmbedded(t)
	m, tmpl := template.Message{Topic: broker.Topic(t, 1)}, connect(t, broker.Addrs, nil)
	arrived, _ := holdProduce(t, broker)
	inFlight := sendInBackground(tmpl, m)
	receive(t, arrived)
	abandon(t, tmpl, m)

	closeErr := tmpl.Close(within(t, brief))
	require.ErrorIs(t, closeErr, context.DeadlineExceeded)
	assert.ErrorContains(t, closeErr, "2 message(s) unconfirmed")
	err := receive(t, inFlight)
	assert.ErrorIs(t, err, template.ErrClosed)
	assert.ErrorIs(t, err, template.ErrUnconfirmed)
	assert.Equal(t, closeErr, receive(t, inBackground(func() error { return tmpl.Close(context.Background()) })))
}

func TestUseAfterClose(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	m, tmpl := template.Message{Topic: broker.Topic(t, 1)}, connect(t, broker.Addrs, nil)
	send(t, tmpl, m)
	require.NoError(t, tmpl.Close(within(t, 0)), "with nothing left to send, an ended context loses nothing")

	_, err := tmpl.Send(within(t, patience), m)
	assert.ErrorIs(t, err, template.ErrClosed)
	assert.NoError(t, tmpl.Flush(within(t, patience)))
	assert.NoError(t, tmpl.Close(within(t, patience)))
}

func TestCloseBesideSendsAndFlushes(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	m := template.Message{Topic: broker.Topic(t, 1)}
	var confirmed atomic.Int64
	for range 10 {
		tmpl := connect(t, broker.Addrs, kafka.ConfigMap{"queue.buffering.max.messages": 4})
		ctx := within(t, patience)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for {
					if _, err := tmpl.Send(ctx, m); err != nil {
						assert.ErrorIs(t, err, template.ErrClosed)
						assert.NotErrorIs(t, err, template.ErrUnconfirmed)
						return
					}
					confirmed.Add(1)
					assert.NoError(t, tmpl.Flush(ctx))
				}
			})
		}
		send(t, tmpl, m)
		confirmed.Add(1)
		for range 3 {
			wg.Go(func() { assert.NoError(t, tmpl.Close(ctx)) })
		}
		wg.Wait()
	}
	assert.Equal(t, confirmed.Load(), send(t, connect(t, broker.Addrs, nil), m).Offset, "the log has exactly what was confirmed")
}
