package client

import (
	"context"
	"slices"
	"sync"
)

// sendQueue accounts for the messages that await their report, and makes
// senders wait for room. librdkafka's own limits cannot be waited on: they
// ignore keys and headers, and free a message's room only after its report.
type sendQueue struct {
	maxCount int // 0: no limit
	maxBytes int

	// Senders line up for the turn, so small messages cannot starve a large one.
	turn   chan struct{}
	freed  chan struct{} // wakes the sender whose turn it is
	closed chan struct{}

	mu           sync.Mutex
	closing      bool
	count, bytes int
	issued       uint64
	marks        []*mark
}

// ticket is one message's room.
type ticket struct {
	number uint64
	size   int
}

// mark is a place in the queue. It is passed when all tickets up to it have left.
type mark struct {
	number uint64
	ahead  int
	passed chan struct{}
}

func newSendQueue(maxCount, maxBytes int) *sendQueue {
	return &sendQueue{
		maxCount: maxCount, maxBytes: maxBytes,
		turn: make(chan struct{}, 1), freed: make(chan struct{}, 1), closed: make(chan struct{}),
	}
}

func (q *sendQueue) enter(ctx context.Context, size int) (ticket, error) {
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return ticket{}, ctx.Err()
	}
	for {
		if t, ok := q.take(size); ok {
			return t, nil
		}
		select {
		case <-q.freed:
		case <-q.closed:
			return ticket{}, ErrProducerClosed
		case <-ctx.Done():
			return ticket{}, ctx.Err()
		}
	}
}

func (q *sendQueue) take(size int) (ticket, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// A message larger than the whole queue goes alone.
	full := q.count > 0 && (q.count == q.maxCount || q.bytes+size > q.maxBytes)
	if full || q.closing {
		return ticket{}, false
	}
	q.count++
	q.bytes += size
	q.issued++
	return ticket{q.issued, size}, true
}

func (q *sendQueue) leave(t ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.count--
	q.bytes -= t.size
	for _, m := range q.marks {
		if t.number <= m.number {
			if m.ahead--; m.ahead == 0 {
				close(m.passed)
			}
		}
	}
	select {
	case q.freed <- struct{}{}:
	default:
	}
}

func (q *sendQueue) mark() *mark {
	q.mu.Lock()
	defer q.mu.Unlock()
	m := &mark{number: q.issued, ahead: q.count, passed: make(chan struct{})}
	if m.ahead == 0 {
		close(m.passed)
	}
	q.marks = append(q.marks, m)
	return m
}

func (q *sendQueue) ahead(m *mark) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return m.ahead
}

func (q *sendQueue) unmark(m *mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.marks = slices.DeleteFunc(q.marks, func(other *mark) bool { return other == m })
}

func (q *sendQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closing {
		q.closing = true
		close(q.closed)
	}
}
