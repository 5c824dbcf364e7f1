package client

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// The client repeats a lasting failure only every 30 s.
const recent = time.Minute

// lastProblem keeps the likely reason why a producer's messages wait.
type lastProblem struct{ latest atomic.Pointer[datedError] }

type datedError struct {
	err error
	at  time.Time
}

// note keeps err, unless it is only the consequence of a recent problem.
func (l *lastProblem) note(err error) (kept bool) {
	if last := l.latest.Load(); last != nil && time.Since(last.at) < recent && HasCode(err, kafka.ErrAllBrokersDown) {
		return false
	}
	l.latest.Store(&datedError{err, time.Now()})
	return true
}

// delivered forgets an old problem. A recent one may be another broker's, and still hold.
func (l *lastProblem) delivered() {
	if last := l.latest.Load(); last != nil && time.Since(last.at) >= recent {
		l.latest.Store(nil)
	}
}

func (l *lastProblem) explain(err error) error {
	last := l.latest.Load()
	if last == nil {
		return fmt.Errorf("%w (the client reports no problem: a broker is slow or silent, or asks for retries)", err)
	}
	return fmt.Errorf("%w (last problem, %v ago: %w)", err, time.Since(last.at).Round(time.Second), last.err)
}
