// Package rig is what the project's own tests share.
package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
	"github.com/springbok-kafka/springbok/testsupport"
)

// Patience is how long a test waits for what should happen.
const Patience = 40 * time.Second

// Rig is one test's broker, topic and group.
type Rig struct {
	*testsupport.Broker
	T     *testing.T
	Topic string
	Group string
}

// New makes the test parallel, and gives it a topic.
func New(t *testing.T, partitions int32, configs ...string) *Rig {
	t.Parallel()
	return On(t, testsupport.Start(t), partitions, configs...)
}

// NewEmbedded is New for a test that injects faults into the broker.
func NewEmbedded(t *testing.T, partitions int32, configs ...string) *Rig {
	t.Parallel()
	return On(t, testsupport.StartEmbedded(t), partitions, configs...)
}

// On gives a test a topic on the broker.
func On(t *testing.T, b *testsupport.Broker, partitions int32, configs ...string) *Rig {
	return &Rig{Broker: b, T: t, Topic: b.Topic(t, partitions, configs...), Group: testsupport.UniqueName(t)}
}

// P names a partition of the topic.
func (r *Rig) P(partition int32) seek.TopicPartition {
	return seek.TopicPartition{Topic: r.Topic, Partition: partition}
}

// Fill appends n small records to each of the partitions.
func (r *Rig) Fill(n int, partitions ...int32) {
	r.T.Helper()
	var records []listener.Record
	for _, p := range partitions {
		for i := range n {
			records = append(records, listener.Record{Topic: r.Topic, Partition: p, Value: fmt.Append(nil, i)})
		}
	}
	r.Send(r.T, records...)
}

// WaitCommit waits until the group's commit of a partition is offset.
func (r *Rig) WaitCommit(partition int32, offset int64) {
	r.T.Helper()
	r.WaitForCommit(r.T, r.Group, r.P(partition), offset)
}

// Commit returns the group's commit of a partition.
func (r *Rig) Commit(partition int32) int64 {
	r.T.Helper()
	return r.Committed(r.T, r.Group, r.P(partition))
}

// Config subscribes the group to the topic, with quick rebalances.
func (r *Rig) Config(settings ...kafka.ConfigMap) listener.Config {
	conf := r.Kafka()
	for _, more := range settings {
		maps.Copy(conf, more)
	}
	if conf["group.protocol"] != "consumer" && conf["heartbeat.interval.ms"] == nil {
		conf["heartbeat.interval.ms"] = 100
	}
	return listener.Config{Kafka: conf, Group: r.Group, Topics: []string{r.Topic}}
}

// EachProtocol runs test once for each way of rebalancing, with its settings.
func EachProtocol(t *testing.T, test func(t *testing.T, protocol kafka.ConfigMap)) {
	t.Parallel()
	t.Run("cooperative", func(t *testing.T) { test(t, kafka.ConfigMap{}) })
	t.Run("eager", func(t *testing.T) { test(t, kafka.ConfigMap{"partition.assignment.strategy": "range"}) })
	t.Run("consumer", func(t *testing.T) { test(t, kafka.ConfigMap{"group.protocol": "consumer"}) })
}

// Member is a container with a record of what it did.
type Member struct {
	*listener.Container
	t *testing.T
	// Calls has each record as its handler began.
	Calls   Journal[listener.Record]
	Events  Journal[listener.Event]
	Logs    *observer.ObservedLogs
	Tracker seek.Tracker
}

// Build returns a member that is not started. A nil handler accepts every record.
func Build(t *testing.T, cfg listener.Config, handle listener.HandlerFunc) *Member {
	t.Helper()
	m := &Member{t: t}
	c, err := listener.New(m.watch(cfg), listener.HandlerFunc(func(ctx context.Context, r *listener.Record) error {
		m.Calls.Add(*r)
		if handle == nil {
			return nil
		}
		return handle(ctx, r)
	}))
	require.NoError(t, err)
	m.Container = c
	return m
}

// Start returns a member that runs until the test ends.
func Start(t *testing.T, cfg listener.Config, handle listener.HandlerFunc) *Member {
	t.Helper()
	m := Build(t, cfg, handle)
	testsupport.Run(t, m.Container)
	return m
}

// StartBatch is Start for a batch handler.
func StartBatch(t *testing.T, cfg listener.Config, handle listener.BatchHandlerFunc) *Member {
	t.Helper()
	m := &Member{t: t}
	c, err := listener.NewBatch(m.watch(cfg), listener.BatchHandlerFunc(func(ctx context.Context, rs []*listener.Record) error {
		for _, r := range rs {
			m.Calls.Add(*r)
		}
		return handle(ctx, rs)
	}))
	require.NoError(t, err)
	m.Container = c
	testsupport.Run(t, c)
	return m
}

func (m *Member) watch(cfg listener.Config) listener.Config {
	core, logs := observer.New(zap.DebugLevel)
	m.Logs, cfg.Logger = logs, zap.New(core)
	cfg.Seek = append(slices.Clone(cfg.Seek), &m.Tracker)
	onEvent := cfg.OnEvent
	cfg.OnEvent = func(ctx context.Context, e listener.Event) {
		m.Events.Add(e)
		if onEvent != nil {
			onEvent(ctx, e)
		}
	}
	m.t.Cleanup(func() {
		if all := logs.All(); m.t.Failed() {
			for _, line := range all[max(len(all)-60, 0):] {
				m.t.Log(line.Time.Format("05.000"), line.Message, line.ContextMap())
			}
		}
	})
	return cfg
}

// Offsets returns the offsets of a partition's deliveries so far, in order.
func (m *Member) Offsets(partition int32) []int64 {
	var offsets []int64
	for _, r := range m.Calls.All() {
		if r.Partition == partition {
			offsets = append(offsets, r.Offset)
		}
	}
	return offsets
}

// WaitCalls waits for at least n deliveries, and returns all so far.
func (m *Member) WaitCalls(n int) []listener.Record {
	m.t.Helper()
	return m.Calls.Wait(m.t, n)
}

// EventsOf returns the events of a kind so far.
func (m *Member) EventsOf(kind listener.EventKind) []listener.Event {
	return slices.DeleteFunc(m.Events.All(), func(e listener.Event) bool { return e.Kind != kind })
}

// WaitEvent returns the first event of a kind.
func (m *Member) WaitEvent(kind listener.EventKind) listener.Event {
	m.t.Helper()
	Until(m.t, "the event "+string(kind), func() bool { return len(m.EventsOf(kind)) > 0 })
	return m.EventsOf(kind)[0]
}

// WaitOwns waits until the member owns exactly n partitions, and returns them.
func (m *Member) WaitOwns(n int) []seek.TopicPartition {
	m.t.Helper()
	return testsupport.WaitForAssignment(m.t, m.Container, n)
}

// WaitState waits until the member owns the partition in a state that holds accepts.
func (m *Member) WaitState(partition int32, holds func(listener.PartitionState) bool) (state listener.PartitionState) {
	m.t.Helper()
	Until(m.t, "a partition's state", func() bool {
		return slices.ContainsFunc(m.Snapshot().Partitions, func(p listener.PartitionState) bool {
			state = p
			return p.Partition == partition && holds(p)
		})
	})
	return state
}

// StopCleanly stops the member, and fails the test on an error.
func (m *Member) StopCleanly() {
	m.t.Helper()
	require.NoError(m.t, m.Stop(Context(m.t)))
}
