// Package testsupport gives tests a Kafka broker with one call, and helpers to
// fill it, read it and wait on it.
//
//	broker := testsupport.Start(t)
//	topic, group := broker.Topic(t, 3), testsupport.UniqueName(t)
//	broker.Send(t, listener.Record{Topic: topic, Value: []byte("hello")})
//	testsupport.Run(t, container)
//	broker.WaitForCommit(t, group, seek.TopicPartition{Topic: topic}, 1)
//
// The broker is embedded in the test's process. With KAFKA_BROKERS set to
// host:port pairs, the same tests run against that cluster, in plain text.
//
// Every helper fails the test on an error, or after a minute.
package testsupport

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	patience       = time.Minute
	maxRecordBytes = 16 << 20
)

// Broker is a cluster for one test.
type Broker struct {
	// Addrs is the cluster's "bootstrap.servers".
	Addrs string
	// Fake is the embedded cluster, for injecting faults. It is nil for a real one.
	Fake *kfake.Cluster

	client *kgo.Client
}

// Start returns the cluster in KAFKA_BROKERS or, without that, an embedded one
// that ends with the test.
func Start(t testing.TB) *Broker {
	t.Helper()
	if addrs := strings.TrimSpace(os.Getenv("KAFKA_BROKERS")); addrs != "" {
		b := connect(t, &Broker{Addrs: addrs})
		// A cluster that has just started takes a moment to hand out producer ids.
		until(t, "wait for "+addrs, func(ctx context.Context) error {
			_, _, err := b.client.ProducerID(ctx)
			return err
		})
		return b
	}
	return StartEmbedded(t)
}

// StartEmbedded is Start for a test that needs [Broker.Fake]. It ignores KAFKA_BROKERS.
func StartEmbedded(t testing.TB, opts ...kfake.Opt) *Broker {
	t.Helper()
	cluster, err := NewCluster(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return connect(t, &Broker{Addrs: strings.Join(cluster.ListenAddrs(), ","), Fake: cluster})
}

// NewCluster starts an embedded cluster on the loopback address, for a program
// that is not a test. It has one node and short group timeouts, unless opts say
// otherwise. The caller closes it.
func NewCluster(opts ...kfake.Opt) (*kfake.Cluster, error) {
	defaults := []kfake.Opt{
		kfake.NumBrokers(1),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "200",
			"group.consumer.session.timeout.ms":    "6000",
			"message.max.bytes":                    fmt.Sprint(maxRecordBytes),
		}),
	}
	cluster, err := kfake.NewCluster(append(defaults, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return cluster, nil
}

func connect(t testing.TB, b *Broker) *Broker {
	t.Helper()
	b.client = b.Client(t)
	return b
}

// Kafka returns new settings that reach the cluster.
func (b *Broker) Kafka() kafka.ConfigMap { return kafka.ConfigMap{"bootstrap.servers": b.Addrs} }

// Client returns a franz-go client that ends with the test, for what the helpers
// do not cover. It sends each record to the partition that the record names.
func (b *Broker) Client(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.SeedBrokers(strings.FieldsFunc(b.Addrs, func(r rune) bool { return r == ',' || r == ' ' })...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(maxRecordBytes),
		kgo.ProducerLinger(0),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		kgo.UnknownTopicRetries(40),
	}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	if err != nil {
		t.Fatalf("connect to %s: %v", b.Addrs, err)
	}
	t.Cleanup(client.Close)
	return client
}

// bounded outlives the test's own context, so that helpers work in clean-ups too.
func bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}
