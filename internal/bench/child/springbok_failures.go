package child

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cenkalti/backoff/v4"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/springbok-kafka/springbok/adapter"
	"github.com/springbok-kafka/springbok/internal/bench/job"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/template"
)

func springbokFailures(j job.Job) (job.Metrics, error) {
	// Each dead letter is logged, as it is by default.
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	log := zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), zapcore.Lock(null), zap.WarnLevel))
	tmpl, err := template.New(template.Config{Kafka: kafka.ConfigMap{"bootstrap.servers": j.Brokers}})
	if err != nil {
		return nil, err
	}

	p, failed := newPass(j.Topic), 0
	h := adapter.Retrying(listener.HandlerFunc(func(_ context.Context, r *listener.Record) error {
		if r.Attempt == 1 {
			p.see(r.Partition, r.Offset, r.Value, len(r.Headers))
		}
		if !job.Fails(r.Offset) {
			return nil
		}
		failed++
		return errors.New("declined")
	}), retry.Policy{
		Attempts: job.Attempts,
		BackOff:  func() backoff.BackOff { return &backoff.ZeroBackOff{} },
		Recover: retry.DeadLetterTo(tmpl, func(r *listener.Record, _ error) retry.Destination {
			return retry.Destination{Topic: job.DeadLetters(j.Group), Partition: &r.Partition}
		}),
	})
	if err := errors.Join(runBuilt(j, listener.Config{Logger: log}, recordHandler(h), p.wait), tmpl.Close(context.Background())); err != nil {
		return nil, err
	}
	if want := job.Attempts * j.Topic.Failing(); failed != want {
		return nil, fmt.Errorf("%d attempts failed, want %d", failed, want)
	}
	return p.result()
}
