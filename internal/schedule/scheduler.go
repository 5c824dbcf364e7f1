package schedule

import (
	"slices"
	"time"

	"github.com/springbok-kafka/springbok/internal/offsets"
)

// Config is a scheduler's fixed limits.
type Config struct {
	// Budget is the bytes of unfinished records at which the slot is full.
	Budget int
	// Overhead is what each record takes of the budget beyond its Size.
	Overhead int
	// PinCost is what a pinned record takes beyond that.
	PinCost int
	// Batches makes a job one call for all its records, from several
	// partitions. Otherwise its records run one by one, and are of one lane.
	Batches bool
	// JobBytes caps a job, except for its first record.
	JobBytes int
	// ManualAck leaves a handled record unfinished until Ack.
	ManualAck bool
}

// Scheduler holds a slot's unfinished records.
type Scheduler[O, T any] struct {
	cfg         Config
	partitions  map[*Partition[O, T]]bool
	ready       queue[*lane[O, T]] // in turn; a listed lane may have ceased to be runnable
	retrying    []*lane[O, T]      // by retryAt
	bytes       int
	finished    uint64
	fullChanges uint64
}

// New returns an empty scheduler.
func New[O, T any](cfg Config) *Scheduler[O, T] {
	return &Scheduler[O, T]{cfg: cfg, partitions: map[*Partition[O, T]]bool{}}
}

// Finished counts the records that have ever finished.
func (s *Scheduler[O, T]) Finished() uint64 { return s.finished }

// Add returns a new partition, held, which needs a Reset to its start.
func (s *Scheduler[O, T]) Add(owner O) *Partition[O, T] {
	p := &Partition[O, T]{Owner: owner, held: true}
	p.lane.partition = p
	s.partitions[p] = true
	return p
}

// Remove forgets a partition. Its job, if any, still needs its Finish.
func (s *Scheduler[O, T]) Remove(p *Partition[O, T]) {
	s.Reset(p, p.Commit())
	delete(s.partitions, p)
}

// Reset throws the partition's records away and goes on from start, in a new
// generation. A running job keeps the lane, and its outcome is ignored.
func (s *Scheduler[O, T]) Reset(p *Partition[O, T], start offsets.Position) {
	s.Cut(p.Job())
	l := &p.lane
	if !l.retryAt.IsZero() {
		s.retrying = slices.DeleteFunc(s.retrying, func(other *lane[O, T]) bool { return other == l })
	}
	l.queue.keep(0)
	l.taken, l.tried, l.retryAt, l.lastErr = 0, 0, time.Time{}, nil
	p.generation++
	p.carryPins(start.Offset)
	p.offsets = offsets.NewTracker(start)
	s.release(p, p.bytes)
}

// Hold sets whether the partition's records are kept from starting. It holds
// for a running job's further records too.
func (s *Scheduler[O, T]) Hold(p *Partition[O, T], held bool) {
	if p.held = held; held {
		s.Cut(p.Job())
	}
	s.list(&p.lane)
}

// Push adds a fetched record, unless it repeats one.
func (s *Scheduler[O, T]) Push(p *Partition[O, T], item Item[T], epoch int32) {
	if !p.offsets.Add(item.Offset, epoch) {
		return
	}
	p.bytes += s.cost(item.Size)
	s.bytes += s.cost(item.Size)
	p.lane.queue.push(item)
	s.list(&p.lane)
}

// SkipTo notes that the partition has no more records below offset.
func (s *Scheduler[O, T]) SkipTo(p *Partition[O, T], offset int64) { p.offsets.SkipTo(offset) }

// Ack finishes a record, unless that has happened or its generation has passed.
func (s *Scheduler[O, T]) Ack(p *Partition[O, T], generation uint64, offset int64, size int32) {
	if generation != p.generation {
		return
	}
	if len(p.pins) > 0 && p.pins[offset] != nil {
		p.pins[offset].acked, p.pins[offset].size = true, size
	} else if p.offsets.Done(offset) {
		s.finished++
		s.release(p, s.cost(size))
	}
}

// Due lets the retries that are due run, and returns when the next one is, or zero.
func (s *Scheduler[O, T]) Due(now time.Time) time.Time {
	for len(s.retrying) > 0 {
		l := s.retrying[0]
		if l.retryAt.After(now) {
			return l.retryAt
		}
		s.retrying[0] = nil
		s.retrying = s.retrying[1:]
		l.retryAt = time.Time{}
		s.list(l)
	}
	return time.Time{}
}

// Ready reports whether Take would find work.
func (s *Scheduler[O, T]) Ready() bool {
	for s.ready.len() > 0 {
		if s.ready.items()[0].runnable() {
			return true
		}
		s.unlist()
	}
	return false
}

// Fills reports whether waiting could not make the next batch any larger.
func (s *Scheduler[O, T]) Fills(limit int) bool {
	count, bytes := 0, 0
	for _, l := range s.ready.items() {
		if !l.runnable() {
			continue
		}
		for _, item := range l.queue.items() {
			count, bytes = count+1, bytes+int(item.Size)
			if item.Offset < l.tried || l.partition.full || count >= limit || bytes >= s.cfg.JobBytes {
				return true
			}
		}
	}
	return s.bytes >= s.cfg.Budget
}

func (s *Scheduler[O, T]) list(l *lane[O, T]) {
	if !l.listed && l.runnable() {
		l.listed = true
		s.ready.push(l)
	}
}

func (s *Scheduler[O, T]) unlist() {
	s.ready.items()[0].listed = false
	s.ready.pop(1)
}

func (s *Scheduler[O, T]) retryLater(l *lane[O, T], at time.Time) {
	l.retryAt = at
	i, _ := slices.BinarySearchFunc(s.retrying, at, func(other *lane[O, T], at time.Time) int { return other.retryAt.Compare(at) })
	s.retrying = slices.Insert(s.retrying, i, l)
}

func (s *Scheduler[O, T]) cost(size int32) int { return int(size) + s.cfg.Overhead }

func (s *Scheduler[O, T]) release(p *Partition[O, T], bytes int) {
	p.bytes -= bytes
	s.bytes -= bytes
	if p.full && p.bytes <= p.resumeAt {
		p.full = false
		s.fullChanges++
	}
}
