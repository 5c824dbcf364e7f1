package client

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/seek"
)

// Fetch is a stretch of one partition. The slices Messages and Headers last
// until the next read; the bytes they point to are never reused.
type Fetch struct {
	seek.TopicPartition
	Messages []Message
	// End, unless negative, is the log's end, reached after Messages.
	End int64
	// Err follows Messages. The client may have skipped what it could not
	// read, so nothing after it counts until the partition is started again.
	Err error
}

// Message is one fetched record.
type Message struct {
	Offset     int64
	Timestamp  int64 // in ms; negative if there is none
	Epoch      int32
	Key, Value []byte
	Headers    []Header
}

// Header is one header of a Message.
type Header struct {
	Key   string
	Value []byte
}

// A record that the user keeps pins the buffer that it shares, so those stay small.
const sharedBuffer = 32 << 10

// collector copies what a reader finds into Fetches.
type collector struct {
	fetches  []Fetch
	messages []Message
	headers  []Header

	open         bool // the last fetch takes more messages
	current      seek.TopicPartition
	firstMessage int // of the open fetch
	firstHeader  int // of the message being built

	free     []byte // the rest of the shared buffer
	expected int    // bytes yet to be copied, as far as is known
}

func (c *collector) reset() {
	clear(c.fetches)
	clear(c.messages)
	clear(c.headers)
	*c = collector{fetches: c.fetches[:0], messages: c.messages[:0], headers: c.headers[:0]}
}

// expect sizes the buffers, so that a lone small record gets a small one.
func (c *collector) expect(size int) { c.expected = size }

func (c *collector) begin(tp seek.TopicPartition) {
	if tp != c.current {
		c.finish()
		c.current = tp
	}
}

// header belongs to the next message.
func (c *collector) header(key, value []byte) { c.keptHeader(c.keep(key), c.keep(value)) }

func (c *collector) keptHeader(key, value []byte) {
	c.headers = append(c.headers, Header{Key: unsafe.String(unsafe.SliceData(key), len(key)), Value: value})
}

// wireHeaders is header for all that a record has, in Kafka's encoding: a count,
// and a key and a value for each. It reports false if they are malformed.
func (c *collector) wireHeaders(wire []byte) bool {
	count, n := binary.Varint(wire)
	if c.expected -= n; count <= 0 {
		return n > 0
	}
	wire = c.keep(wire[n:])
	for range count {
		key, rest, keyOK := cutField(wire)
		value, rest, valueOK := cutField(rest)
		if wire = rest; !keyOK || !valueOK {
			c.headers = c.headers[:c.firstHeader]
			return false
		}
		// The client's parser ends a key there, and records must not differ by the way they came.
		if end := bytes.IndexByte(key, 0); end >= 0 {
			key = key[:end]
		}
		c.keptHeader(key, value)
	}
	return true
}

// cutField takes a length, which is -1 for nil, and that many bytes.
func cutField(wire []byte) (field, rest []byte, ok bool) {
	size, n := binary.Varint(wire)
	switch {
	case n <= 0 || size < -1 || size > int64(len(wire)-n):
		return nil, nil, false
	case size == -1:
		return nil, wire[n:], true
	}
	end := n + int(size)
	return wire[n:end:end], wire[end:], true
}

func (c *collector) message(offset int64, epoch int32, timestamp int64, key, value []byte) {
	c.open = true
	c.messages = append(c.messages, Message{})
	m := &c.messages[len(c.messages)-1]
	m.Offset, m.Epoch, m.Timestamp = offset, epoch, timestamp
	m.Key, m.Value = c.keep(key), c.keep(value)
	if len(c.headers) > c.firstHeader {
		m.Headers = c.headers[c.firstHeader:]
		c.firstHeader = len(c.headers)
	}
}

// interrupt ends the current fetch at the log's end, or at an error.
func (c *collector) interrupt(offset int64, err kafka.Error) {
	c.open = true
	c.finish()
	fetch := &c.fetches[len(c.fetches)-1]
	if err.Code() == kafka.ErrPartitionEOF {
		fetch.End = offset
	} else {
		fetch.Err = err
	}
}

func (c *collector) finish() []Fetch {
	if c.open {
		c.fetches = append(c.fetches, Fetch{TopicPartition: c.current, Messages: c.messages[c.firstMessage:], End: -1})
		c.open, c.firstMessage = false, len(c.messages)
	}
	return c.fetches
}

// keep copies b. The copy has no spare capacity, so an append to it touches no neighbour.
func (c *collector) keep(b []byte) []byte {
	n := len(b)
	switch {
	case b == nil:
		return nil
	case n == 0:
		return []byte{}
	case n > sharedBuffer/4:
		c.expected -= n
		return append([]byte(nil), b...)
	case n > len(c.free):
		c.free = make([]byte, max(n, min(c.expected, sharedBuffer)))
	}
	kept := c.free[:n:n]
	c.free = c.free[n:]
	c.expected -= n
	copy(kept, b)
	return kept
}
