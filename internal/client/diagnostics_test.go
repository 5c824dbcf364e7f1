package client

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// Which of these a hang-up gives depends on a race with the client's next write.
func TestEveryFormOfAHangUpNamesTheLikelyCure(t *testing.T) {
	for _, e := range []kafka.Error{
		kafka.NewError(kafka.ErrAllBrokersDown, "1/1 brokers are down", false),
		kafka.NewError(kafka.ErrTransport, "Send failed: Broken pipe", false),
		kafka.NewError(kafka.ErrTransport, "Receive failed: Connection reset by peer", false),
	} {
		d, _ := newDiagnostics(Settings{}, zap.NewNop())
		err := d.note(e)
		require.ErrorIs(t, err, e)
		require.ErrorContains(t, err, "security.protocol")
	}
}
