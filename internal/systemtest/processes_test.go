package systemtest

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

const fleetPartitions = 8

// The members differ, so that a kill or a revoke finds records running, queued,
// and handled but not committed.
var (
	plainMember = childSpec{Work: time.Millisecond}
	wideMember  = childSpec{Work: 3 * time.Millisecond, Concurrency: 2, Workers: 2}
	lazyMember  = childSpec{Work: time.Millisecond, AckMode: listener.AckTime, CommitInterval: time.Hour}
)

func TestKillsLoseNoRecordAndKeepOrder(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		// This is also the rebalance timeout, which is all that ends the embedded
		// broker's wait for a leader that dies between its join and its sync.
		f := newFleet(rig.New(t, fleetPartitions), quickEviction(protocol), kafka.ConfigMap{"max.poll.interval.ms": 12_000})
		finish := stream(f.Rig, fleetPartitions)
		a, b := f.spawn("a", wideMember), f.spawn("b", lazyMember)
		f.waitAtWork(a, b)

		b.kill()
		c := f.spawn("c", plainMember)
		f.waitAtWork(c, a)

		d := f.spawn("d", wideMember)
		f.waitFor(0, d, assigned, 1) // the next kill lands in this rebalance, or just after it
		a.kill()
		e := f.spawn("e", plainMember)
		f.waitAtWork(e, d, c)

		stopCleanly(c)
		f.waitAtWork(d, e)
		ends := finish()
		stopCleanly(d, e)
		require.NoError(t, f.history().verify(ends))
	})
}

func TestCleanStopsAndJoinsRepeatNoRecord(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		f := newFleet(rig.New(t, fleetPartitions), protocol)
		finish := stream(f.Rig, fleetPartitions)
		a := f.spawn("a", lazyMember)
		f.waitAtWork(a)
		b, c := f.spawn("b", wideMember), f.spawn("c", lazyMember)
		f.waitAtWork(b, c, a)

		d := f.spawn("d", plainMember) // joins as another leaves
		stopCleanly(a)
		f.waitAtWork(d, b, c)

		stopCleanly(b, c)
		e := f.spawn("e", wideMember)
		f.waitAtWork(e, d)

		stopCleanly(d, e) // the group is empty for a while
		last := f.spawn("last", wideMember)
		f.waitAtWork(last)
		ends := finish()
		stopCleanly(last)
		require.NoError(t, f.history().verify(ends))
	})
}

func TestEvictedMemberRejoinsAndCommitsNothingForWhatItLost(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		f := newFleet(rig.New(t, 2), quickEviction(protocol))
		f.Fill(10, 0, 1)
		frozen := f.spawn("frozen", childSpec{AckMode: listener.AckManualImmediate})
		f.waitFor(0, frozen, handled, 20)
		frozen.signal(syscall.SIGSTOP)

		heir := f.spawn("heir", childSpec{})
		f.waitFor(0, heir, assigned, 2)
		f.Fill(40, 0, 1)
		f.WaitCommit(0, 50)
		f.WaitCommit(1, 50)

		// The heir has nothing more to commit, so it cannot cover up a stale commit.
		thaw := len(f.history())
		frozen.signal(syscall.SIGCONT)
		var regained history
		rig.Until(t, "the member to rejoin", func() bool {
			regained = f.history()[thaw:].of("frozen", assigned)
			require.Equal(t, []int64{50, 50}, []int64{f.Commit(0), f.Commit(1)})
			return len(regained) > 0
		})
		require.EqualValues(t, 50, regained[0].offset)
		rejoin := slices.Index(f.history(), regained[0])
		require.Len(t, f.history()[thaw:rejoin].of("frozen", lost), 2, "seek.Lost is true for both partitions")

		f.Fill(10, 0, 1)
		f.WaitCommit(0, 60)
		f.WaitCommit(1, 60)
		stopCleanly(frozen, heir)
		// Until it learns of its eviction, a member cannot help repeating its heir's work.
		rest := slices.Concat(f.history()[:rejoin].of("heir", handled), f.history()[rejoin:])
		require.NoError(t, rest.verify([]int64{60, 60}))
		require.NotEmpty(t, rest.of("frozen", handled))
	})
}
