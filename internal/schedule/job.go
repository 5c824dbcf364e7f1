package schedule

import (
	"slices"
	"sync/atomic"
	"time"
)

const cursorClosed = 1 << 40

// Job is the work that a worker takes at once. The worker keeps one, for reuse.
//
// A worker starts each record with Next and goes on only after a success. So
// the cursor alone tells how far it is, and a record costs one atomic add.
type Job[O, T any] struct {
	items   []Item[T]
	parts   []part[O, T]
	cursor  atomic.Int64
	started int  // set once cut
	cut     bool // no further record starts
	settled int  // records whose success is booked
}

// part is a job's share of one lane: items[from:to].
type part[O, T any] struct {
	lane       *lane[O, T]
	generation uint64
	from, to   int
}

func (p part[O, T]) current() bool { return p.generation == p.lane.partition.generation }

// Next starts the next record, or returns nil if there is none or the job was
// cut. It needs no lock.
func (j *Job[O, T]) Next() *Item[T] {
	if i := j.cursor.Add(1) - 1; i < int64(len(j.items)) {
		return &j.items[i]
	}
	return nil
}

// Items returns all that the job was given. A batch starts as a whole when it is taken.
func (j *Job[O, T]) Items() []Item[T] { return j.items }

// Partitions yields the job's partitions.
func (j *Job[O, T]) Partitions(yield func(*Partition[O, T]) bool) {
	for _, part := range j.parts {
		if !yield(part.lane.partition) {
			return
		}
	}
}

// Only returns the job's partition, or nil if it has several.
func (j *Job[O, T]) Only() *Partition[O, T] {
	if len(j.parts) > 1 {
		return nil
	}
	return j.parts[0].lane.partition
}

// running returns l's first record that is in the handler.
func (j *Job[O, T]) running(l *lane[O, T]) (Blocker, bool) {
	for _, part := range j.parts {
		if i := max(part.from, j.settled); part.lane == l && i < j.started {
			return Blocker{Offset: j.items[i].Offset, Generation: part.generation, Activity: Running, Failures: int(j.items[i].Failures)}, true
		}
	}
	return Blocker{}, false
}

// Take fills job with up to limit records from the lanes whose turn it is.
func (s *Scheduler[O, T]) Take(job *Job[O, T], limit int) bool {
	job.items, job.parts = job.items[:0], job.parts[:0]
	for bytes := 0; len(job.items) < limit && s.Ready(); {
		l := s.ready.items()[0]
		items := l.queue.items()
		// A batch is retried one partition at a time, without newer records, so
		// that a bad record holds only its own partition.
		retry := s.cfg.Batches && items[0].Failures > 0
		n := 0
		for ; n < len(items) && len(job.items)+n < limit; n++ {
			bytes += int(items[n].Size)
			if bytes > s.cfg.JobBytes && len(job.items)+n > 0 || retry && items[n].Failures == 0 {
				break
			}
		}
		if n == 0 || retry && len(job.items) > 0 {
			break
		}
		s.unlist()
		l.job, l.taken = job, n
		job.parts = append(job.parts, part[O, T]{l, l.partition.generation, len(job.items), len(job.items) + n})
		job.items = append(job.items, items[:n]...)
		if !s.cfg.Batches || retry || n < len(items) {
			break
		}
	}
	job.cursor.Store(0)
	job.settled, job.started, job.cut = 0, 0, s.cfg.Batches
	if s.cfg.Batches {
		job.started = len(job.items)
	}
	return len(job.items) > 0
}

// Cut ends a job, which may be nil, with the record that is running: it books
// those before as handled, and gives those after back to the lane.
func (s *Scheduler[O, T]) Cut(job *Job[O, T]) {
	if job == nil || job.cut {
		return
	}
	job.cut = true
	job.started = min(int(job.cursor.Swap(cursorClosed)), len(job.items))
	job.parts[0].lane.taken = job.started
	s.settle(job, job.started-1)
}

// settle books the job's first n records as handled.
func (s *Scheduler[O, T]) settle(job *Job[O, T], n int) {
	for _, part := range job.parts {
		from, to := max(part.from, job.settled), min(part.to, n)
		if from >= to || !part.current() {
			continue
		}
		if !s.cfg.ManualAck {
			for _, item := range job.items[from:to] {
				s.Ack(part.lane.partition, part.generation, item.Offset, item.Size)
			}
		}
		part.lane.queue.pop(to - from)
		part.lane.taken -= to - from
	}
	job.settled = max(job.settled, n)
}

// Failure is how a job's last call ended, if not in success.
type Failure[T any] struct {
	Err     error
	RetryAt time.Time
	// Interrupted means that a stop or a revoke caused it, so it is no attempt.
	Interrupted bool
	// Early means that the time had not come, so it waits but is no attempt.
	Early bool
	// Handled, if set, picks the records that succeeded all the same.
	Handled func(T) bool
	// Blamed, if set, picks the record at fault. Other lanes need not wait.
	Blamed func(T) bool
}

// Finish frees a job's lanes. Without a failure, all that it started is
// handled. With one, the last call's records run again, unless they were acked or handled.
func (s *Scheduler[O, T]) Finish(job *Job[O, T], failure *Failure[T]) {
	s.Cut(job)
	if failure == nil {
		s.settle(job, job.started)
	}
	for _, part := range job.parts {
		l := part.lane
		if l.taken > 0 {
			s.fail(l, failure)
		}
		l.job, l.taken = nil, 0
		s.list(l)
	}
	clear(job.items)
}

func (s *Scheduler[O, T]) fail(l *lane[O, T], failure *Failure[T]) {
	failed := l.queue.items()[:l.taken]
	l.tried = max(l.tried, failed[len(failed)-1].Offset+1)
	waits := failure.Blamed == nil || slices.ContainsFunc(failed, func(item Item[T]) bool { return failure.Blamed(item.Value) })
	p := l.partition
	open := slices.DeleteFunc(failed, func(item Item[T]) bool {
		handled := failure.Handled != nil && failure.Handled(item.Value)
		if handled && !s.cfg.ManualAck {
			s.Ack(p, p.generation, item.Offset, item.Size)
		}
		return handled || !p.Pending(p.generation, item.Offset)
	})
	acked := len(failed) - len(open)
	copy(failed[acked:], open)
	l.queue.pop(acked)
	if failure.Interrupted || len(open) == 0 {
		return
	}
	if !failure.Early {
		for i := range open {
			l.queue.items()[i].Failures++
		}
		l.lastErr = failure.Err
	}
	if waits {
		s.retryLater(l, failure.RetryAt)
	}
}
