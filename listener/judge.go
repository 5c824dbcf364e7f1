package listener

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/seek"
)

const (
	firstRetryDelay = 100 * time.Millisecond
	maxRetryDelay   = 10 * time.Second
)

// judge turns a handler's error into what the scheduler does next.
func (w *worker) judge(err error) *failure {
	if err == nil {
		return nil
	}
	s := w.slot
	f := &failure{Err: err, Interrupted: w.ctx.Err() != nil}
	tp, offset := w.place()
	if named, ok := errors.AsType[*BatchError](err); ok && s.cfg.batches != nil {
		// A cancelled handler may have given up on records without saying so.
		if !f.Interrupted {
			f.Handled = memberOf(named.Done, named.Failed)
		}
		if named.Failed != nil {
			tp, offset = named.Failed.TopicPartition(), named.Failed.Offset
		}
	}
	if _, fatal := errors.AsType[*FatalError](err); fatal {
		err = fmt.Errorf("handle %v at offset %d: %w", tp, offset, err)
		s.log.Error("the handler stops the container", zap.Error(err)) // Run returns only the first
		s.run.stop(StopHandler, err)
		f.Interrupted = true
		return f
	}

	_, panicked := errors.AsType[*PanicError](err)
	delay, level := min(firstRetryDelay<<min(w.last.Failures, 16), maxRetryDelay), zap.ErrorLevel
	if again, ok := errors.AsType[*AgainError](err); ok {
		delay, level, f.Early = again.Delay, zap.DebugLevel, again.NoAttempt
	} else if f.Interrupted && !panicked {
		level = zap.DebugLevel
	}
	if entry := s.log.Check(level, "the handler failed, and the record will be delivered again"); entry != nil {
		entry.Write(append(errorFields(err), zap.Stringer("partition", tp), zap.Int64("offset", offset),
			zap.Int32("attempt", w.last.Failures+1), zap.Duration("after", delay))...)
	}
	f.RetryAt = time.Now().Add(delay)
	return f
}

// place returns the record that was in the handler, or a batch's first.
func (w *worker) place() (tp seek.TopicPartition, offset int64) {
	for p := range w.job.Partitions {
		return p.Owner.tp, w.last.Offset
	}
	return tp, Unknown
}

func memberOf(records []*Record, except *Record) func(*Record) bool {
	members := make(map[*Record]bool, len(records))
	for _, r := range records {
		members[r] = r != except
	}
	return func(r *Record) bool { return members[r] }
}
