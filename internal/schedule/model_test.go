package schedule_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/springbok-kafka/springbok/internal/offsets"
	"github.com/springbok-kafka/springbok/internal/schedule"
)

// The model keeps, for each partition, a plain list of its records with a state
// each. Random fetches, worker steps, failures, acks, holds, seeks, cuts and
// back-pressure run against it and the scheduler, and the two must agree.

type record struct {
	partition  *modelPartition
	generation uint64
	offset     int64
	size       int32
	failures   int32
	handled    bool // it needs no further delivery
	done       bool
	pins       int
}

type modelPartition struct {
	real    *schedule.Partition[*modelPartition, *record]
	records []*record
	next    int64
	held    bool
	retryAt time.Time
	worker  *modelWorker
}

func (p *modelPartition) waiting() []*record {
	return slices.DeleteFunc(slices.Clone(p.records), func(r *record) bool { return r.handled })
}

type modelWorker struct {
	job     schedule.Job[*modelPartition, *record]
	busy    bool
	running []*record
}

type model struct {
	cfg        schedule.Config
	rng        *rand.Rand
	real       *schedule.Scheduler[*modelPartition, *record]
	partitions []*modelPartition
	workers    []*modelWorker
	delivered  []*record
	pinned     []*modelPin
	now        time.Time
	seen       map[string]int
}

