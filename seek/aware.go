package seek

import "context"

// Aware receives a container's hooks. Each slot calls them one at a time, in
// this order: register, assigned, first poll, (records, idle), revoked,
// unregister. Different slots call them concurrently.
type Aware interface {
	// RegisterSeekCallback hands over the slot's callback, once, at its start.
	RegisterSeekCallback(cb Callback)

	// OnPartitionsAssigned reports new partitions and the offsets where they
	// will start. None of their records is handled until it returns nil, so
	// seeks made here become the start offsets. After an error, the seeks made
	// with ctx are undone and the hook is called again, with backoff.
	OnPartitionsAssigned(ctx context.Context, positions map[TopicPartition]int64, cb Callback) error

	// OnPartitionsRevoked runs after the partitions' handlers have returned
	// and before their last commit, on a stop too. See [Lost].
	OnPartitionsRevoked(ctx context.Context, partitions []TopicPartition)

	// OnIdleContainer runs at each idle interval in which the slot had no work.
	OnIdleContainer(ctx context.Context, positions map[TopicPartition]int64, cb Callback)

	// OnFirstPoll runs once for each slot, when its first positions are fixed,
	// even if it was given no partitions.
	OnFirstPoll(ctx context.Context)

	// UnregisterSeekCallback is the slot's last hook.
	UnregisterSeekCallback(cb Callback)
}

// Base is an [Aware] that does nothing. Embed it and override what you need.
type Base struct{}

// RegisterSeekCallback does nothing.
func (Base) RegisterSeekCallback(Callback) {}

// OnPartitionsAssigned does nothing.
func (Base) OnPartitionsAssigned(context.Context, map[TopicPartition]int64, Callback) error {
	return nil
}

// OnPartitionsRevoked does nothing.
func (Base) OnPartitionsRevoked(context.Context, []TopicPartition) {}

// OnIdleContainer does nothing.
func (Base) OnIdleContainer(context.Context, map[TopicPartition]int64, Callback) {}

// OnFirstPoll does nothing.
func (Base) OnFirstPoll(context.Context) {}

// UnregisterSeekCallback does nothing.
func (Base) UnregisterSeekCallback(Callback) {}

type lostKey struct{}

// Lost reports, inside OnPartitionsRevoked, that the partitions were taken
// away rather than handed over: the member was evicted, or a handler outlived
// the drain timeout. A handler may still be running and another member may
// already be at work, so discard buffered work instead of flushing it.
func Lost(ctx context.Context) bool {
	return ctx.Value(lostKey{}) != nil
}

// WithLost returns a context for which [Lost] is true, as a unit test of a
// revoked hook needs.
func WithLost(ctx context.Context) context.Context {
	return context.WithValue(ctx, lostKey{}, struct{}{})
}
