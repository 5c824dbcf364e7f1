package testsupport

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/springbok-kafka/springbok/listener"
)

// Send writes records, each to the topic and partition that it names, and waits
// for the broker. A zero Timestamp is now.
func (b *Broker) Send(t testing.TB, records ...listener.Record) {
	t.Helper()
	out := make([]*kgo.Record, len(records))
	for i, r := range records {
		out[i] = &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Timestamp: r.Timestamp}
		for _, h := range r.Headers {
			out[i].Headers = append(out[i].Headers, kgo.RecordHeader(h))
		}
	}
	must(t, "send records", func(ctx context.Context) error { return b.client.ProduceSync(ctx, out...).FirstErr() })
}

// Read reads a topic from its beginning until it has at least n committed
// records, and returns what it got, by partition and offset.
func (b *Broker) Read(t testing.TB, topic string, n int) []*listener.Record {
	t.Helper()
	reader := b.Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer reader.Close()
	var records []*listener.Record
	must(t, "read "+topic, func(ctx context.Context) error {
		for len(records) < n {
			fetches := reader.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("got %d of %d records: %w", len(records), n, err)
			}
			for r := range fetches.RecordsAll() {
				record := &listener.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value, Timestamp: r.Timestamp, Attempt: 1}
				for _, h := range r.Headers {
					record.Headers = append(record.Headers, listener.Header(h))
				}
				records = append(records, record)
			}
		}
		return nil
	})
	slices.SortStableFunc(records, func(a, b *listener.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}
