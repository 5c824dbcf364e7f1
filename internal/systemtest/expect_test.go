package systemtest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

// waitProblem waits for an event of the kind whose error names the cause.
func waitProblem(t *testing.T, m *rig.Member, kind listener.EventKind, cause string) {
	t.Helper()
	rig.Until(t, "the event "+string(kind)+" about "+cause, func() bool {
		return slices.ContainsFunc(m.EventsOf(kind), func(e listener.Event) bool { return strings.Contains(e.Err.Error(), cause) })
	})
}

func waitStopped(t *testing.T, m *rig.Member) {
	t.Helper()
	rig.Until(t, "the container to stop", func() bool { return m.Snapshot().State == listener.StateStopped })
}

func requireCode(t *testing.T, err error, code kafka.ErrorCode) {
	t.Helper()
	var cause kafka.Error
	require.ErrorAs(t, err, &cause)
	require.Equal(t, code, cause.Code(), "%v", err)
}

// within receives from c, and fails the test if that takes longer than limit.
func within[E any](t *testing.T, limit time.Duration, c <-chan E) (e E) {
	t.Helper()
	select {
	case e = <-c:
	case <-time.After(limit):
		t.Fatalf("no end after %v", limit)
	}
	return e
}
