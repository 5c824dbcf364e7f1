// Deadletter filters and decodes five orders, retries those that fail, sends the
// hopeless ones to a dead-letter topic, and reads that back.
//
//	go run ./examples/deadletter                          # on an embedded broker
//	go run ./examples/deadletter -brokers localhost:9092  # on a real cluster
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/springbok-kafka/springbok/adapter"
	"github.com/springbok-kafka/springbok/examples/internal/demo"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/template"
)

type order struct {
	Item string `json:"item"`
}

func main() { demo.Main(run) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	topic, err := cluster.Topic(ctx, "orders", 1)
	if err != nil {
		return err
	}
	tmpl, err := template.New(template.Config{Kafka: cluster.Kafka})
	if err != nil {
		return err
	}
	defer tmpl.Close(ctx) // after the container has stopped, as it sends the dead letters

	if err := tmpl.EnsureTopic(ctx, template.Topic{Name: topic + "-dlt", Partitions: 1}); err != nil {
		return err
	}
	cluster.DeleteAtEnd(topic + "-dlt")

	for _, o := range []struct{ customer, json string }{
		{"test", `{"item": "tea"}`},    // is filtered
		{"alice", `{"item": "toast"}`}, // fails once
		{"bob", `{"item": "caviar"}`},  // always fails
		{"carol", `juice, please`},     // is not JSON, so it gets no second attempt
		{"dave", `{"item": "coffee"}`},
	} {
		if _, err := tmpl.Send(ctx, template.Message{Topic: topic, Key: []byte(o.customer), Value: []byte(o.json)}); err != nil {
			return err
		}
	}
	if err := handleOrders(ctx, cluster, topic, tmpl); err != nil {
		return err
	}
	return readDeadLetters(ctx, cluster, topic+"-dlt")
}

func handleOrders(ctx context.Context, cluster *demo.Cluster, topic string, tmpl *template.Template) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	place := func(_ context.Context, r *listener.Record, o order) error {
		switch {
		case o.Item == "caviar":
			return errors.New("out of stock")
		case o.Item == "toast" && r.Attempt == 1:
			return errors.New("the kitchen is busy")
		}
		fmt.Printf("  placed %s for %s\n", o.Item, r.Key)
		if o.Item == "coffee" {
			stop() // the last order; a service would run on
		}
		return nil
	}
	isTest := func(r *listener.Record) bool { return string(r.Key) == "test" }
	handler := adapter.Retrying(adapter.Filtering(adapter.JSON(place), isTest), retry.Policy{
		Attempts: 3,
		Recover:  retry.DeadLetter(tmpl),
		OnFailure: func(_ context.Context, r *listener.Record, attempt int, err error) {
			fmt.Printf("  attempt %d for %s failed: %v\n", attempt, r.Key, err)
		},
	})

	container, err := listener.New(listener.Config{Kafka: cluster.Kafka, Group: "kitchen-" + topic, Topics: []string{topic}}, handler)
	if err != nil {
		return err
	}
	fmt.Println("Handling orders")
	return container.Run(ctx) // its stop waits for the dead letters
}

func readDeadLetters(ctx context.Context, cluster *demo.Cluster, topic string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	handler := listener.HandlerFunc(func(_ context.Context, r *listener.Record) error {
		failure, err := retry.ReadFailure(r)
		if err != nil {
			return listener.Fatal(err)
		}
		fmt.Printf("  %s from offset %d, after %d attempt(s): %s\n", r.Value, failure.Origins[0].Offset, failure.Attempts, failure.Message)
		if r.Offset == 1 {
			stop()
		}
		return nil
	})

	// Without a group, it reads from the beginning and commits nothing.
	all := []listener.Assignment{{Topic: topic, Partition: listener.AllPartitions}}
	container, err := listener.New(listener.Config{Kafka: cluster.Kafka, Assign: all}, handler)
	if err != nil {
		return err
	}
	fmt.Println("Reading the dead letters")
	return container.Run(ctx)
}
