package listener_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
)

type positions = map[seek.TopicPartition]int64

// hooks is a seek.Aware made of functions.
type hooks struct {
	seek.Base
	assigned func(context.Context, positions, seek.Callback) error
	revoked  func(context.Context, []seek.TopicPartition)
	idle     func(context.Context, positions, seek.Callback)
}

func (h hooks) OnPartitionsAssigned(ctx context.Context, at positions, cb seek.Callback) error {
	if h.assigned == nil {
		return nil
	}
	return h.assigned(ctx, at, cb)
}

func (h hooks) OnPartitionsRevoked(ctx context.Context, tps []seek.TopicPartition) {
	if h.revoked != nil {
		h.revoked(ctx, tps)
	}
}

func (h hooks) OnIdleContainer(ctx context.Context, at positions, cb seek.Callback) {
	if h.idle != nil {
		h.idle(ctx, at, cb)
	}
}

// fillTimed writes a record at each of the times, in ms.
func fillTimed(r *rig.Rig, partition int32, times ...int64) {
	var records []listener.Record
	for _, ms := range times {
		records = append(records, listener.Record{Topic: r.Topic, Partition: partition, Timestamp: time.UnixMilli(ms)})
	}
	r.Send(r.T, records...)
}

const keepForEver = "retention.ms=-1"

// With the container paused no record follows a seek, which must be committed all the same.
func TestEverySeekMovesAndCommits(t *testing.T) {
	r := rig.New(t, 1, keepForEver)
	fillTimed(r, 0, rig.Range(1000, 1100)...)
	r.DeleteRecords(t, r.P(0), 10)
	m := rig.Build(t, r.Config(), nil)
	m.Pause()
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	m.WaitOwns(1)
	ctx, tp, to := t.Context(), r.P(0), &m.Tracker
	for i, step := range []struct {
		seek func() error
		want int64
	}{
		{func() error { return to.Seek(ctx, tp, 30) }, 30},
		// Spring's case 14.
		{func() error { return to.SeekFunc(ctx, tp, func(at int64) int64 { return min(at, 31) }) }, 30},
		{func() error { return to.SeekFunc(ctx, tp, func(at int64) int64 { return min(at, 20) }) }, 20},
		{func() error { return to.SeekRelative(ctx, tp, 5) }, 25},
		{func() error { return to.SeekRelative(ctx, tp, -7) }, 18},
		{func() error { return to.SeekFromStart(ctx, tp, 3) }, 13},
		{func() error { return to.SeekFromEnd(ctx, tp, 3) }, 97},
		{func() error { return to.SeekToBeginning(ctx) }, 97},
		{func() error { return to.SeekToBeginning(ctx, tp) }, 10},
		{func() error { return to.SeekToEnd(ctx, tp, tp) }, 100},
		{func() error { return to.SeekToTimestamp(ctx, time.UnixMilli(1042), tp) }, 42},
		{func() error { return to.SeekToTimestamp(ctx, time.UnixMilli(5000), tp) }, 100},
		{func() error { return to.SeekToTimestamp(ctx, time.Time{}, tp) }, 10},
		{func() error { return to.Seek(ctx, tp, 1000) }, 100},
		{func() error { return to.Seek(ctx, tp, -1) }, 10},
		{func() error { return to.SeekRelative(ctx, tp, math.MaxInt64) }, 100},
		{func() error { return to.SeekRelative(ctx, tp, math.MinInt64) }, 10},
		{func() error { return to.SeekFromStart(ctx, tp, math.MaxInt64) }, 100},
		{func() error { return to.SeekFromEnd(ctx, tp, math.MaxInt64) }, 10},
		{func() error { return to.SeekFromEnd(ctx, tp, math.MinInt64) }, 100},
		{func() error { return to.Seek(ctx, tp, 98) }, 98},
	} {
		require.NoError(t, step.seek(), "step %d", i)
		require.Equal(t, step.want, m.Snapshot().Partitions[0].Position, "step %d", i)
		r.WaitCommit(0, step.want)
	}
	m.Resume()
	r.WaitCommit(0, 100)
	require.Equal(t, rig.Range(98, 100), m.Offsets(0))
	require.Empty(t, m.EventsOf(listener.EventRetentionGap))
}

