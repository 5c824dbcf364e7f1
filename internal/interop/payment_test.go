//go:build interop

package interop

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
)

const (
	partitions = 3
	// Neither is zero, which any byte order would get right.
	paymentPartition, paymentOffset = 2, 300
)

// side is the library that does a piece of work.
type side string

const (
	bySpring    side = "Spring"
	bySpringbok side = "Springbok"
)

// sendPayment writes one record, and returns the origin that its dead letter should name.
func sendPayment(r *rig.Rig) retry.Origin {
	r.T.Helper()
	payment := listener.Record{
		Topic: r.Topic, Partition: paymentPartition, Key: []byte("account"), Value: []byte("payment"),
		Timestamp: time.UnixMilli(time.Now().Add(-time.Minute).UnixMilli()),
	}
	r.Send(r.T, payment)
	return retry.Origin{Topic: r.Topic, Partition: paymentPartition, Offset: paymentOffset, Timestamp: payment.Timestamp, Group: r.Group}
}

// newRig returns a topic that is empty, but whose payment partition starts at the payment's offset.
func newRig(t *testing.T, configs ...string) *rig.Rig {
	r := rig.New(t, partitions, configs...)
	r.Fill(paymentOffset, paymentPartition)
	r.DeleteRecords(t, r.P(paymentPartition), paymentOffset)
	return r
}

// springsReading waits for Spring to read a dead letter from a topic.
func springsReading(t *testing.T, peer *spring, topic string) retry.Failure {
	t.Helper()
	e := peer.await(t, "dead", "in", topic)[0]
	return retry.Failure{
		Origins: []retry.Origin{{
			Topic: e.Get("topic"), Partition: int32(number(t, e, "partition")), Offset: number(t, e, "offset"),
			Timestamp: time.UnixMilli(number(t, e, "timestamp")), Group: e.Get("group"),
		}},
		Type: e.Get("type"), CauseType: e.Get("cause"), Message: e.Get("message"), Stack: e.Get("stack"),
		Attempts: int(number(t, e, "attempts")),
	}
}

func ourReading(t *testing.T, letter *listener.Record) retry.Failure {
	t.Helper()
	failure, err := retry.ReadFailure(letter)
	require.NoError(t, err)
	return failure
}

// checkFailure compares a reading with the origin, the attempts and the error of the side that failed last.
func checkFailure(t *testing.T, got retry.Failure, origin retry.Origin, attempts int, last side) {
	t.Helper()
	assert.Equal(t, []retry.Origin{origin}, got.Origins)
	assert.Equal(t, attempts, got.Attempts)
	assert.Contains(t, got.Message, "declined by "+string(last))
	assert.Contains(t, got.Stack, "declined by "+string(last))
	assert.Equal(t, map[side][]string{
		bySpring:    {"org.springframework.kafka.listener.ListenerExecutionFailedException", "java.lang.IllegalStateException"},
		bySpringbok: {"*fmt.wrapError", "*errors.errorString"},
	}[last], []string{got.Type, got.CauseType})
}
