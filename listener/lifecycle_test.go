package listener_test

import (
	"context"
	"errors"
	"slices"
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

func kinds(events []listener.Event) (kinds []listener.EventKind) {
	for _, e := range events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func TestRunEndsCleanlyWithItsContextAndCanRunAgain(t *testing.T) {
	r := rig.New(t, 1)
	type key struct{}
	var cancel context.CancelFunc
	m := rig.Build(t, r.Config(), func(ctx context.Context, _ *listener.Record) error {
		cancel()
		if ctx.Err() != nil || ctx.Value(key{}) == nil {
			t.Error("a handler's context has Run's values, and not its cancellation")
		}
		return nil
	})
	require.NoError(t, m.Stop(t.Context()), "before any start")
	for run := range int64(2) {
		r.Fill(1, 0)
		var ctx context.Context
		ctx, cancel = context.WithCancel(context.WithValue(rig.Context(t), key{}, true))
		require.NoError(t, m.Run(ctx))
		cancel()
		require.Equal(t, run+1, r.Commit(0))
	}
	once := []listener.EventKind{listener.EventStarting, listener.EventStarted, listener.EventAssigned,
		listener.EventStopping, listener.EventRevoked, listener.EventStopped}
	require.Equal(t, slices.Repeat(once, 2), kinds(m.Events.All()))
	require.Equal(t, listener.StopRequested, m.WaitEvent(listener.EventStopped).Reason)
}

// Spring's case 7.
func TestAStopInAHandlerEndsAfterThatRecord(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(2, 0)
	var m *rig.Member
	m = rig.Build(t, r.Config(), func(ctx context.Context, _ *listener.Record) error { return m.Stop(ctx) })
	require.NoError(t, m.Run(rig.Context(t)))
	require.Equal(t, 1, m.Calls.Len())
	require.EqualValues(t, 1, r.Commit(0))
}

func TestWhenStopsContextEndsHandlersAreCancelledAndTheFinishedCommit(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(5, 0)
	cfg := r.Config()
	cfg.AckMode, cfg.CommitInterval, cfg.DrainTimeout = listener.AckTime, time.Hour, 2*time.Minute
	m := rig.Start(t, cfg, func(ctx context.Context, rec *listener.Record) error {
		if rec.Offset == 3 {
			<-ctx.Done()
		}
		return nil
	})
	m.WaitCalls(4)
	require.ErrorIs(t, m.Start(t.Context()), listener.ErrRunning)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	err := m.Stop(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "offset 3 of "+r.P(0).String()+" is running")
	require.ErrorIs(t, m.Wait(rig.Context(t)), listener.ErrDrainTimeout)
	require.EqualValues(t, 3, r.Commit(0))
}

func TestIdleEventsOfTheContainerAndItsPartitions(t *testing.T) {
	r := rig.New(t, 2)
	cfg := r.Config()
	cfg.IdleInterval = 200 * time.Millisecond
	gate := rig.NewGate(t)
	m := rig.Start(t, cfg, holdAt(0, gate))
	m.WaitEvent(listener.EventIdle)
	r.Fill(1, 0)
	require.Equal(t, []seek.TopicPartition{r.P(0)}, m.WaitEvent(listener.EventPartitionNoLongerIdle).Partitions)
	m.WaitEvent(listener.EventNoLongerIdle)

	busy := m.Events.Len()
	for _, e := range m.Events.Wait(t, busy+3)[busy:] {
		require.Equal(t, listener.EventPartitionIdle, e.Kind)
		require.Equal(t, []seek.TopicPartition{r.P(1)}, e.Partitions)
	}
	gate.Open()
	rig.Until(t, "idleness again", func() bool { return slices.Contains(kinds(m.Events.All()[busy:]), listener.EventIdle) })
}

func TestRegistryRunsContainersTogetherAndStopsAllWhenOneFails(t *testing.T) {
	r := rig.New(t, 1)
	broken := errors.New("broken")
	var registry listener.Registry
	members := map[string]*rig.Member{}
	for _, name := range []string{"steady", "fragile"} {
		cfg := r.Config()
		cfg.Name, cfg.Group = name, r.Group+name
		members[name] = rig.Build(t, cfg, func(context.Context, *listener.Record) error {
			if name == "fragile" {
				return listener.Fatal(broken)
			}
			return nil
		})
		require.NoError(t, registry.Register(members[name].Container))
	}
	require.ErrorContains(t, registry.Register(members["steady"].Container), "the name is taken")
	steady, found := registry.Get("steady")
	require.True(t, found)
	require.Same(t, members["steady"].Container, steady)

	result := make(chan error)
	go func() { result <- registry.Run(rig.Context(t)) }()
	members["fragile"].WaitOwns(1)
	members["fragile"].StopCleanly() // by hand, which ends nothing else
	members["steady"].WaitOwns(1)
	require.NoError(t, registry.Start(t.Context()))
	r.Fill(1, 0)
	require.ErrorIs(t, <-result, broken)
	require.Equal(t, listener.StateStopped, steady.Snapshot().State)

	_, found = registry.Unregister("fragile")
	require.True(t, found)
	require.Equal(t, []*listener.Container{steady}, registry.Containers())
}

func TestRegistryStartIsAllOrNothing(t *testing.T) {
	r := rig.New(t, 1)
	var registry listener.Registry
	good := rig.Build(t, r.Config(), nil)
	cfg := r.Config()
	cfg.Name, cfg.Topics, cfg.RequireTopics = "bad", []string{r.Topic + "-gone"}, true
	require.NoError(t, errors.Join(registry.Register(good.Container), registry.Register(rig.Build(t, cfg, nil).Container)))
	require.ErrorIs(t, registry.Start(rig.Context(t)), listener.ErrTopicMissing)
	good.WaitEvent(listener.EventStarted)
	require.Equal(t, listener.StateStopped, good.Snapshot().State)
}

func TestAContainerRestartsFromItsStoppedEvent(t *testing.T) {
	r := rig.New(t, 1)
	r.Fill(1, 0)
	var m *rig.Member
	cfg := r.Config()
	cfg.OnEvent = func(ctx context.Context, e listener.Event) {
		if e.Reason == listener.StopHandler && e.Kind == listener.EventStopped {
			if err := m.Start(ctx); err != nil {
				t.Error(err)
			}
		}
	}
	m = rig.Build(t, cfg, func(context.Context, *listener.Record) error {
		if m.Calls.Len() == 1 {
			return listener.Fatal(nil)
		}
		return nil
	})
	require.NoError(t, m.Start(t.Context()))
	r.WaitCommit(0, 1)
	m.StopCleanly()
}

func TestRegistryRunDrainsWhenItsContextEndsDuringTheStart(t *testing.T) {
	r := rig.NewEmbedded(t, 1)
	r.Fill(1, 0)
	stopping := rig.NewGate(t)
	ctx, cancel := context.WithCancel(rig.Context(t))
	cfg := r.Config()
	cfg.OnEvent = func(_ context.Context, e listener.Event) {
		if e.Kind == listener.EventStopping {
			stopping.Open()
		}
	}
	working := rig.Build(t, cfg, func(ctx context.Context, _ *listener.Record) error {
		cancel()
		stopping.Pass()
		return ctx.Err()
	})
	other := rig.On(t, r.Broker, 1)
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: other.Topic, Err: kerr.LeaderNotAvailable, Count: -1})
	cfg = other.Config()
	cfg.Start = listener.FromEnd()
	var registry listener.Registry
	require.NoError(t, errors.Join(registry.Register(working.Container), registry.Register(rig.Build(t, cfg, nil).Container)))
	require.ErrorIs(t, registry.Run(ctx), context.Canceled)
	require.Equal(t, listener.StateStopped, working.Snapshot().State)
	require.EqualValues(t, 1, r.Commit(0))
}
