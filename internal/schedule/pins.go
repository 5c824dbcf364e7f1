package schedule

// pin keeps a record unfinished, though not in its lane, until something
// outside the handler has ended.
type pin struct {
	count int
	acked bool // it finishes with its last pin
	size  int32
	err   error
}

// Pin keeps a record from finishing until Unpin. It reports false if the record
// has been acked, or its generation has passed.
func (p *Partition[O, T]) Pin(generation uint64, offset int64) bool {
	if !p.Pending(generation, offset) {
		return false
	}
	if p.pins == nil {
		p.pins = map[int64]*pin{}
	}
	if p.pins[offset] == nil {
		p.pins[offset] = &pin{}
	}
	p.pins[offset].count++
	return true
}

// Unpin undoes one Pin.
func (s *Scheduler[O, T]) Unpin(p *Partition[O, T], generation uint64, offset int64) {
	if generation != p.generation {
		return
	}
	pinned := p.pins[offset]
	if pinned.count--; pinned.count > 0 {
		return
	}
	if delete(p.pins, offset); pinned.acked {
		s.Ack(p, generation, offset, pinned.size)
	}
}

// Explain gives a pinned record's Blocker its error.
func (p *Partition[O, T]) Explain(generation uint64, offset int64, err error) {
	if pinned := p.pins[offset]; pinned != nil && generation == p.generation {
		pinned.err = err
	}
}

// Pinned reports whether any record is.
func (p *Partition[O, T]) Pinned() bool { return len(p.pins) > 0 }

// Pending reports a record of the current generation that has not been acked.
func (p *Partition[O, T]) Pending(generation uint64, offset int64) bool {
	pinned := p.pins[offset]
	return generation == p.generation && p.offsets.IsOpen(offset) && (pinned == nil || !pinned.acked)
}
