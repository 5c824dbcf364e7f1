package rig

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"
)

// Context ends with the test, or with its patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Until waits for a condition.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Range returns the offsets from from up to, but without, to.
func Range(from, to int64) []int64 {
	var offsets []int64
	for offset := from; offset < to; offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

// Journal is a list that goroutines share.
type Journal[E any] struct {
	mu      sync.Mutex
	entries []E
}

// Add appends an entry.
func (j *Journal[E]) Add(e E) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, e)
}

// Len counts the entries.
func (j *Journal[E]) Len() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.entries)
}

// All returns a copy of the entries.
func (j *Journal[E]) All() []E {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// Wait waits for at least n entries, and returns all.
func (j *Journal[E]) Wait(t testing.TB, n int) []E {
	t.Helper()
	Until(t, "more entries", func() bool { return j.Len() >= n })
	return j.All()
}

// Gate blocks handlers until the test opens it, or ends.
type Gate struct {
	ended <-chan struct{}
	open  chan struct{}
	once  sync.Once
}

// NewGate returns a closed gate.
func NewGate(t testing.TB) *Gate { return &Gate{ended: t.Context().Done(), open: make(chan struct{})} }

// Open lets everyone pass, now and later.
func (g *Gate) Open() { g.once.Do(func() { close(g.open) }) }

// Pass blocks until the gate is open.
func (g *Gate) Pass() {
	select {
	case <-g.open:
	case <-g.ended:
	}
}
