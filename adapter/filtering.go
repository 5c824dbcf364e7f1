package adapter

import (
	"context"

	"github.com/springbok-kafka/springbok/listener"
)

const nilFilter = "the filter is nil"

// Filtering keeps from h the records for which discard is true. They count as done.
func Filtering(h listener.Handler, discard func(*listener.Record) bool) listener.Handler {
	return wrap(need(discard != nil, nilFilter), func(ctx context.Context, r *listener.Record) error {
		if discard(r) {
			r.Ack()
			return nil
		}
		return h.Handle(ctx, r)
	}, h)
}

// FilteringBatch is [Filtering] for batches. With nothing left, h is not called.
func FilteringBatch(h listener.BatchHandler, discard func(*listener.Record) bool) listener.BatchHandler {
	return wrapBatch(need(discard != nil, nilFilter), func(ctx context.Context, rs []*listener.Record) error {
		kept := make([]*listener.Record, 0, len(rs))
		var discarded []*listener.Record
		for _, r := range rs {
			if discard(r) {
				r.Ack()
				discarded = append(discarded, r)
			} else {
				kept = append(kept, r)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return alsoDone(h.HandleBatch(ctx, kept), discarded)
	}, h)
}
