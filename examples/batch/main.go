// Batch stores eight readings in bulk. One is bad, and the store does not say
// which, so the batch is split until it is found. Only that one is given up.
//
//	go run ./examples/batch                          # on an embedded broker
//	go run ./examples/batch -brokers localhost:9092  # on a real cluster
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/springbok-kafka/springbok/adapter"
	"github.com/springbok-kafka/springbok/examples/internal/demo"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/template"
)

func main() { demo.Main(run) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	topic, err := cluster.Topic(ctx, "readings", 1)
	if err != nil {
		return err
	}
	tmpl, err := template.New(template.Config{Kafka: cluster.Kafka})
	if err != nil {
		return err
	}
	defer tmpl.Close(ctx)

	readings := []string{"10", "11", "12", "13", "14", "-1", "16", "17"}
	for _, json := range readings {
		if _, err := tmpl.Send(ctx, template.Message{Topic: topic, Value: []byte(json)}); err != nil {
			return err
		}
	}

	running, stop := context.WithCancel(ctx)
	defer stop()

	// It takes all or nothing, like one SQL insert. A handler that knows which
	// record is bad saves the search with listener.FailedAt(rs, i, err).
	store := func(_ context.Context, rs []*listener.Record, values []int) error {
		if slices.Min(values) < 0 {
			fmt.Println("  refused", values)
			return errors.New("a reading is negative")
		}
		fmt.Println("  stored", values)
		if rs[len(rs)-1].Offset == int64(len(readings)-1) {
			stop() // the last reading; a service would run on
		}
		return nil
	}
	giveUp := func(_ context.Context, r *listener.Record, cause error) error {
		fmt.Printf("  gave up %s at offset %d: %v\n", r.Value, r.Offset, cause)
		return nil // lets the record be committed
	}
	handler := adapter.RetryingBatch(adapter.JSONBatch(store), retry.Policy{Attempts: 2, Recover: retry.RecovererFunc(giveUp)})

	container, err := listener.NewBatch(listener.Config{
		Kafka:     cluster.Kafka,
		Group:     "store-" + topic,
		Topics:    []string{topic},
		BatchSize: len(readings),
		BatchWait: 5 * time.Second, // a full batch starts at once
	}, handler)
	if err != nil {
		return err
	}
	fmt.Println("Storing readings")
	return container.Run(running)
}
