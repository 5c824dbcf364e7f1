package listener

import (
	"errors"
	"slices"
	"time"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/seek"
)

const (
	// recordOverhead is what a Record and its place in a queue take of the budget.
	recordOverhead = 200
	headerOverhead = 40
	// recordsPerSlab bounds the records that one kept record pins.
	recordsPerSlab = 127

	restartDelay = 5 * time.Millisecond
	refetchDelay = time.Second
)

// fetching is what serve knew when it last steered the client.
type fetching struct {
	stale        bool // some partition's flow is not as wanted
	full         bool
	fullChanges  uint64
	refusedSince time.Time // zero unless some partition has yet to start
}

// outdated reports whether some partition should be started or halted.
func (f *fetching) outdated(sched *scheduler) bool {
	return f.stale || f.fullChanges != sched.FullChanges()
}

// due reports whether serve should steer again.
func (f *fetching) due(sched *scheduler) bool { return f.outdated(sched) || f.full && sched.Roomy() }

// steer makes the client fetch just the partitions that may be fetched, each
// from its Next. It reports whether there is room for records, and whether some
// partition has yet to start.
func (s *slot) steer() (room, retry bool) {
	s.mu.Lock()
	arrivals := s.arrivals
	s.arrivals = nil
	room = s.sched.Admit(s.workers.idle > 0 && !s.sched.Ready())
	s.fetching.full = !room
	var halt []seek.TopicPartition
	var start positions
	if s.fetching.outdated(s.sched) {
		halt, start = s.planFlow()
	}
	s.mu.Unlock()

	for _, tps := range arrivals {
		s.check("assign partitions", s.client.Assign(tps))
	}
	s.check("pause partitions", s.client.Halt(halt))
	if len(start) > 0 {
		for _, tp := range s.client.Start(start) {
			delete(start, tp)
		}
	}
	if len(start) == 0 {
		s.fetching.refusedSince = time.Time{}
		return room, false
	}
	s.startLater(start)
	return room, true
}

func (s *slot) startLater(start positions) {
	if f := &s.fetching; f.refusedSince.IsZero() {
		f.refusedSince = time.Now()
	} else if time.Since(f.refusedSince) > repeatAfter {
		s.run.events.trouble(s.index, s.client.Explain(errors.New("the client has yet to start fetching")), sortedKeys(start)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp := range start {
		p := s.partitions[tp]
		p.source = &source{partition: p} // of no generation, so it is tried again
		s.fetching.stale = true
	}
}

func (s *slot) planFlow() (halt []seek.TopicPartition, start positions) {
	s.fetching.stale, s.fetching.fullChanges = false, s.sched.FullChanges()
	start = positions{}
	for tp, p := range s.partitions {
		switch {
		case p.mayFetch() && !p.flowing():
			start[tp] = p.Next()
			p.source = &source{partition: p, generation: p.Generation()}
		case !p.mayFetch() && p.source != nil:
			halt = append(halt, tp)
			p.source, p.caughtUp = nil, false
		}
		p.SetFetching(p.source != nil)
	}
	return halt, start
}

// Fetched implements client.Owner. It hands records to the scheduler.
func (s *slot) Fetched(fetches []client.Fetch) {
	var unwanted, outOfRange []seek.TopicPartition
	for i := range fetches {
		f := &fetches[i]
		p := s.partitions[f.TopicPartition]
		switch {
		case p == nil:
			if f.Err != nil {
				s.trouble(f.Err)
			}
			continue
		case client.IsOutOfRange(f.Err):
			outOfRange = append(outOfRange, p.tp)
		}
		if p.source == nil {
			// The client drops a pause that races its own.
			unwanted = append(unwanted, p.tp)
		} else {
			s.acceptFetch(p, f)
		}
	}
	s.check("pause partitions", s.client.Halt(unwanted))
	if len(outOfRange) > 0 {
		s.revive(outOfRange)
	}
}

func (s *slot) acceptFetch(p *partition, f *client.Fetch) {
	keep := client.NewKeeper(f.Messages)
	s.run.fetched.Add(int64(keep.Expected() + len(f.Messages)*recordOverhead))
	slabs := make([][]Record, 0, 16)
	for messages := range slices.Chunk(f.Messages, recordsPerSlab) {
		slab := p.source.records(messages, &keep)
		if slabs = append(slabs, slab); len(slab) < len(messages) {
			f.Messages, f.End, f.Err = f.Messages[:(len(slabs)-1)*recordsPerSlab+len(slab)], -1, client.BadHeaders()
			break
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !p.flowing() || p.fetchFailed {
		return
	}
	for i := range f.Messages {
		r := &slabs[i/recordsPerSlab][i%recordsPerSlab]
		s.sched.Push(p.Partition, item{Value: r, Offset: r.offset, Size: r.size()}, f.Messages[i].Epoch)
	}
	p.worked = p.worked || len(f.Messages) > 0
	if p.caughtUp = f.End >= 0; p.caughtUp {
		p.end = f.End
		if f.End > p.Next().Offset {
			s.sched.SkipTo(p.Partition, f.End)
			s.skipped()
		}
	}
	if f.Err != nil {
		s.fetchFailed(p, f.Err)
		s.refresh(p)
	}
	s.progressed()
}

// records builds one slab, which keeps allocations far below one a record. It
// ends before a record whose headers are malformed.
func (from *source) records(messages []client.Message, keep *client.Keeper) []Record {
	headerCount := 0
	for i := range messages {
		headerCount += messages[i].Headers.Count
	}
	tp := from.partition.tp
	records, headers := make([]Record, len(messages)), make(Headers, headerCount)
	for i := range messages {
		m, r := &messages[i], &records[i]
		size := len(m.Key) + len(m.Value)
		if n := m.Headers.Count; n > 0 {
			r.Headers, headers = headers[:n:n], headers[n:]
			kept := keep.Headers(m.Headers)
			for j := range r.Headers {
				h := &r.Headers[j]
				var ok bool
				if h.Key, h.Value, ok = kept.Next(); !ok {
					return records[:i]
				}
				size += len(h.Key) + len(h.Value) + headerOverhead
			}
		}
		if m.Timestamp >= 0 {
			r.Timestamp = time.UnixMilli(m.Timestamp)
		}
		r.Topic, r.Partition, r.Offset, r.Key, r.Value = tp.Topic, tp.Partition, m.Offset, keep.Bytes(m.Key), keep.Bytes(m.Value)
		r.Attempt, r.source, r.offset, r.packed = 1, from, m.Offset, uint32(size)
		if m.LogAppendTime {
			r.packed |= logAppendTime
		}
	}
	return records
}
