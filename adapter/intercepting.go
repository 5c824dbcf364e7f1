package adapter

import (
	"context"
	"errors"
	"slices"

	"github.com/springbok-kafka/springbok/listener"
)

// ErrSkip, from a Before hook, counts the record or the batch as done without handling it.
var ErrSkip = errors.New("skip")

// Hooks run around each call of a handler, as Spring's interceptors do. T is a
// record or a batch. Either hook may be nil.
type Hooks[T any] struct {
	// Before returns the context for the handler and for After; nil keeps it. If
	// it returns an error, that is the outcome and neither of them runs.
	Before func(ctx context.Context, in T) (context.Context, error)
	// After gets the handler's outcome, which for a panic is a [listener.PanicError].
	After func(ctx context.Context, in T, err error)
}

// Intercepting runs the hooks around h.
func Intercepting(h listener.Handler, hooks Hooks[*listener.Record]) listener.Handler {
	return wrap(checked{}, func(ctx context.Context, r *listener.Record) error {
		return hooks.around(ctx, r, r.Ack, func(ctx context.Context) error { return h.Handle(ctx, r) })
	}, h)
}

// InterceptingBatch is [Intercepting] for batches.
func InterceptingBatch(h listener.BatchHandler, hooks Hooks[[]*listener.Record]) listener.BatchHandler {
	return wrapBatch(checked{}, func(ctx context.Context, rs []*listener.Record) error {
		ackAll := func() {
			for _, r := range rs {
				r.Ack()
			}
		}
		return hooks.around(ctx, rs, ackAll, func(ctx context.Context) error { return h.HandleBatch(ctx, slices.Clone(rs)) })
	}, h)
}

func (hooks Hooks[T]) around(ctx context.Context, in T, ack func(), handle func(context.Context) error) error {
	if hooks.Before != nil {
		derived, err := hooks.Before(ctx, in)
		if errors.Is(err, ErrSkip) {
			ack()
			return nil
		} else if err != nil {
			return err
		}
		if derived != nil {
			ctx = derived
		}
	}
	err := listener.Guard(func() error { return handle(ctx) })
	if hooks.After != nil {
		hooks.After(ctx, in, err)
	}
	return err
}
