package schedule

import (
	"cmp"
	"slices"
)

// Pin keeps a record unfinished, though not in its lane, until something
// outside the handler has ended.
type Pin struct {
	// Err is what its Blocker shows.
	Err error

	offset  int64
	count   int
	acked   bool // the record finishes with its last Unpin
	size    int32
	carried bool // from an earlier generation
	dropped bool
}

// Holds reports whether the pin still keeps the commit back.
func (pin *Pin) Holds() bool { return pin.count > 0 && !pin.dropped }

// Pin pins a record until Unpin. It returns nil if the record has been acked, or
// its generation has passed.
func (s *Scheduler[O, T]) Pin(p *Partition[O, T], generation uint64, offset int64) *Pin {
	if !p.Pending(generation, offset) {
		return nil
	}
	if p.pins == nil {
		p.pins = map[int64]*Pin{}
	}
	pin := p.pins[offset]
	if pin == nil {
		pin = &Pin{offset: offset}
		p.pins[offset] = pin
		p.bytes += s.cfg.PinCost
		s.bytes += s.cfg.PinCost
	}
	pin.count++
	return pin
}

// Unpin undoes one Pin.
func (s *Scheduler[O, T]) Unpin(p *Partition[O, T], pin *Pin) {
	switch pin.count--; {
	case pin.count > 0, pin.dropped:
	case pin.carried:
		for len(p.carried) > 0 && !p.carried[0].Holds() {
			p.carried = p.carried[1:]
		}
	default:
		delete(p.pins, pin.offset)
		s.release(p, s.cfg.PinCost)
		if pin.acked {
			s.Ack(p, p.generation, pin.offset, pin.size)
		}
	}
}

// carryPins keeps the pins below a new start, whose records will not be
// delivered again: a seek must not commit past a send that may yet fail.
func (p *Partition[O, T]) carryPins(start int64) {
	for _, pin := range p.pins {
		p.carried = append(p.carried, pin)
	}
	p.pins = nil
	p.carried = slices.DeleteFunc(p.carried, func(pin *Pin) bool {
		pin.carried, pin.dropped = true, pin.offset >= start
		return !pin.Holds()
	})
	slices.SortFunc(p.carried, func(a, b *Pin) int { return cmp.Compare(a.offset, b.offset) })
}

// Pinned reports whether any record is.
func (p *Partition[O, T]) Pinned() bool { return len(p.pins)+len(p.carried) > 0 }

// Pending reports a record of the current generation that has not been acked.
func (p *Partition[O, T]) Pending(generation uint64, offset int64) bool {
	pin := p.pins[offset]
	return generation == p.generation && p.offsets.IsOpen(offset) && (pin == nil || !pin.acked)
}
