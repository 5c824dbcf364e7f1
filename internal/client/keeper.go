package client

import "bytes"

// A record that the user keeps pins the buffer that it shares, so those stay
// small. From 32 KiB on, Go's allocator takes a slower path.
const sharedBuffer = 32<<10 - 8

// Keeper copies borrowed bytes into a few buffers that are never reused.
type Keeper struct {
	free     []byte
	expected int // so that a lone small record gets a small buffer
}

// NewKeeper returns a keeper for the messages.
func NewKeeper(messages []Message) Keeper {
	var k Keeper
	for i := range messages {
		m := &messages[i]
		k.expected += len(m.Key) + len(m.Value) + len(m.Headers.fields)
	}
	return k
}

// Expected is the bytes that are left to copy.
func (k *Keeper) Expected() int { return k.expected }

// Bytes copies b. The copy has no spare capacity, so an append to it touches no neighbour.
func (k *Keeper) Bytes(b []byte) []byte {
	n := len(b)
	switch {
	case b == nil:
		return nil
	case n == 0:
		return []byte{}
	case n > sharedBuffer/4:
		k.expected -= n
		return bytes.Clone(b)[:n:n]
	case n > len(k.free):
		k.free = make([]byte, max(n, min(k.expected, sharedBuffer)))
	}
	kept := k.free[:n:n]
	k.free = k.free[n:]
	k.expected -= n
	copy(kept, b)
	return kept
}

// Headers copies h.
func (k *Keeper) Headers(h WireHeaders) WireHeaders {
	return WireHeaders{Count: h.Count, fields: k.Bytes(h.fields)}
}
