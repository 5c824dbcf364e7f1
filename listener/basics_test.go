package listener_test

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

func TestSlotsHandleEveryRecordOnceAndInOrder(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := rig.New(t, 4)
		r.Fill(3000, 0, 1, 2, 3)
		cfg := r.Config(protocol)
		cfg.Concurrency, cfg.Workers = 3, 2
		m := rig.Start(t, cfg, nil)
		for p := range int32(4) {
			r.WaitCommit(p, 3000)
		}
		m.StopCleanly()
		for p := range int32(4) {
			require.Equal(t, rig.Range(0, 3000), m.Offsets(p))
		}
		require.Empty(t, m.EventsOf(listener.EventClientError))
		require.Empty(t, m.Logs.FilterMessageSnippet("through Poll").All(), "the batch drain is in use")
	})
}
