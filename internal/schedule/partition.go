// Package schedule decides which records a slot's workers run next, and how
// much the slot may buffer. It has no goroutine, client or clock, and no lock:
// the caller holds one around every call but Job.Next.
package schedule

import (
	"time"

	"github.com/springbok-kafka/springbok/internal/offsets"
)

// Item is a record in a lane.
type Item[T any] struct {
	Value    T
	Offset   int64
	Size     int32
	Failures int32
}

// Partition is one assigned partition. O is whatever the caller keeps beside it.
type Partition[O, T any] struct {
	Owner O

	generation uint64
	offsets    offsets.Tracker
	lane       lane[O, T]
	pins       map[int64]*Pin
	carried    []*Pin // by offset; the first still holds
	bytes      int    // of unfinished records
	held       bool   // nothing may start
	full       bool   // nothing should be fetched until bytes is down to resumeAt
	resumeAt   int
	fetching   bool
}

// lane is a sequence of records that run in order, on one worker at a time.
type lane[O, T any] struct {
	partition *Partition[O, T]
	queue     queue[Item[T]]
	job       *Job[O, T] // running; it may be of an older generation
	taken     int        // items at the queue's front that are the job's
	tried     int64      // queued items below this offset have been in a handler
	listed    bool       // in the ready list
	retryAt   time.Time  // zero unless the front item waits for a retry
	lastErr   error      // of the front item
}

func (l *lane[O, T]) runnable() bool {
	return l.queue.len() > 0 && l.job == nil && l.retryAt.IsZero() && !l.partition.held
}

// Generation rises whenever the partition's records are thrown away.
func (p *Partition[O, T]) Generation() uint64 { return p.generation }

// Commit is how far the partition may be committed.
func (p *Partition[O, T]) Commit() offsets.Position {
	if len(p.carried) > 0 {
		return offsets.At(p.carried[0].offset)
	}
	return p.offsets.Commit()
}

// Next is where fetching goes on.
func (p *Partition[O, T]) Next() offsets.Position { return p.offsets.Next() }

// Position is the lowest offset not yet started. Scheduler.Cut makes it exact.
func (p *Partition[O, T]) Position() int64 {
	if waiting := p.lane.queue.items()[p.lane.taken:]; len(waiting) > 0 {
		return waiting[0].Offset
	}
	return p.offsets.Next().Offset
}

// Unfinished counts the records fetched and not yet done.
func (p *Partition[O, T]) Unfinished() int { return p.offsets.Unfinished() }

// Queued counts the records that wait for a worker or a retry.
func (p *Partition[O, T]) Queued() int { return p.lane.queue.len() - p.lane.taken }

// InFlight counts the records that are in a handler, await their ack, or are pinned.
func (p *Partition[O, T]) InFlight() int {
	n := p.Unfinished() + len(p.carried)
	for _, item := range p.lane.queue.items()[p.lane.taken:] {
		if item.Offset >= p.lane.tried {
			break
		}
		if !p.offsets.IsOpen(item.Offset) || p.pins[item.Offset] != nil {
			n++ // acked or pinned while it waits for its retry
		}
	}
	return n - p.Queued()
}

// Retrying reports that a record waits for its next attempt.
func (p *Partition[O, T]) Retrying() bool { return !p.lane.retryAt.IsZero() }

// Bytes is the size of the unfinished records.
func (p *Partition[O, T]) Bytes() int { return p.bytes }

// Full reports that the partition holds too much, and should not be fetched.
func (p *Partition[O, T]) Full() bool { return p.full }

// Job returns what runs on the partition, of whatever generation, or nil.
func (p *Partition[O, T]) Job() *Job[O, T] { return p.lane.job }

// SetFetching notes whether records would arrive if the slot had room.
func (p *Partition[O, T]) SetFetching(fetching bool) { p.fetching = fetching }

// Activity is what a record is waiting for.
type Activity int

// The activities of an unfinished record.
const (
	Queued Activity = iota
	Running
	Retrying
	Unacked
	Pinned
	// Early waits like a retry, but has not failed.
	Early
)

// Blocker is the record that keeps a partition from moving on.
type Blocker struct {
	Offset     int64
	Generation uint64
	Activity   Activity
	Failures   int
	Err        error
}

// Blocker returns the record at the commit point or, while the lane is kept by a
// handler whose record is acked or from before a seek, that one. Scheduler.Cut makes it exact.
func (p *Partition[O, T]) Blocker() (Blocker, bool) {
	if len(p.carried) > 0 {
		return Blocker{Offset: p.carried[0].offset, Activity: Pinned, Err: p.carried[0].Err}, true
	}
	l := &p.lane
	if l.job != nil && (l.taken == 0 || p.Unfinished() == 0 || p.Commit().Offset > l.queue.items()[0].Offset) {
		if b, ok := l.job.running(l); ok {
			return b, true
		}
	}
	if p.Unfinished() == 0 {
		return Blocker{}, false
	}
	b := Blocker{Offset: p.Commit().Offset, Generation: p.generation, Activity: Unacked}
	if l.queue.len() == 0 || l.queue.items()[0].Offset > b.Offset {
		if pinned := p.pins[b.Offset]; pinned != nil {
			b.Activity, b.Err = Pinned, pinned.Err
		}
		return b, true
	}
	if b.Failures = int(l.queue.items()[0].Failures); b.Failures > 0 {
		b.Err = l.lastErr
	}
	switch {
	case l.taken > 0:
		b.Activity = Running
	case !l.retryAt.IsZero() && b.Failures == 0:
		b.Activity = Early
	case !l.retryAt.IsZero():
		b.Activity = Retrying
	default:
		b.Activity = Queued
	}
	return b, true
}