// Spring's case 13.
func TestRelativeSeeksInTheIdleHook(t *testing.T) {
	r := rig.New(t, 4)
	r.Fill(200, 0, 1, 2, 3)
	cfg := r.Config()
	cfg.Start, cfg.IdleInterval = listener.FromOffset(100), 100*time.Millisecond
	var seen rig.Journal[positions]
	cfg.Seek = []seek.Aware{hooks{idle: func(ctx context.Context, at positions, cb seek.Callback) {
		if seen.Len() == 0 {
			if err := errors.Join(cb.SeekRelative(ctx, r.P(0), -40), cb.SeekRelative(ctx, r.P(1), 40),
				cb.SeekFromEnd(ctx, r.P(2), 40), cb.SeekFromStart(ctx, r.P(3), 40)); err != nil {
				t.Error(err)
			}
		}
		seen.Add(at)
	}}}
	m := rig.Build(t, cfg, nil)
	m.Pause()
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	require.Equal(t, []positions{
		{r.P(0): 100, r.P(1): 100, r.P(2): 100, r.P(3): 100},
		{r.P(0): 60, r.P(1): 140, r.P(2): 160, r.P(3): 40},
	}, seen.Wait(t, 2)[:2])
}

// Spring's case 15, and a seek of partitions that a rebalance has taken.
func TestSeeksMoveWhatIsStillOwnedAndNameTheRest(t *testing.T) {
	r := rig.New(t, 4, keepForEver)
	for p := range int32(4) {
		fillTimed(r, p, 41, 42, 43, 44)
	}
	cfg := r.Config()
	cfg.Concurrency = 2
	var callbacks rig.Journal[seek.Callback]
	cfg.Seek = []seek.Aware{hooks{assigned: func(_ context.Context, _ positions, cb seek.Callback) error {
		callbacks.Add(cb)
		return nil
	}}}
	a := rig.Start(t, cfg, nil)
	all := a.WaitOwns(4)
	for p := range int32(4) {
		r.WaitCommit(p, 4)
	}
	cfg.Seek = nil
	b := rig.Start(t, cfg, nil)
	var taken, kept []seek.TopicPartition
	rig.Until(t, "one partition in each slot", func() bool {
		taken, kept = b.WaitOwns(2), a.WaitOwns(2)
		return !slices.ContainsFunc([]*rig.Member{a, b}, func(m *rig.Member) bool {
			ps := m.Snapshot().Partitions
			return len(ps) != 2 || ps[0].Slot == ps[1].Slot
		})
	})
	require.Equal(t, kept, a.Tracker.Partitions())

	a.Pause()
	err := a.Tracker.SeekToTimestamp(t.Context(), time.UnixMilli(43), all...)
	require.ErrorIs(t, err, seek.ErrNotAssigned)
	for i := range 2 {
		require.ErrorContains(t, err, taken[i].String())
		require.NotContains(t, err.Error(), kept[i].String())
		r.WaitCommit(kept[i].Partition, 2)
		require.EqualValues(t, 4, r.Commit(taken[i].Partition))
	}

	cb := callbacks.All()[0]
	own := cb.Partitions()[0]
	require.Equal(t, r.Group, cb.GroupID())
	err = cb.SeekToBeginning(t.Context(), taken[0], own, taken[1])
	require.ErrorIs(t, err, seek.ErrNotAssigned)
	require.ErrorContains(t, err, taken[0].String()+" "+taken[1].String())
	r.WaitCommit(own.Partition, 0)
}

func TestATrackerMovesEveryGroupThatReadsAPartition(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(2, 0)
	var shared seek.Tracker
	var members []*rig.Member
	for _, suffix := range []string{"a", "b"} {
		cfg := r.Config()
		cfg.Group, cfg.Seek = r.Group+suffix, []seek.Aware{&shared}
		members = append(members, rig.Start(t, cfg, nil))
	}
	for _, m := range members {
		m.WaitCalls(2)
	}
	require.Equal(t, []seek.TopicPartition{r.P(0)}, shared.Partitions())
	require.NoError(t, shared.SeekRelative(t.Context(), r.P(0), -1))
	for _, m := range members {
		m.WaitCalls(3)
		require.Equal(t, []int64{0, 1, 1}, m.Offsets(0))
		m.StopCleanly()
	}
	require.ErrorIs(t, shared.Seek(t.Context(), r.P(0), 0), seek.ErrNotAssigned)
}

