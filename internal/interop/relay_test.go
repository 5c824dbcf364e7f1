//go:build interop

package interop

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/testsupport"
)

const (
	headerAttempts = "retry_topic-attempts"
	headerDue      = "retry_topic-backoff-timestamp"
	// lateness allows for a busy machine.
	lateness = 5 * time.Second
)

// call is one delivery to a failing handler.
type call struct {
	topic   string
	attempt int
	at      time.Time
}

// The last retry topic is used twice, so only the count in the headers can end the retries.
func TestARecordIsRelayedThroughAChainThatBothSidesShare(t *testing.T) {
	t.Parallel()
	peer := startSpring(t)
	for _, readers := range [][4]side{ // of the main topic, the two retry topics and the dead letters
		{bySpring, bySpringbok, bySpringbok, bySpringbok},
		{bySpringbok, bySpring, bySpring, bySpring},
		{bySpring, bySpring, bySpringbok, bySpring},
		{bySpringbok, bySpringbok, bySpring, bySpringbok},
		{bySpring, bySpring, bySpring, bySpringbok},
		{bySpringbok, bySpringbok, bySpringbok, bySpring},
	} {
		t.Run(fmt.Sprint(readers), func(t *testing.T) { relay(newRig(t), peer, readers) })
	}
}

func relay(r *rig.Rig, peer *spring, readers [4]side) {
	t := r.T
	var ours rig.Journal[call]
	var letters rig.Journal[*listener.Record]
	spec := retry.Topics{Attempts: 4, Delay: time.Second, Multiplier: 2, MaxDelay: 1500 * time.Millisecond}
	spec.DeadLetters = listener.HandlerFunc(func(_ context.Context, letter *listener.Record) error {
		letters.Add(letter)
		return nil
	})
	chain := newChain(r, r.Config(), func(_ context.Context, record *listener.Record) error {
		attempt := 1
		if value, found := record.Headers.Get(headerAttempts); found {
			attempt = int(binary.BigEndian.Uint32(value))
		}
		ours.Add(call{record.Topic, attempt, time.Now()})
		return errDeclined
	}, spec)
	topics := append([]string{r.Topic}, chain.Topics()...)
	require.Len(t, topics, len(readers))
	for _, topic := range topics[1:] {
		r.CreateTopic(t, topic, partitions)
	}

	// Every reader has its partitions first, so that nothing but the due time holds a retry back.
	var springs []string
	for i, reader := range readers {
		if reader == bySpring {
			springs = append(springs, topics[i])
			continue
		}
		testsupport.Run(t, chain.Containers()[i])
		testsupport.WaitForAssignment(t, chain.Containers()[i], partitions)
	}
	peer.serve(r, "AnnotatedChain", chainSettings(spec), springs...)
	origin := sendPayment(r)

	if readers[3] == bySpring {
		checkFailure(t, springsReading(t, peer, topics[3]), origin, spec.Attempts, readers[2])
	} else {
		checkFailure(t, ourReading(t, letters.Wait(t, 1)[0]), origin, spec.Attempts, readers[2])
	}

	calls := ours.All()
	for i, topic := range topics[:3] {
		if readers[i] == bySpring {
			for _, e := range peer.await(t, "call", "topic", topic) {
				calls = append(calls, call{topic, int(number(t, e, "attempt")), time.UnixMilli(number(t, e, "at"))})
			}
		}
	}
	slices.SortFunc(calls, func(a, b call) int { return a.at.Compare(b.at) })
	retries := slices.Concat(r.Read(t, topics[1], 1), r.Read(t, topics[2], 2))
	checkRetries(t, calls, retries, []time.Duration{spec.Delay, spec.MaxDelay, spec.MaxDelay})
}

// checkRetries holds each call after the first to its record and its delay.
func checkRetries(t *testing.T, calls []call, retries []*listener.Record, delays []time.Duration) {
	require.Len(t, calls, len(delays)+1)
	require.Len(t, retries, len(delays))
	for i, record := range retries {
		failed, retried := calls[i], calls[i+1]
		assert.Equal(t, record.Topic, retried.topic)
		assert.Equal(t, i+2, retried.attempt)

		value, _ := record.Headers.Get(headerDue)
		due, earliest := time.UnixMilli(new(big.Int).SetBytes(value).Int64()), failed.at.Truncate(time.Millisecond).Add(delays[i])
		assert.WithinRange(t, due, earliest, earliest.Add(lateness), "when attempt %d is due", i+2)
		assert.WithinRange(t, retried.at, due, due.Add(lateness), "when attempt %d was made", i+2)
	}
}
