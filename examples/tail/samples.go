package main

import (
	"context"
	"fmt"
	"os"

	"github.com/springbok-kafka/springbok/examples/internal/demo"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/template"
)

// showSamples fills a topic, and tails it until all of that is printed.
func showSamples(ctx context.Context, cluster *demo.Cluster) error {
	fmt.Fprintln(os.Stderr, "Sample records on an embedded broker. For a real topic, give -brokers and -topic.")
	topic, err := cluster.Topic(ctx, "samples", 1)
	if err != nil {
		return err
	}
	tmpl, err := template.New(template.Config{Kafka: cluster.Kafka})
	if err != nil {
		return err
	}
	defer tmpl.Close(ctx)
	samples := []template.Message{
		{Topic: topic, Value: []byte("plain text")},
		{Topic: topic, Key: []byte("alice"), Value: []byte(`{"item":"tea"}`), Headers: listener.Headers{{Key: "trace", Value: []byte("7f3a")}}},
		{Topic: topic, Key: []byte("binary"), Value: []byte("\x00\xff\x1b[2J\n")},
		{Topic: topic, Key: []byte("alice")}, // a tombstone
	}
	for _, m := range samples {
		if _, err := tmpl.Send(ctx, m); err != nil {
			return err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	container, err := listener.NewBatch(options{topic: topic}.config(cluster),
		listener.BatchHandlerFunc(func(ctx context.Context, records []*listener.Record) error {
			if records[len(records)-1].Offset == int64(len(samples)-1) {
				stop()
			}
			return printRecords(ctx, records)
		}))
	if err != nil {
		return err
	}
	return container.Run(ctx)
}
