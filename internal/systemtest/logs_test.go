package systemtest

import (
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/internal/rig"
)

func TestWithoutALoggerWarningsAndErrorsReachStderr(t *testing.T) {
	p := newFleet(unreachable(t), debugAll).spawn("alone", childSpec{})
	for _, line := range []string{"WARN\tspringbok\tclient error", "ERROR\tspringbok\t[thrd:", "Connection refused"} {
		rig.Until(t, line, func() bool { return strings.Contains(p.logged(), line) })
	}
	stopCleanly(p)
	for line := range strings.Lines(p.logged()) {
		require.Regexp(t, "^\\S+\t(WARN|ERROR)\t", line)
	}
	require.Empty(t, p.stdout.String())
}

func TestLibrdkafkasLinesReachTheLogger(t *testing.T) {
	m := rig.Start(t, unreachable(t).Config(kafka.ConfigMap{"debug": "broker"}), nil)
	rig.Until(t, "an error and a debug line", func() bool {
		failures := m.Logs.FilterLevelExact(zap.ErrorLevel).FilterField(zap.String("tag", "FAIL"))
		return failures.FilterMessageSnippet("Connection refused").Len() > 0 &&
			m.Logs.FilterLevelExact(zap.DebugLevel).FilterField(zap.String("tag", "CONNECT")).Len() > 0
	})
	require.Equal(t, m.Name(), m.Logs.FilterFieldKey("tag").All()[0].ContextMap()["container"])
}
