package seek

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Tracker routes seeks to whichever slots own a partition. Put one in a
// container's Seek list, or embed it in a handler. Several containers may share
// it; a partition that several of them read moves in each.
//
// The zero value is ready to use. It must not be copied after first use.
type Tracker struct {
	Base

	mu        sync.Mutex
	callbacks []Callback
}

// RegisterSeekCallback starts routing to cb. A type that embeds Tracker and
// overrides this hook must call it.
func (t *Tracker) RegisterSeekCallback(cb Callback) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.callbacks, cb) {
		t.callbacks = append(t.callbacks, cb)
	}
}

// UnregisterSeekCallback stops routing to cb. A type that embeds Tracker and
// overrides this hook must call it.
func (t *Tracker) UnregisterSeekCallback(cb Callback) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.callbacks = slices.DeleteFunc(t.callbacks, func(c Callback) bool { return c == cb })
}

// Partitions returns what all slots own, sorted, each partition once.
func (t *Tracker) Partitions() []TopicPartition {
	var all []TopicPartition
	for _, cb := range t.registered() {
		all = append(all, cb.Partitions()...)
	}
	slices.SortFunc(all, TopicPartition.Compare)
	return slices.Compact(all)
}

// Seek is [Callback.Seek] on the partition's owners.
func (t *Tracker) Seek(ctx context.Context, tp TopicPartition, offset int64) error {
	return t.routeOne(tp, func(cb Callback) error { return cb.Seek(ctx, tp, offset) })
}

// SeekFunc is [Callback.SeekFunc] on the partition's owners.
func (t *Tracker) SeekFunc(ctx context.Context, tp TopicPartition, to func(position int64) int64) error {
	return t.routeOne(tp, func(cb Callback) error { return cb.SeekFunc(ctx, tp, to) })
}

// SeekRelative is [Callback.SeekRelative] on the partition's owners.
func (t *Tracker) SeekRelative(ctx context.Context, tp TopicPartition, n int64) error {
	return t.routeOne(tp, func(cb Callback) error { return cb.SeekRelative(ctx, tp, n) })
}

// SeekFromStart is [Callback.SeekFromStart] on the partition's owners.
func (t *Tracker) SeekFromStart(ctx context.Context, tp TopicPartition, n int64) error {
	return t.routeOne(tp, func(cb Callback) error { return cb.SeekFromStart(ctx, tp, n) })
}

// SeekFromEnd is [Callback.SeekFromEnd] on the partition's owners.
func (t *Tracker) SeekFromEnd(ctx context.Context, tp TopicPartition, n int64) error {
	return t.routeOne(tp, func(cb Callback) error { return cb.SeekFromEnd(ctx, tp, n) })
}

// SeekToBeginning is [Callback.SeekToBeginning] on the partitions' owners.
// Pass t.Partitions()... to move everything.
func (t *Tracker) SeekToBeginning(ctx context.Context, tps ...TopicPartition) error {
	return t.route(tps, func(cb Callback, owned []TopicPartition) error {
		return cb.SeekToBeginning(ctx, owned...)
	})
}

// SeekToEnd is [Callback.SeekToEnd] on the partitions' owners.
func (t *Tracker) SeekToEnd(ctx context.Context, tps ...TopicPartition) error {
	return t.route(tps, func(cb Callback, owned []TopicPartition) error {
		return cb.SeekToEnd(ctx, owned...)
	})
}

// SeekToTimestamp is [Callback.SeekToTimestamp] on the partitions' owners.
func (t *Tracker) SeekToTimestamp(ctx context.Context, at time.Time, tps ...TopicPartition) error {
	return t.route(tps, func(cb Callback, owned []TopicPartition) error {
		return cb.SeekToTimestamp(ctx, at, owned...)
	})
}

func (t *Tracker) registered() []Callback {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.callbacks)
}

// routeOne lets each callback refuse, which costs less than listing what they own.
func (t *Tracker) routeOne(tp TopicPartition, move func(Callback) error) error {
	var results []error
	for _, cb := range t.registered() {
		if err := move(cb); !errors.Is(err, ErrNotAssigned) {
			results = append(results, err)
		}
	}
	if len(results) == 0 {
		return notAssigned(tp)
	}
	return errors.Join(results...)
}

func notAssigned(tps ...TopicPartition) error { return fmt.Errorf("seek %v: %w", tps, ErrNotAssigned) }

// route asks the callbacks what they own instead of mirroring assignments, so
// it stays right when an embedding type overrides the assignment hooks.
func (t *Tracker) route(tps []TopicPartition, move func(cb Callback, owned []TopicPartition) error) error {
	if len(tps) == 1 {
		return t.routeOne(tps[0], func(cb Callback) error { return move(cb, tps) })
	}
	routed := make(map[TopicPartition]bool, len(tps))
	for _, tp := range tps {
		routed[tp] = false
	}
	var errs []error
	for _, cb := range t.registered() {
		var owned []TopicPartition
		for _, tp := range cb.Partitions() {
			if _, named := routed[tp]; named {
				routed[tp] = true
				owned = append(owned, tp)
			}
		}
		if len(owned) > 0 {
			errs = append(errs, move(cb, owned))
		}
	}
	if orphans := slices.DeleteFunc(slices.Clone(tps), func(tp TopicPartition) bool { return routed[tp] }); len(orphans) > 0 {
		errs = append(errs, notAssigned(orphans...))
	}
	return errors.Join(errs...)
}
