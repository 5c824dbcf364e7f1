package listener_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
)

func pausedFor(reason listener.PauseReason) func(listener.PartitionState) bool {
	return func(p listener.PartitionState) bool { return slices.Contains(p.Paused, reason) }
}

// holdAt blocks the handler on one offset of each partition.
func holdAt(offset int64, gate *rig.Gate) listener.HandlerFunc {
	return func(_ context.Context, rec *listener.Record) error {
		if rec.Offset == offset {
			gate.Pass()
		}
		return nil
	}
}

// Offset 5 is running when the revoke comes, and 6 is fetched but not started.
func TestARevokeWaitsForTheRunningRecordAndHandsOverTheRest(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := rig.New(t, 2)
		r.Fill(10, 0, 1)
		gate := rig.NewGate(t)
		cfg := r.Config(protocol)
		cfg.Workers, cfg.AckMode, cfg.CommitInterval = 2, listener.AckTime, 100*time.Millisecond
		a := rig.Start(t, cfg, holdAt(5, gate))
		a.WaitCalls(12)

		b := rig.Start(t, cfg, nil)
		rig.Until(t, "the revoke", func() bool { return slices.ContainsFunc(a.Snapshot().Partitions, pausedFor(listener.PausedDraining)) })
		require.Zero(t, b.Calls.Len())
		gate.Open()
		moved := b.WaitOwns(1)[0].Partition
		r.WaitCommit(0, 10)
		r.WaitCommit(1, 10)
		require.Equal(t, rig.Range(0, 6), a.Offsets(moved))
		require.Equal(t, rig.Range(6, 10), b.Offsets(moved))
		require.Equal(t, rig.Range(0, 10), a.Offsets(1-moved))
	})
}

func TestAPartitionThatComesBackGoesOnFromTheOtherMembersCommit(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := rig.New(t, 2)
		r.Fill(10, 0, 1)
		a := rig.Start(t, r.Config(protocol), nil)
		a.WaitCalls(20)
		b := rig.Start(t, r.Config(protocol), nil)
		moved := b.WaitOwns(1)[0].Partition
		r.Fill(40, moved)
		r.WaitCommit(moved, 50)
		b.StopCleanly()

		a.WaitOwns(2)
		require.EqualValues(t, 50, r.Commit(moved))
		r.Fill(1, moved)
		r.WaitCommit(moved, 51)
		require.Equal(t, append(rig.Range(0, 10), 50), a.Offsets(moved))
	})
}

func TestMembersThatComeAndGoRepeatNothing(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		const count = 20_000
		r := rig.New(t, 4)
		r.Fill(count, 0, 1, 2, 3)
		var next [4]atomic.Int64
		var hurry atomic.Bool
		handle := func(_ context.Context, rec *listener.Record) error {
			if want := next[rec.Partition].Swap(rec.Offset + 1); want != rec.Offset {
				t.Errorf("partition %d: got offset %d, want %d", rec.Partition, rec.Offset, want)
			}
			if !hurry.Load() {
				time.Sleep(time.Millisecond)
			}
			return nil
		}
		cfg := r.Config(protocol)
		cfg.Workers, cfg.BufferBytes = 2, 1<<20
		last := rig.Start(t, cfg, handle)
		for range 3 {
			last.WaitCalls(1)
			joined := rig.Start(t, cfg, handle)
			joined.WaitCalls(1)
			last.StopCleanly()
			last = joined
		}
		hurry.Store(true)
		for p := range int32(4) {
			r.WaitCommit(p, count)
			require.EqualValues(t, count, next[p].Load())
		}
	})
}

func TestAHandlerThatOutlivesTheDrainIsCancelledAndKeepsItsLane(t *testing.T) {
	r := rig.New(t, 2)
	r.Fill(3, 0, 1)
	gate := rig.NewGate(t)
	var cancelled atomic.Bool
	var lost rig.Journal[bool]
	cfg := r.Config(kafka.ConfigMap{"partition.assignment.strategy": "range"})
	cfg.Workers, cfg.DrainTimeout = 2, 300*time.Millisecond
	cfg.Seek = []seek.Aware{hooks{revoked: func(ctx context.Context, _ []seek.TopicPartition) { lost.Add(seek.Lost(ctx)) }}}
	m := rig.Start(t, cfg, func(ctx context.Context, rec *listener.Record) error {
		if rec.Partition == 0 && rec.Offset == 1 && !cancelled.Load() {
			<-ctx.Done()
			cancelled.Store(true)
			gate.Pass()
		}
		return nil
	})
	m.WaitCalls(5)
	require.ErrorIs(t, m.Stop(rig.Context(t)), listener.ErrDrainTimeout)
	rig.Until(t, "the cancellation", cancelled.Load)
	require.Equal(t, []bool{true}, lost.All())
	require.Equal(t, []int64{1, 3}, []int64{r.Commit(0), r.Commit(1)})

	require.NoError(t, m.Start(t.Context()))
	r.Fill(1, 1)
	r.WaitCommit(1, 4)
	m.WaitState(0, pausedFor(listener.PausedEarlierHandler))
	require.Equal(t, []int64{0, 1}, m.Offsets(0))
	gate.Open()
	r.WaitCommit(0, 3)
	require.Equal(t, []int64{0, 1, 1, 2}, m.Offsets(0), "its late nil did not count")
}

func TestAnEvictedMemberCancelsItsHandlerCommitsNothingAndRejoins(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	r.Fill(3, 0)
	var lost rig.Journal[bool]
	cfg := r.Config()
	cfg.AckMode, cfg.CommitInterval = listener.AckTime, time.Hour
	cfg.Seek = []seek.Aware{hooks{revoked: func(ctx context.Context, _ []seek.TopicPartition) { lost.Add(seek.Lost(ctx)) }}}
	cfg.Kafka["session.timeout.ms"] = 2000
	m := rig.Start(t, cfg, func(ctx context.Context, rec *listener.Record) error {
		if rec.Offset == 2 && lost.Len() == 0 {
			r.WaitCommit(0, 0)
			r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID})
			<-ctx.Done()
			return ctx.Err()
		}
		return nil
	})
	r.WaitCommit(0, 0)
	calls := m.WaitCalls(6)
	require.Equal(t, []int64{0, 1, 2, 0, 1, 2}, m.Offsets(0))
	require.Equal(t, 1, calls[5].Attempt)
	require.Equal(t, []bool{true}, lost.All())
	require.True(t, m.WaitEvent(listener.EventRevoked).Lost)
}

func TestNoSlowHandlerOrBackoffGetsAMemberEvicted(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(5000, 0)
	cfg := r.Config(kafka.ConfigMap{"session.timeout.ms": 2000, "max.poll.interval.ms": 2000})
	cfg.BufferBytes = 64 << 10 // full throughout
	m := rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error {
		if rec.Offset > 0 {
			return nil
		}
		if rec.Attempt == 1 {
			return listener.Again(3*time.Second, errors.New("later"))
		}
		time.Sleep(3 * time.Second)
		return nil
	})
	r.WaitCommit(0, 5000)
	require.Empty(t, m.EventsOf(listener.EventRevoked))
	require.Equal(t, append([]int64{0}, rig.Range(0, 5000)...), m.Offsets(0))
}
