package systemtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/testsupport"
)

const guardedTopic, guardedGroup = "payments", "billing"

// guarded starts a broker that wants TLS or SASL, with one record that a client
// with access writes. The rig's plain-text helpers cannot reach it.
func guarded(t *testing.T, access []kgo.Opt, opts ...kfake.Opt) *rig.Rig {
	cluster, err := testsupport.NewCluster(append(opts, kfake.SeedTopics(1, guardedTopic))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	broker := &testsupport.Broker{Addrs: strings.Join(cluster.ListenAddrs(), ","), Fake: cluster}
	require.NoError(t, broker.Client(t, access...).ProduceSync(rig.Context(t), &kgo.Record{Topic: guardedTopic}).FirstErr())
	return &rig.Rig{Broker: broker, T: t, Topic: guardedTopic, Group: guardedGroup}
}

// requireAdmitted checks that the member handles and commits that record, and stops it.
func requireAdmitted(t *testing.T, m *rig.Member) {
	t.Helper()
	m.WaitState(0, func(p listener.PartitionState) bool { return p.Committed == 1 })
	m.StopCleanly()
	require.Equal(t, []int64{0}, m.Offsets(0))
	require.Empty(t, m.EventsOf(listener.EventAuthFailed))
}

// requireRefused checks that the member says why it gets no record, and stops it.
func requireRefused(t *testing.T, m *rig.Member, kind listener.EventKind, cause string) {
	t.Helper()
	waitProblem(t, m, kind, cause)
	snap := m.Snapshot()
	require.Equal(t, listener.StateRunning, snap.State, "it keeps trying")
	require.NotNil(t, snap.LastProblem)
	m.StopCleanly()
	require.Zero(t, m.Calls.Len())
}
