package listener_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
)

// watchCommits notes each offset that the broker is asked to commit for partition 0.
func watchCommits(r *rig.Rig) *rig.Journal[int64] {
	var commits rig.Journal[int64]
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: -1, Observe: true, When: func(req kmsg.Request) bool {
		for _, p := range req.(*kmsg.OffsetCommitRequest).Topics[0].Partitions {
			if p.Partition == 0 {
				commits.Add(p.Offset)
			}
		}
		return false
	}})
	return &commits
}

func failCommits(r *rig.Rig, err *kerr.Error) *kfake.FaultHandle {
	return r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: -1, Err: err})
}

func TestAckRecordCommitsEachRecordBeforeTheNext(t *testing.T) {
	r := rig.New(t, 2)
	r.Fill(20, 0, 1)
	cfg := r.Config()
	cfg.AckMode = listener.AckRecord
	var behind rig.Journal[int64]
	rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error {
		behind.Add(rec.Offset - r.Commit(rec.Partition))
		return nil
	})
	require.Equal(t, make([]int64, 40), behind.Wait(t, 40))
}

// Spring's case 3.
func TestAckCountCommitsEveryThirdAndTheRestWhenQuiet(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	commits := watchCommits(r)
	cfg := r.Config()
	cfg.AckMode, cfg.CommitCount, cfg.CommitInterval = listener.AckCount, 3, 2*time.Second
	r.Fill(7, 0)
	rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error {
		r.WaitCommit(0, rec.Offset/3*3) // or commits that are due would merge
		return nil
	})
	r.WaitCommit(0, 7)
	require.Equal(t, []int64{0, 3, 6, 7}, slices.Compact(commits.All()))
}

func TestTimedModesCommitAtTheirIntervalAndOnStop(t *testing.T) {
	t.Parallel()
	for _, mode := range []listener.AckMode{listener.AckTime, listener.AckCountTime} {
		t.Run(mode.String(), func(t *testing.T) {
			r := rig.New(t, 1)
			cfg := r.Config()
			cfg.AckMode, cfg.CommitInterval, cfg.IdleInterval = mode, time.Hour, 300*time.Millisecond
			m := rig.Start(t, cfg, nil)
			r.WaitCommit(0, 0)
			r.Fill(5, 0)
			m.WaitCalls(5)
			idles := len(m.EventsOf(listener.EventIdle))
			rig.Until(t, "a quiet spell", func() bool { return len(m.EventsOf(listener.EventIdle)) > idles })
			require.EqualValues(t, 0, r.Commit(0))
			m.StopCleanly()
			require.EqualValues(t, 5, r.Commit(0))

			cfg.CommitInterval = 200 * time.Millisecond
			rig.Start(t, cfg, nil)
			r.Fill(2, 0)
			r.WaitCommit(0, 7)
		})
	}
}

func TestAckCountTimeCommitsAtItsCount(t *testing.T) {
	r := rig.New(t, 1)
	cfg := r.Config()
	cfg.AckMode, cfg.CommitCount, cfg.CommitInterval = listener.AckCountTime, 4, time.Hour
	r.Fill(4, 0)
	rig.Start(t, cfg, nil)
	r.WaitCommit(0, 4)
}

// Spring's case 4. The nack holds only its own partition.
func TestNackRedeliversOneRecordAfterItsDelay(t *testing.T) {
	r := rig.New(t, 3)
	r.Fill(2, 0, 1, 2)
	cfg := r.Config()
	cfg.AckMode = listener.AckManual
	const delay = 300 * time.Millisecond
	var times rig.Journal[time.Time]
	seen := rig.NewGate(t)
	m := rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error {
		if rec.Partition == 1 && rec.Offset == 1 {
			if times.Add(time.Now()); rec.Attempt == 1 {
				return listener.Again(delay, nil)
			}
			go func() { seen.Pass(); rec.Ack() }()
			return nil
		}
		rec.Ack()
		return nil
	})
	r.WaitCommit(0, 2)
	r.WaitCommit(1, 1)
	r.WaitCommit(2, 2)
	seen.Open()
	r.WaitCommit(1, 2)
	require.Equal(t, [][]int64{{0, 1}, {0, 1, 1}, {0, 1}}, [][]int64{m.Offsets(0), m.Offsets(1), m.Offsets(2)})
	require.GreaterOrEqual(t, times.All()[1].Sub(times.All()[0]), delay)
}

