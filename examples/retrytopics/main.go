// Retrytopics delivers three emails. Those that fail wait in retry topics while
// later ones go ahead, and one ends as a dead letter.
//
//	go run ./examples/retrytopics                          # on an embedded broker
//	go run ./examples/retrytopics -brokers localhost:9092  # on a real cluster
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/springbok-kafka/springbok/examples/internal/demo"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/template"
)

func main() { demo.Main(run) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	topic, err := cluster.Topic(ctx, "emails", 1)
	if err != nil {
		return err
	}
	tmpl, err := template.New(template.Config{Kafka: cluster.Kafka})
	if err != nil {
		return err
	}
	defer tmpl.Close(ctx) // after the containers have stopped, as it sends their retries

	for _, to := range []string{"alice", "nobody", "carol"} {
		if _, err := tmpl.Send(ctx, template.Message{Topic: topic, Key: []byte(to), Value: []byte("hello")}); err != nil {
			return err
		}
	}

	running, stop := context.WithCancel(ctx)
	defer stop()

	// One handler serves the main topic and every retry topic.
	deliver := listener.HandlerFunc(func(_ context.Context, r *listener.Record) error {
		if to := string(r.Key); to == "nobody" || to == "alice" && r.Topic == topic {
			fmt.Printf("  failed for %s in %s\n", r.Key, r.Topic)
			return errors.New("the mailbox is full")
		}
		fmt.Printf("  delivered to %s in %s\n", r.Key, r.Topic)
		return nil
	})
	report := listener.HandlerFunc(func(_ context.Context, r *listener.Record) error {
		failure, err := retry.ReadFailure(r)
		if err != nil {
			return listener.Fatal(err)
		}
		fmt.Printf("  gave up on %s in %s, after %d attempts: %s\n", r.Key, r.Topic, failure.Attempts, failure.Message)
		stop() // the last email; a service would run on
		return nil
	})

	var registry listener.Registry
	cfg := listener.Config{Kafka: cluster.Kafka, Group: "mailer-" + topic, Topics: []string{topic}}
	chain, err := retry.NewChain(ctx, &registry, cfg, deliver, retry.Topics{
		Template:    tmpl,
		Attempts:    3,
		Delay:       500 * time.Millisecond,
		Multiplier:  2,
		Create:      &template.Topic{Partitions: 1},
		DeadLetters: report,
	})
	if err != nil {
		return err
	}
	cluster.DeleteAtEnd(chain.Topics()...)

	fmt.Println("Created", chain.Topics())
	return registry.Run(running)
}
