package listener

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// nudge is a wake-up call that never blocks. Several count as one.
type nudge chan struct{}

func newNudge() nudge { return make(nudge, 1) }

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// broadcast wakes all who wait for state under a lock to change. Unlike a
// sync.Cond it can be awaited beside a context.
type broadcast struct{ next chan struct{} }

func (b *broadcast) listen() <-chan struct{} {
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

func (b *broadcast) send() {
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}

// await reports whether holds came true before ctx ended. The caller has s.mu,
// which is released during the wait.
func (s *slot) await(ctx context.Context, change *broadcast, holds func() bool) bool {
	for !holds() {
		if ctx.Err() != nil {
			return false
		}
		changed := change.listen()
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return true
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func closesWithin(c <-chan struct{}, d time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(d):
		return false
	}
}

func newBackOff(first, limit time.Duration) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(first), backoff.WithMultiplier(2), backoff.WithMaxInterval(limit), backoff.WithMaxElapsedTime(0))
}

// persist repeats attempt, and reports each failure, until it succeeds, fails
// with a backoff.Permanent, or ctx ends.
func persist(ctx context.Context, report func(error), attempt func() error) error {
	var last error
	err := backoff.RetryNotify(
		func() error { last = attempt(); return last },
		backoff.WithContext(newBackOff(100*time.Millisecond, 5*time.Second), ctx),
		func(err error, _ time.Duration) { report(err) })
	switch {
	case err == nil, !errors.Is(err, ctx.Err()):
		return err
	case errors.Is(last, err):
		return last
	}
	return errors.Join(err, last)
}
