package listener_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

func startSizing(t *testing.T, cfg listener.Config) *rig.Journal[int] {
	var sizes rig.Journal[int]
	rig.StartBatch(t, cfg, func(_ context.Context, rs []*listener.Record) error {
		sizes.Add(len(rs))
		return nil
	})
	return &sizes
}

func TestABatchIsCappedByCountAndWaitsToFill(t *testing.T) {
	r := rig.New(t, 3)
	cfg := r.Config()
	cfg.BatchSize, cfg.BatchWait = 5, time.Hour
	sizes := startSizing(t, cfg)
	for i := range int32(10) {
		r.Fill(1, i%3)
	}
	require.Equal(t, []int{5, 5}, sizes.Wait(t, 2))
}

func TestABatchIsCappedByBytesAndALargerRecordComesAlone(t *testing.T) {
	r := rig.New(t, 1)
	for _, size := range []int{400, 400, 400, 5000, 500, 500} {
		r.Send(t, listener.Record{Topic: r.Topic, Value: make([]byte, size)})
	}
	cfg := r.Config()
	cfg.BatchBytes, cfg.BatchWait = 1000, time.Hour
	require.Equal(t, []int{2, 1, 1, 2}, startSizing(t, cfg).Wait(t, 4))
}

func TestABatchThatDoesNotFillComesAfterItsWait(t *testing.T) {
	r := rig.New(t, 1)
	cfg := r.Config()
	cfg.BatchWait = 400 * time.Millisecond
	sizes := startSizing(t, cfg)
	r.WaitCommit(0, 0)
	sent := time.Now()
	r.Fill(1, 0)
	require.Equal(t, []int{1}, sizes.Wait(t, 1))
	require.GreaterOrEqual(t, time.Since(sent), cfg.BatchWait)
}

func TestAFailedBatchCommitsNothingAndHoldsOnlyTheBadPartition(t *testing.T) {
	r := rig.New(t, 2)
	r.Fill(3, 0, 1)
	cfg := r.Config()
	cfg.BatchSize, cfg.BatchWait = 6, time.Hour
	m := rig.StartBatch(t, cfg, func(_ context.Context, rs []*listener.Record) error {
		defer clear(rs) // the slice is the handler's
		for _, rec := range rs {
			if rec.Partition == 0 && rec.Offset == 2 {
				return errors.New("poison")
			}
		}
		return nil
	})
	r.WaitCommit(1, 3)
	require.Equal(t, []int64{0, 1, 2, 0, 1, 2}, m.Offsets(1))
	m.WaitState(0, func(p listener.PartitionState) bool { return p.Blocker != nil && p.Blocker.Attempts >= 3 })
	m.StopCleanly()
	require.EqualValues(t, 0, r.Commit(0))
}
