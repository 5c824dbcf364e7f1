package systemtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
	"github.com/springbok-kafka/springbok/testsupport"
)

const (
	stopRounds     = 1000
	stopLanes      = 40
	stopPartitions = 2
	stopBacklog    = 5000
)

// It is not parallel, because it counts what the whole process holds.
func TestAThousandStopsNeitherHangNorLeak(t *testing.T) {
	goroutines, files := goleak.IgnoreCurrent(), openFiles(t)
	var midStream atomic.Int32
	t.Run("rounds", func(t *testing.T) {
		r := rig.On(t, testsupport.Start(t), stopPartitions)
		for range stopBacklog / 100 {
			r.Fill(100, 0, 1) // small batches, so that fetches never cease
		}
		var lanes sync.WaitGroup
		for lane := range uint64(stopLanes) {
			lanes.Go(func() {
				for seed := lane; seed < stopRounds && !t.Failed(); seed += stopLanes {
					t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
						if n := playStopRound(t, r, seed); n > 0 && n < stopPartitions*stopBacklog {
							midStream.Add(1)
						}
					})
				}
			})
		}
		lanes.Wait()
	})
	goleak.VerifyNone(t, goroutines)
	require.LessOrEqual(t, openFiles(t), files, "open file descriptors")
	require.Greater(t, int(midStream.Load()), stopRounds/2, "stops that came while records flowed")
}

func openFiles(t *testing.T) int {
	// The runtime opens its poller's descriptors at their first use.
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	defer w.Close()
	files, err := os.ReadDir("/dev/fd")
	require.NoError(t, err)
	return len(files)
}

// stopRound is one run of a container, with a moment at which it is stopped.
type stopRound struct {
	seek.Base
	t      *testing.T
	member *rig.Member
	cancel context.CancelFunc // of Run's context
	tasks  sync.WaitGroup

	moment  string
	stop    func(inside context.Context)
	record  int32
	delay   time.Duration
	handled atomic.Int32
}

// playStopRound returns the number of records that were handled.
func playStopRound(t *testing.T, shared *rig.Rig, seed uint64) int {
	random := rand.New(rand.NewPCG(seed, 0))
	r := &rig.Rig{Broker: shared.Broker, T: t, Topic: shared.Topic, Group: testsupport.UniqueName(t)}
	round := &stopRound{t: t, record: 1 + random.Int32N(400), delay: time.Duration(random.Int64N(int64(50 * time.Millisecond)))}
	round.moment = pick(random, "record", "record", "record", "record", "record", "event", "hook", "timer")
	round.stop = pick(random, round.fromInside, round.fromOutside, round.byContext)

	cfg := r.Config(pick(random, kafka.ConfigMap{}, kafka.ConfigMap{"partition.assignment.strategy": "range"}, kafka.ConfigMap{"group.protocol": "consumer"}))
	cfg.Concurrency, cfg.Workers = pick(random, 1, 1, 1, 2), pick(random, 1, 2)
	cfg.AckMode = pick(random, listener.AckBatch, listener.AckCount, listener.AckManual)
	cfg.BufferBytes = 256 << 10
	if random.IntN(4) == 0 {
		cfg.Topics, cfg.Assign = nil, []listener.Assignment{{Topic: r.Topic, Partition: listener.AllPartitions}}
	}
	cfg.Seek, cfg.OnEvent = []seek.Aware{round}, round.onEvent
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("stopped at its %s, with %d slots, %v, %v and %v", round.moment, cfg.Concurrency, cfg.AckMode, cfg.Assign, cfg.Kafka)
		}
	})

	m := rig.Build(t, cfg, round.handle)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	round.member, round.cancel = m, cancel
	result := make(chan error, 1)
	go func() {
		err := m.Run(ctx)
		round.tasks.Wait()
		result <- err
	}()
	select {
	case err := <-result:
		require.NoError(t, err)
	case <-time.After(rig.Patience):
		_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
		t.Fatalf("Run has not returned: %+v", m.Snapshot())
	}

	events := m.Events.All()
	require.Equal(t, listener.EventStopped, events[len(events)-1].Kind)
	require.Equal(t, listener.StopRequested, events[len(events)-1].Reason)
	require.Empty(t, m.Logs.FilterMessageSnippet("in the background").All(), "the stop gave up on something")
	for p := range int32(stopPartitions) {
		offsets := m.Offsets(p)
		require.True(t, slices.Equal(rig.Range(0, int64(len(offsets))), offsets), "partition %d was handled as %v", p, offsets)
		require.EqualValues(t, len(offsets), max(r.Commit(p), 0), "the commit of partition %d", p)
	}
	return m.Calls.Len()
}

func pick[E any](random *rand.Rand, choices ...E) E { return choices[random.IntN(len(choices))] }

func (s *stopRound) handle(ctx context.Context, r *listener.Record) error {
	if s.handled.Add(1) == s.record && s.moment == "record" {
		s.stop(ctx)
	}
	r.Ack()
	return nil
}

func (s *stopRound) OnPartitionsAssigned(ctx context.Context, _ map[seek.TopicPartition]int64, _ seek.Callback) error {
	if s.moment == "hook" {
		s.stop(ctx)
	}
	return nil
}

// OnPartitionsRevoked stops a container that is stopping already.
func (s *stopRound) OnPartitionsRevoked(ctx context.Context, _ []seek.TopicPartition) {
	if s.member.Snapshot().State == listener.StateStopping {
		s.fromInside(ctx)
	}
}

func (s *stopRound) onEvent(ctx context.Context, e listener.Event) {
	switch {
	case s.moment == "event" && e.Kind == listener.EventAssigned:
		s.stop(ctx)
	case s.moment == "timer" && e.Kind == listener.EventStarting:
		s.tasks.Go(func() {
			time.Sleep(s.delay) // somewhere in connecting, joining or the first fetch
			s.stop(ctx)
		})
	}
}

func (s *stopRound) fromInside(ctx context.Context) { assert.NoError(s.t, s.member.Stop(ctx)) }

func (s *stopRound) byContext(context.Context) { s.cancel() }

func (s *stopRound) fromOutside(context.Context) {
	for range 4 {
		s.tasks.Go(func() {
			assert.NoError(s.t, s.member.Stop(s.t.Context()))
			assert.Equal(s.t, listener.StateStopped, s.member.Snapshot().State)
		})
	}
}
