// Quickstart sends six orders, handles them in three slots, rewinds, and handles them again.
//
//	go run ./examples/quickstart                          # on an embedded broker
//	go run ./examples/quickstart -brokers localhost:9092  # on a real cluster
package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/springbok-kafka/springbok/examples/internal/demo"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
	"github.com/springbok-kafka/springbok/template"
)

func main() { demo.Main(run) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	topic, err := cluster.Topic(ctx, "orders", 3)
	if err != nil {
		return err
	}

	// A template sends. Orders with the same key share a partition, and so stay in order.
	tmpl, err := template.New(template.Config{Kafka: cluster.Kafka})
	if err != nil {
		return err
	}
	defer tmpl.Close(ctx)

	fmt.Println("Sending orders")
	orders := []struct{ customer, item string }{
		{"alice", "tea"}, {"dave", "coffee"}, {"carol", "juice"},
		{"alice", "scone"}, {"dave", "bagel"}, {"carol", "muffin"},
	}
	for _, o := range orders {
		sent, err := tmpl.Send(ctx, template.Message{Topic: topic, Key: []byte(o.customer), Value: []byte(o.item)})
		if err != nil {
			return err
		}
		fmt.Printf("  sent %s for %s (partition %d, offset %d)\n", o.item, o.customer, sent.Partition, sent.Offset)
	}

	// A container runs a handler. Nil lets the record be committed; an error has it retried.
	var handled atomic.Int64
	handler := listener.HandlerFunc(func(_ context.Context, r *listener.Record) error {
		fmt.Printf("  handled %s for %s (partition %d, offset %d)\n", r.Value, r.Key, r.Partition, r.Offset)
		handled.Add(1)
		return nil
	})
	var seeks seek.Tracker // collects each slot's seek callback
	container, err := listener.New(listener.Config{
		Kafka:       cluster.Kafka,
		Group:       "quickstart-" + topic,
		Topics:      []string{topic},
		Concurrency: 3,
		Seek:        []seek.Aware{&seeks},
	}, handler)
	if err != nil {
		return err
	}

	fmt.Println("Handling them in 3 slots")
	if err := container.Start(ctx); err != nil {
		return err
	}
	defer container.Stop(context.Background()) //nolint:errcheck // for the early returns, which have an error already
	if err := demo.Wait(ctx, container, func() bool { return handled.Load() >= 6 && demo.BusySlots(container) == 3 }); err != nil {
		return err
	}
	for _, p := range container.Snapshot().Partitions {
		fmt.Printf("  slot %d owns partition %d\n", p.Slot, p.Partition)
	}

	fmt.Println("Rewinding to the beginning")
	if err := seeks.SeekToBeginning(ctx, seeks.Partitions()...); err != nil {
		return err
	}
	if err := demo.Wait(ctx, container, func() bool { return handled.Load() >= 12 }); err != nil {
		return err
	}

	fmt.Println("Committing and stopping")
	return container.Stop(ctx)
}
