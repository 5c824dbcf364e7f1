package systemtest

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/testsupport"
)

// slack is what a busy machine may add to a bound.
const slack = 5 * time.Second

func eachOutage(t *testing.T, test func(t *testing.T, r *rig.Rig, n *network, begin func())) {
	t.Parallel()
	for name, begin := range map[string]func(*network){"disconnected": (*network).fail, "silent": (*network).hush} {
		t.Run(name, func(t *testing.T) {
			r, n := behindNetwork(t, 1)
			test(t, r, n, func() { begin(n) })
		})
	}
}

func TestUnreachableBrokersAreReportedWithTheirCause(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := unreachable(t)
		m := rig.Start(t, r.Config(protocol), nil)
		waitProblem(t, m, listener.EventClientError, "Connection refused")
		waitProblem(t, m, listener.EventClientError, "describe topics") // a later problem must not hide the cause
		problem := m.Snapshot().LastProblem
		require.ErrorContains(t, problem.Err, "Connection refused")
		require.ErrorContains(t, problem.Err, r.Addrs)
		m.StopCleanly()
	})
}

func TestStartThatNeedsTheBrokersEndsAtItsContext(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*listener.Config){
		"FromEnd":       func(cfg *listener.Config) { cfg.Start = listener.FromEnd() },
		"RequireTopics": func(cfg *listener.Config) { cfg.RequireTopics = true },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := unreachable(t).Config()
			change(&cfg)
			m := rig.Build(t, cfg, nil)
			ctx, cancel := context.WithCancel(rig.Context(t))
			defer cancel()
			result := make(chan error, 1)
			go func() { result <- m.Start(ctx) }()
			waitProblem(t, m, listener.EventClientError, "Connection refused")

			cancel()
			err := within(t, slack, result)
			require.ErrorIs(t, err, context.Canceled)
			require.ErrorContains(t, err, "Connection refused")
			waitStopped(t, m)
			require.Equal(t, listener.StopStartFailed, m.WaitEvent(listener.EventStopped).Reason)
		})
	}
}

func TestSeekInAnOutageEndsWithAnErrorAndMovesNothing(t *testing.T) {
	eachOutage(t, func(t *testing.T, r *rig.Rig, n *network, begin func()) {
		r.Fill(10, 0)
		m := rig.Start(t, r.Config(), nil)
		r.WaitCommit(0, 10)
		begin()

		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		require.ErrorContains(t, m.Tracker.SeekToTimestamp(brief, time.Unix(1, 0), r.P(0)), r.P(0).String())
		result := make(chan error, 1)
		go func() { result <- m.Tracker.SeekToBeginning(t.Context(), r.P(0)) }()
		require.ErrorContains(t, within(t, rig.Patience/2, result), r.P(0).String(), "even with no deadline")

		n.mend()
		r.Fill(10, 0)
		r.WaitCommit(0, 20)
		require.Equal(t, rig.Range(0, 20), m.Offsets(0))
	})
}

// It runs in a process, because the client goes on closing after Run has returned.
func TestStopInAnOutageIsBoundedAndSaysThatTheLastCommitFailed(t *testing.T) {
	const drain, lastCommit, closing = time.Second, 5 * time.Second, 7 * time.Second
	eachOutage(t, func(t *testing.T, r *rig.Rig, _ *network, begin func()) {
		r.Fill(10, 0)
		f, spec := newFleet(r), lazyMember
		spec.DrainTimeout = drain
		p := f.spawn("stranded", spec)
		f.waitFor(0, p, handled, 10)
		begin()

		p.signal(syscall.SIGTERM)
		within(t, drain+lastCommit+closing+slack, p.exited)
		require.Equal(t, 1, p.exitCode())
		require.Contains(t, p.stdout.String(), "the last commit of ["+r.P(0).String()+"] failed")
	})
}

// consumeThrough streams to a member, and disturbs it each time that it has made progress.
func consumeThrough(r *rig.Rig, protocol kafka.ConfigMap, partitions int32, disturb func(round int32)) {
	cfg := r.Config(protocol, kafka.ConfigMap{"reconnect.backoff.max.ms": 200})
	cfg.Concurrency = 2
	m, finish := rig.Start(r.T, cfg, nil), stream(r, partitions)
	for round := range int32(6) {
		m.WaitCalls(m.Calls.Len() + 100)
		disturb(round)
	}
	m.WaitCalls(m.Calls.Len() + 100)
	ends := finish()
	m.StopCleanly()

	// A heartbeat whose answer is cut off can cost a member its place.
	evicted := slices.ContainsFunc(m.EventsOf(listener.EventRevoked), func(e listener.Event) bool { return e.Lost })
	for p, end := range ends {
		next := int64(0)
		for _, offset := range m.Offsets(int32(p)) {
			require.True(r.T, offset == next || offset < next && evicted, "partition %d is at %d, and %d came", p, next, offset)
			next = offset + 1
		}
		require.Equal(r.T, end, next)
	}
}

func TestConsumptionOutlastsCutConnections(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r, n := behindNetwork(t, 3)
		consumeThrough(r, protocol, 3, func(int32) { n.cut() })
	})
}

func TestConsumptionFollowsLeadersAndCoordinators(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		t.Parallel()
		r := rig.On(t, testsupport.StartEmbedded(t, kfake.NumBrokers(3)), 3)
		consumeThrough(r, protocol, 3, func(round int32) {
			for p := range int32(3) {
				require.NoError(t, r.Fake.MoveTopicPartition(r.Topic, p, (r.Fake.LeaderFor(r.Topic, p)+1)%3))
			}
			if round%3 == 1 {
				r.Fake.RehashCoordinators()
			}
		})
	})
}
