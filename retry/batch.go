package retry

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/listener"
)

// WrapBatch applies the policy to a batch handler. It is adapter.RetryingBatch.
//
// A [listener.BatchError] charges the attempt to the record that it names, and
// only that one is recovered. Any other error charges every record that is not
// done. Once their attempts are spent the batch is split in halves, again and
// again, until the records that fail alone are found and recovered.
func (p Policy) WrapBatch(h listener.BatchHandler) listener.BatchHandler {
	return &batchLoop{loop{policy: p}, h}
}

type batchLoop struct {
	loop
	inner listener.BatchHandler
}

func (l *batchLoop) Unwrap() listener.BatchHandler { return l.inner }

func (l *batchLoop) HandleBatch(ctx context.Context, rs []*listener.Record) error {
	d := delivery{batchLoop: l}
	if err := d.settle(ctx, rs); err != nil {
		return &listener.BatchError{Failed: d.failed, Done: d.done, Err: err}
	}
	return nil
}

// delivery is one call of a batch loop.
type delivery struct {
	*batchLoop
	done   []*listener.Record
	failed *listener.Record // whose recovery has failed
}

// settle works through rs in order. It returns nil once all are done, or else
// the outcome for those that are left.
func (d *delivery) settle(ctx context.Context, rs []*listener.Record) error {
	for len(rs) > 0 {
		n := slices.IndexFunc(rs, d.exhausted)
		if n == 0 {
			d.failed = rs[0]
			if err := d.recover(ctx, rs[0]); err != nil {
				return err
			}
			d.failed, d.done, rs = nil, append(d.done, rs[0]), rs[1:]
			continue
		}
		if n < 0 {
			n = len(rs)
		}
		left, err := d.try(ctx, rs[:n])
		if err != nil {
			return err
		}
		rs = append(left, rs[n:]...)
	}
	return nil
}

// try makes one attempt. It returns an outcome, or the records to go on with at once.
func (d *delivery) try(ctx context.Context, rs []*listener.Record) (left []*listener.Record, outcome error) {
	err := d.attempt(ctx, func(ctx context.Context) error { return d.inner.HandleBatch(ctx, slices.Clone(rs)) })
	if err == nil {
		d.done = append(d.done, rs...)
		return nil, nil
	}
	named, _ := errors.AsType[*listener.BatchError](err)
	left = d.withoutDone(rs, named)
	switch {
	case len(left) == 0 && !As[*listener.FatalError]()(err):
		listener.Logger(ctx).Warn("a batch failed, but all its records are done", zap.Error(err))
		return nil, nil
	case len(left) == 0, passes(ctx, err, left[0]), slices.ContainsFunc(left, (*listener.Record).Superseded):
		return nil, err
	}

	suspects := left
	if named != nil && slices.Contains(left, named.Failed) {
		suspects = []*listener.Record{named.Failed}
	}
	another := true
	for _, r := range suspects {
		another = d.charge(ctx, r, err) && another
	}
	switch half := len(left) / 2; {
	case another:
		return nil, d.again(suspects[0], err)
	case len(suspects) == 1:
		d.histories.Of(suspects[0]).final = err
		return left, nil
	default:
		if err := d.settle(ctx, left[:half]); err != nil {
			return nil, err
		}
		return nil, d.settle(ctx, left[half:])
	}
}

func (d *delivery) withoutDone(rs []*listener.Record, named *listener.BatchError) (left []*listener.Record) {
	done := map[*listener.Record]bool{}
	if named != nil {
		for _, r := range named.Done {
			done[r] = r != named.Failed
		}
	}
	for _, r := range rs {
		if done[r] || r.Acked() {
			d.done = append(d.done, r)
		} else {
			left = append(left, r)
		}
	}
	return left
}