// Spring's case 5.
func TestBatchNackRedeliversWhatWasNotAcked(t *testing.T) {
	r := rig.New(t, 3)
	r.Fill(2, 0, 1, 2)
	cfg := r.Config()
	cfg.AckMode, cfg.BatchSize, cfg.BatchWait = listener.AckManual, 6, time.Minute
	m := rig.StartBatch(t, cfg, func(_ context.Context, rs []*listener.Record) error {
		for i, rec := range rs {
			if i == 3 {
				return listener.Again(10*time.Millisecond, errors.New("not yet"))
			}
			rec.Ack()
		}
		return nil
	})
	for p := range int32(3) {
		r.WaitCommit(p, 2)
	}
	calls := m.Calls.All()
	require.Len(t, calls, 9)
	for i := range calls[3:6] {
		calls[3+i].Attempt = 2
	}
	require.ElementsMatch(t, calls[3:6], calls[6:])
}

// Spring's case 6.
func TestAcksInAnyOrderCommitOnlyThePrefix(t *testing.T) {
	t.Parallel()
	for _, mode := range []listener.AckMode{listener.AckManual, listener.AckManualImmediate} {
		t.Run(mode.String(), func(t *testing.T) {
			r := rig.NewEmbedded(t, 1)
			commits := watchCommits(r)
			r.Fill(4, 0)
			cfg := r.Config()
			cfg.AckMode = mode
			m := rig.Start(t, cfg, nil)
			records := m.WaitCalls(4)
			r.WaitCommit(0, 0)
			records[3].Ack()
			records[2].Ack()
			records[2].Ack()

			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			err := records[1].Commit(ctx)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorContains(t, err, "offset 0 has not been acked")
			state := m.Snapshot().Partitions[0]
			require.Equal(t, 1, state.InFlight)
			require.Equal(t, listener.RecordUnacked, state.Blocker.State)

			records[0].Ack()
			r.WaitCommit(0, 4)
			require.Equal(t, []int64{0, 4}, slices.Compact(commits.All()))
		})
	}
}

func TestCommitWaitsForTheBrokerFromAnyGoroutine(t *testing.T) {
	r := rig.New(t, 2)
	r.Fill(200, 0, 1)
	cfg := r.Config()
	cfg.AckMode = listener.AckManual
	var wg sync.WaitGroup
	var results rig.Journal[error]
	rig.Start(t, cfg, func(ctx context.Context, rec *listener.Record) error {
		commit := func() {
			err := rec.Commit(ctx)
			if err == nil && rec.Offset%50 == 0 && r.Commit(rec.Partition) <= rec.Offset {
				err = errors.New("it returned before the commit")
			}
			results.Add(err)
		}
		if rec.Offset%100 == 0 {
			commit()
		} else {
			wg.Go(commit)
		}
		return nil
	})
	require.NoError(t, errors.Join(results.Wait(t, 400)...))
	wg.Wait()
}

func TestAckAndCommitOutsideTheManualModes(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(1, 0)
	gate := rig.NewGate(t)
	m := rig.Start(t, r.Config(), func(context.Context, *listener.Record) error { gate.Pass(); return nil })
	record := m.WaitCalls(1)[0]
	record.Ack()
	require.ErrorContains(t, record.Commit(t.Context()), "use AckManual")
	require.Equal(t, 1, m.Snapshot().Partitions[0].InFlight, "the ack did nothing")

	literal := &listener.Record{Value: []byte("unit test")}
	literal.Ack()
	require.NoError(t, literal.Commit(t.Context()))
}

