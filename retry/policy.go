// Package retry decides what becomes of a record whose handler fails: further
// attempts in place, a dead letter, or a trip through retry topics. Dead letters
// and retry topics have Spring for Apache Kafka's names and headers.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/springbok-kafka/springbok/listener"
)

// Policy says how often a record is tried in place, and what happens then. Its
// waits hold the record's partition, but no worker and no other partition.
type Policy struct {
	// Attempts counts deliveries, the first and any that panic included. Nothing
	// else ends the retries. The default is 3.
	Attempts int
	// BackOff is called once for each record or batch that fails. Once it says
	// backoff.Stop, its last delay repeats. The default doubles from 100 ms to 10 s,
	// give or take half. A handler can choose a delay itself, with [listener.Again].
	BackOff func() backoff.BackOff
	// Timeout ends the context of each attempt. By default there is none. A handler
	// that returns nil has succeeded, however late.
	Timeout time.Duration

	// Only, if set, lists the errors that are worth another attempt.
	Only []Class
	// Never lists errors that are not, as is any that wraps a backoff.Permanent.
	Never []Class

	// Recover gets a record that has no attempts left. If it fails, it is called
	// again and the handler is not. Without one, the record holds its partition
	// and shows as a stall, until a seek, a rebalance or a restart.
	Recover Recoverer

	// OnFailure hears of each failed attempt, counted from 1. When a batch fails
	// without naming a record, it hears of each.
	OnFailure func(ctx context.Context, r *listener.Record, attempt int, err error)
	// OnRecovered hears of each record that Recover has taken. A dead letter may
	// still be on its way then.
	OnRecovered func(ctx context.Context, r *listener.Record, err error)
}

// Class is a set of errors.
type Class func(error) bool

// Is is the class of the errors that match target under [errors.Is].
func Is(target error) Class { return func(err error) bool { return errors.Is(err, target) } }

// As is the class of the errors that wrap an E.
func As[E error]() Class {
	return func(err error) bool {
		_, ok := errors.AsType[E](err)
		return ok
	}
}

// retryable applies a pair of lists to an error.
func retryable(err error, only, never []Class) bool {
	has := func(c Class) bool { return c(err) }
	return !As[*backoff.PermanentError]()(err) && !slices.ContainsFunc(never, has) && (len(only) == 0 || slices.ContainsFunc(only, has))
}

func (p *Policy) attempts() int { return cmp.Or(p.Attempts, 3) }

func (p *Policy) newBackOff() backoff.BackOff {
	var b backoff.BackOff
	if p.BackOff != nil {
		b = p.BackOff()
	}
	if b == nil {
		b = backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMultiplier(2), backoff.WithMaxInterval(10*time.Second))
	}
	if exponential, ok := b.(*backoff.ExponentialBackOff); ok {
		exponential.MaxElapsedTime = 0
	}
	b.Reset()
	return b
}

// problems collects what is wrong with a configuration.
type problems []error

func (ps *problems) require(ok bool, format string, args ...any) {
	if !ok {
		*ps = append(*ps, fmt.Errorf(format, args...))
	}
}

func (ps *problems) duration(field string, d time.Duration) {
	ps.require(d == 0 || d >= time.Millisecond, "%s is %v: give at least a millisecond, with its unit, as in 5*time.Second", field, d)
}

func (ps *problems) classes(field string, classes []Class) {
	ps.require(!slices.ContainsFunc(classes, func(c Class) bool { return c == nil }), "%s holds a nil class", field)
}

func (p *Policy) validate(cfg listener.Config) error {
	var ps problems
	ps.require(p.Attempts >= 0, "Policy.Attempts is %d: it counts deliveries, so give 1 or more", p.Attempts)
	ps.duration("Policy.Timeout", p.Timeout)
	ps.classes("Policy.Only", p.Only)
	ps.classes("Policy.Never", p.Never)
	if v, ok := p.Recover.(listener.Validator); ok {
		err := v.Validate(cfg)
		ps.require(err == nil, "Policy.Recover: %w", err)
	}
	return errors.Join(ps...)
}