func TestAHandlerRetriesBySeekingToItsOwnOffset(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(4, 0)
	var m *rig.Member
	var commits rig.Journal[int64]
	m = rig.Build(t, r.Config(), func(ctx context.Context, rec *listener.Record) error {
		if rec.Offset != 1 || commits.Len() == 3 {
			return nil
		}
		commits.Add(r.Commit(0))
		if commits.Len() == 2 {
			return m.Tracker.SeekRelative(ctx, rec.TopicPartition(), -1)
		}
		return m.Tracker.Seek(ctx, rec.TopicPartition(), rec.Offset)
	})
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	r.WaitCommit(0, 4)
	require.Equal(t, []int64{0, 1, 1, 1, 1, 2, 3}, m.Offsets(0))
	require.LessOrEqual(t, slices.Max(commits.All()), int64(1))
}

func TestASeekOutlastsAPauseAndAResume(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(5, 0)
	var m *rig.Member
	m = rig.Build(t, r.Config(), func(ctx context.Context, rec *listener.Record) error {
		if m.Calls.Len() > 1 {
			return nil
		}
		defer m.Resume()
		defer m.Pause()
		return m.Tracker.Seek(ctx, rec.TopicPartition(), 0)
	})
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	r.WaitCommit(0, 5)
	require.Equal(t, []int64{0, 0, 1, 2, 3, 4}, m.Offsets(0))
}

func TestASeekStraightAfterTheAssignmentTakesEffect(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(5, 0)
	cfg := r.Config()
	cfg.Start = listener.FromEnd()
	var m *rig.Member
	cfg.OnEvent = func(ctx context.Context, e listener.Event) {
		if e.Kind == listener.EventAssigned {
			m.ResumePartitions(r.P(0)) // it was not paused
			if err := m.Tracker.Seek(ctx, r.P(0), 2); err != nil {
				t.Error(err)
			}
		}
	}
	m = rig.Build(t, cfg, nil)
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	m.WaitCalls(3)
	m.Resume()
	m.ResumePartitions(r.P(0))
	r.Fill(1, 0)
	r.WaitCommit(0, 6)
	require.Equal(t, rig.Range(2, 6), m.Offsets(0))
}

func TestASeekFreesAPartitionFromAFailingRecord(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(3, 0)
	m := rig.Start(t, r.Config(), func(_ context.Context, rec *listener.Record) error {
		if rec.Offset == 1 {
			return listener.Again(time.Hour, errors.New("poison"))
		}
		return nil
	})
	state := m.WaitState(0, func(p listener.PartitionState) bool { return slices.Contains(p.Paused, listener.PausedRetry) })
	require.EqualValues(t, 1, state.Position)
	require.NoError(t, m.Tracker.SeekRelative(t.Context(), r.P(0), 1))
	r.WaitCommit(0, 3)
	require.Equal(t, rig.Range(0, 3), m.Offsets(0))
}

// Between seeks offsets rise by one, and each jump is to a seek's target.
func TestRandomSeeksAndPausesNeverSkipOrRepeatOtherwise(t *testing.T) {
	r := rig.New(t, 1)
	const count = 20_000
	r.Fill(count, 0)
	var m *rig.Member
	rng := rand.New(rand.NewPCG(7, 7))
	var want, seeks atomic.Int64
	m = rig.Build(t, r.Config(), func(ctx context.Context, rec *listener.Record) error {
		if expected := want.Swap(rec.Offset + 1); expected != rec.Offset {
			t.Errorf("got offset %d, want %d", rec.Offset, expected)
		}
		if seeks.Load() == 60 || rng.IntN(700) > 0 && rec.Offset < count-1 {
			return nil
		}
		seeks.Add(1)
		want.Store(rng.Int64N(count))
		return m.Tracker.Seek(ctx, rec.TopicPartition(), want.Load())
	})
	require.NoError(t, m.Start(t.Context()))
	defer m.StopCleanly()
	for calls := 0; seeks.Load() < 60; {
		rig.Until(t, "progress", func() bool { return m.Calls.Len() > calls || seeks.Load() == 60 })
		m.Pause()
		calls = m.Calls.Len()
		m.Resume()
	}
	r.WaitCommit(0, count)
}