func TestAnAckFromBeforeASeekIsIgnored(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(1, 0)
	cfg := r.Config()
	cfg.AckMode = listener.AckManualImmediate
	m := rig.Start(t, cfg, nil)
	stale := m.WaitCalls(1)[0]
	require.NoError(t, m.Tracker.Seek(t.Context(), r.P(0), 0))
	fresh := m.WaitCalls(2)[1]
	require.ErrorIs(t, stale.Commit(t.Context()), listener.ErrSuperseded)
	require.Equal(t, 1, m.Snapshot().Partitions[0].InFlight)
	require.NoError(t, fresh.Commit(t.Context()))
	require.EqualValues(t, 1, r.Commit(0))
}

func TestStopWaitsForOpenAcks(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(2, 0)
	cfg := r.Config()
	cfg.AckMode = listener.AckManual
	m := rig.Start(t, cfg, nil)
	records := m.WaitCalls(2)
	stopped := make(chan error)
	go func() { stopped <- m.Stop(rig.Context(t)) }()
	m.WaitState(0, func(p listener.PartitionState) bool { return slices.Contains(p.Paused, listener.PausedDraining) })
	records[1].Ack()
	records[0].Ack()
	require.NoError(t, <-stopped)
	require.EqualValues(t, 2, r.Commit(0))
}

func TestAMissingAckIsAStallAndAnUncleanStop(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(3, 0)
	cfg := r.Config()
	cfg.AckMode, cfg.StallTimeout, cfg.DrainTimeout = listener.AckManual, 200*time.Millisecond, 200*time.Millisecond
	m := rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error {
		if rec.Offset != 1 {
			rec.Ack()
		}
		return nil
	})
	blocker := m.WaitEvent(listener.EventStalled).Blocker
	require.EqualValues(t, 1, blocker.Offset)
	require.Equal(t, listener.RecordUnacked, blocker.State)
	require.ErrorIs(t, m.Stop(rig.Context(t)), listener.ErrDrainTimeout)
	require.EqualValues(t, 1, r.Commit(0))
}

// Spring's case 10, which gives up after 4 tries.
func TestAFailingCommitIsReportedAndRetriedUntilItLands(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	fault := failCommits(r, kerr.UnknownServerError)
	r.Fill(2, 0)
	m := rig.Start(t, r.Config(), nil)
	require.Equal(t, r.P(0), m.WaitEvent(listener.EventCommitFailed).Partitions[0])
	require.NoError(t, fault.Wait(rig.Context(t), 5))
	require.Len(t, m.WaitCalls(2), 2, "handling goes on meanwhile")
	fault.Remove()
	r.WaitCommit(0, 2)
}

func TestACommitRefusedMidRebalanceIsRetriedAndKeepsTheAssignment(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	m := rig.Start(t, r.Config(), nil)
	r.WaitCommit(0, 0)
	fault := failCommits(r, kerr.RebalanceInProgress)
	r.Fill(2, 0)
	require.NoError(t, fault.Wait(rig.Context(t), 3))
	fault.Remove()
	r.WaitCommit(0, 2)
	require.Equal(t, rig.Range(0, 2), m.Offsets(0))
	require.Empty(t, m.EventsOf(listener.EventRevoked))
	require.Empty(t, m.EventsOf(listener.EventCommitFailed))
}

func TestAStopWhoseLastCommitFailsSaysSo(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	m := rig.Start(t, r.Config(), nil)
	r.WaitCommit(0, 0)
	failCommits(r, kerr.GroupAuthorizationFailed)
	r.Fill(1, 0)
	m.WaitEvent(listener.EventAuthFailed)
	require.ErrorContains(t, m.Stop(rig.Context(t)), "the last commit")
}

func TestOnePartitionsRefusedCommitHoldsNoOther(t *testing.T) {
	r := rig.NewEmbedded(t, 3)
	fault := r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Partitions: []int32{0}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	r.Fill(50, 0, 1, 2)
	cfg := r.Config()
	cfg.AckMode = listener.AckRecord
	m := rig.Start(t, cfg, nil)
	r.WaitCommit(1, 50)
	r.WaitCommit(2, 50)
	require.Equal(t, []seek.TopicPartition{r.P(0)}, m.WaitEvent(listener.EventCommitFailed).Partitions)
	m.WaitState(0, pausedFor(listener.PausedCommit))
	fault.Remove()
	r.WaitCommit(0, 50)
}