func check(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

func (r *record) current() bool { return r.generation == r.partition.real.Generation() }

func (m *model) fetch(p *modelPartition) {
	for range 1 + m.rng.IntN(8) {
		r := &record{partition: p, generation: p.real.Generation(), offset: p.next + m.rng.Int64N(3), size: m.rng.Int32N(200)}
		for range 1 + m.rng.IntN(2) { // the second is a repeat
			m.real.Push(p.real, schedule.Item[*record]{Value: r, Offset: r.offset, Size: r.size}, 0)
		}
		p.records, p.next = append(p.records, r), r.offset+1
	}
}

func (m *model) start(w *modelWorker, items ...schedule.Item[*record]) {
	place := map[*modelPartition]int{}
	for _, item := range items {
		r, p := item.Value, item.Value.partition
		waiting := p.waiting()
		check(r.current(), "a record from before a seek started")
		check(place[p] < len(waiting) && waiting[place[p]] == r, "offset %d started out of turn", r.offset)
		check(!p.held && p.retryAt.IsZero(), "offset %d started while it was to wait", r.offset)
		check(item.Failures == r.failures, "offset %d has failed %d times, not %d", r.offset, r.failures, item.Failures)
		check(r.failures == 0 || items[0].Value.partition == p && items[len(items)-1].Value.partition == p, "a retry shares its batch")
		place[p]++
		w.running, m.delivered = append(w.running, r), append(m.delivered, r)
	}
}

func (m *model) take(w *modelWorker) {
	limit := 1 + m.rng.IntN(12)
	if w.busy = m.real.Take(&w.job, limit); !w.busy {
		for _, p := range m.partitions {
			check(p.held || p.worker != nil || !p.retryAt.IsZero() || len(p.waiting()) == 0, "a worker idles beside work")
		}
		return
	}
	bytes := 0
	for _, item := range w.job.Items() {
		bytes += int(item.Size)
	}
	check(len(w.job.Items()) <= limit && (bytes <= m.cfg.JobBytes || len(w.job.Items()) == 1), "the job is too large")
	for p := range w.job.Partitions {
		check(p.Owner.worker == nil, "a partition runs twice at once")
		p.Owner.worker = w
	}
	if m.cfg.Batches {
		m.start(w, w.job.Items()...)
	}
}

func (m *model) step(w *modelWorker, mayFail bool) {
	if !w.busy {
		m.take(w)
		return
	}
	var failure *schedule.Failure[*record]
	if len(w.running) > 0 && mayFail && m.rng.IntN(6) == 0 {
		failure = &schedule.Failure[*record]{
			Err: errors.New("no"), RetryAt: m.now.Add(time.Duration(m.rng.IntN(50))), Interrupted: m.rng.IntN(5) == 0, Early: m.rng.IntN(5) == 0,
		}
		lucky := m.rng.Int64N(6)
		failure.Handled = func(r *record) bool { return m.cfg.Batches && r.offset%3 == lucky }
		m.seen["failure"]++
	}
	for _, r := range w.running {
		switch {
		case failure == nil || failure.Handled(r):
			r.handled, r.done = true, r.done || !m.cfg.ManualAck
		case r.done:
			r.handled = true
		case r.current() && !failure.Interrupted:
			if !failure.Early {
				r.failures++
			}
			r.partition.retryAt = failure.RetryAt
		}
	}
	w.running = nil
	if failure == nil && !m.cfg.Batches {
		if item := w.job.Next(); item != nil {
			m.start(w, *item)
			return
		}
	}
	m.real.Finish(&w.job, failure)
	w.busy = false
	for p := range w.job.Partitions {
		p.Owner.worker = nil
	}
}

func (m *model) ack(r *record) {
	m.real.Ack(r.partition.real, r.generation, r.offset, r.size)
	r.done = true
}

type modelPin struct {
	record *record
	real   *schedule.Pin
	holds  bool
}

func (m *model) pin(r *record) {
	pin := m.real.Pin(r.partition.real, r.generation, r.offset)
	check((pin != nil) == (r.current() && !r.done), "offset %d: the pin is %v", r.offset, pin)
	if pin != nil {
		r.pins++
		m.pinned = append(m.pinned, &modelPin{r, pin, true})
		m.seen["pin"]++
	}
}

func (m *model) unpin(i int) {
	pin := m.pinned[i]
	check(pin.real.Holds() == pin.holds, "the pin of offset %d is wrong about holding", pin.record.offset)
	m.real.Unpin(pin.record.partition.real, pin.real)
	pin.record.pins--
	m.pinned = slices.Delete(m.pinned, i, i+1)
}

func (m *model) pass(d time.Duration) {
	m.now = m.now.Add(d)
	var next time.Time
	for _, p := range m.partitions {
		if !p.retryAt.After(m.now) {
			p.retryAt = time.Time{}
		} else if next.IsZero() || p.retryAt.Before(next) {
			next = p.retryAt
		}
	}
	check(m.real.Due(m.now).Equal(next), "the next retry is not the earliest")
}

func (m *model) seek(p *modelPartition) {
	p.records, p.next, p.retryAt = nil, m.rng.Int64N(100), time.Time{}
	m.real.Reset(p.real, offsets.At(p.next))
	for _, pin := range m.pinned {
		pin.holds = pin.holds && (pin.record.partition != p || pin.record.offset < p.next)
	}
}

func (m *model) admit() {
	m.real.Admit(true)
	for _, p := range m.partitions {
		next := p.real.Next().Offset
		if next == p.next {
			continue
		}
		m.seen["shed"]++
		check(p.real.Full(), "a partition that shed records is still fetched")
		p.next = next
		p.records = slices.DeleteFunc(p.records, func(r *record) bool {
			check(r.offset < next || !slices.Contains(m.delivered, r), "offset %d was shed after it had run", r.offset)
			return r.offset >= next
		})
	}
}

// compare holds the commit at or below the first unfinished record, and exactly there after a cut.
func (m *model) compare(p *modelPartition, cut bool) {
	commit, position, bytes := p.next, p.next, 0
	for _, r := range slices.Backward(p.records) {
		if !r.done || r.pins > 0 {
			commit, bytes = r.offset, bytes+int(r.size)+m.cfg.Overhead+min(r.pins, 1)*m.cfg.PinCost
		}
		if !r.handled && (p.worker == nil || !slices.Contains(p.worker.running, r)) {
			position = r.offset
		}
	}
	for _, pin := range m.pinned {
		if pin.holds && pin.record.partition == p {
			commit = min(commit, pin.record.offset)
		}
	}
	check(p.real.Commit().Offset <= commit, "the commit %d passes unfinished offset %d", p.real.Commit().Offset, commit)
	if cut {
		m.real.Cut(p.real.Job())
		check(p.real.Commit().Offset == commit, "the commit is %d, not %d", p.real.Commit().Offset, commit)
		check(p.real.Position() == position, "the position is %d, not %d", p.real.Position(), position)
		check(p.real.Bytes() == bytes, "it holds %d bytes, not %d", p.real.Bytes(), bytes)
		_, blocked := p.real.Blocker()
		check(blocked || commit == p.next, "nothing is named as holding the commit")
	}
}

func (m *model) randomStep() {
	p := m.partitions[m.rng.IntN(len(m.partitions))]
	switch op := m.rng.IntN(100); {
	case op < 14:
		m.fetch(p)
	case op < 18:
		if running := m.workers[0].running; len(running) > 0 {
			m.pin(running[m.rng.IntN(len(running))])
		}
	case op < 21:
		if len(m.pinned) > 0 {
			m.unpin(m.rng.IntN(len(m.pinned)))
		}
	case op < 70:
		m.step(m.workers[m.rng.IntN(len(m.workers))], true)
	case op < 84:
		if m.cfg.ManualAck && len(m.delivered) > 0 {
			m.ack(m.delivered[max(0, len(m.delivered)-1-m.rng.IntN(10))])
		}
	case op < 92:
		m.pass(time.Duration(m.rng.IntN(30)))
	case op < 96:
		p.held = m.rng.IntN(3) == 0
		m.real.Hold(p.real, p.held)
	case op < 97:
		m.seek(p)
	default:
		m.admit()
	}
	m.compare(p, m.rng.IntN(10) == 0)
}

// finish checks that, left alone, everything gets done.
func (m *model) finish() {
	for _, p := range m.partitions {
		p.held = false
		m.real.Hold(p.real, false)
	}
	m.pass(time.Hour)
	for m.real.Ready() || slices.ContainsFunc(m.workers, func(w *modelWorker) bool { return w.busy }) {
		for _, w := range m.workers {
			m.step(w, false)
		}
	}
	for _, r := range m.delivered {
		m.ack(r)
	}
	for len(m.pinned) > 0 {
		m.unpin(0)
	}
	for _, p := range m.partitions {
		check(len(p.waiting()) == 0 && p.real.Commit().Offset == p.next && !p.real.Full(), "a partition is stuck")
	}
	check(m.real.Bytes() == 0, "%d bytes leaked", m.real.Bytes())
}

func TestSchedulerAgreesWithAModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(800) {
		m := &model{
			cfg:  schedule.Config{Budget: 6000, Overhead: 10, PinCost: 30, JobBytes: 700, Batches: seed%2 == 1, ManualAck: seed%4 >= 2},
			rng:  rand.New(rand.NewPCG(seed, 1)),
			now:  time.Unix(1, 0),
			seen: seen,
		}
		m.real = schedule.New[*modelPartition, *record](m.cfg)
		for range 1 + m.rng.IntN(5) {
			p := &modelPartition{}
			p.real = m.real.Add(p)
			p.real.SetFetching(true)
			m.seek(p)
			m.real.Hold(p.real, false)
			m.partitions = append(m.partitions, p)
		}
		for range 1 + m.rng.IntN(3) {
			m.workers = append(m.workers, &modelWorker{})
		}
		func() {
			defer func() {
				if problem := recover(); problem != nil {
					t.Fatalf("seed %d: %v", seed, problem)
				}
			}()
			for range 800 {
				m.randomStep()
			}
			m.finish()
		}()
	}
	if seen["shed"] < 100 || seen["failure"] < 100 || seen["pin"] < 100 {
		t.Fatalf("the runs hardly reach the hard cases: %v", seen)
	}
}
