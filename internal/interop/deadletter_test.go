//go:build interop

package interop

import (
	"testing"

	"github.com/springbok-kafka/springbok/testsupport"
)

func TestWeReadSpringsDeadLetter(t *testing.T) {
	t.Parallel()
	peer := startSpring(t)
	for name, c := range map[string]struct {
		header   bool
		attempts int
	}{
		"by default it has no count":       {false, 0},
		"with the delivery attempt header": {true, attemptsInPlace},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.CreateTopic(t, r.Topic+"-dlt", partitions)
			origin := sendPayment(r)
			peer.serve(r, "DeadLettering", settings{"attempts": attemptsInPlace, "deliveryAttemptHeader": c.header}, r.Topic)
			checkFailure(t, ourReading(t, r.Read(t, r.Topic+"-dlt", 1)[0]), origin, c.attempts, bySpring)
		})
	}
}

func TestSpringReadsOurDeadLetter(t *testing.T) {
	r := newRig(t)
	letters := r.Topic + "-dlt"
	r.CreateTopic(t, letters, partitions)
	origin := sendPayment(r)
	testsupport.Run(t, newDeadLettering(r, r.Config()))

	peer := startSpring(t)
	peer.serve(r, "DeadLetterReader", settings{"topic": letters, "group": r.Group + "-reader"}, letters)
	checkFailure(t, springsReading(t, peer, letters), origin, attemptsInPlace, bySpringbok)
}
