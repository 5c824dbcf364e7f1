package client

import (
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/seek"
)

// Fetch is a stretch of one partition. It is on loan during Owner.Fetched, the
// bytes that its messages point to included: a Keeper makes copies.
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
	Offset        int64
	Timestamp     int64 // in ms; negative if there is none
	Epoch         int32
	LogAppendTime bool
	Key, Value    []byte
	Headers       WireHeaders
}

// collector groups what a reader finds into Fetches.
type collector struct {
	fetches  []Fetch
	messages []Message
	current  seek.TopicPartition
	first    int // the first message that is in no fetch yet
}

func (c *collector) begin(tp seek.TopicPartition) {
	if tp != c.current && c.first < len(c.messages) {
		c.close()
	}
	c.current = tp
}

// message returns the next message, for the caller to fill in whole.
func (c *collector) message() *Message {
	c.messages = append(c.messages, Message{})
	return &c.messages[len(c.messages)-1]
}

// interrupt ends the current fetch at the log's end, or at an error.
func (c *collector) interrupt(offset int64, err kafka.Error) {
	if fetch := c.close(); err.Code() == kafka.ErrPartitionEOF {
		fetch.End = offset
	} else {
		fetch.Err = err
	}
}

func (c *collector) close() *Fetch {
	c.fetches = append(c.fetches, Fetch{TopicPartition: c.current, Messages: c.messages[c.first:], End: -1})
	c.first = len(c.messages)
	return &c.fetches[len(c.fetches)-1]
}

// lend shows the owner what was collected, and forgets it.
func (c *collector) lend(owner Owner) {
	if c.first < len(c.messages) {
		c.close()
	}
	if len(c.fetches) > 0 {
		owner.Fetched(c.fetches)
	}
	clear(c.fetches)
	clear(c.messages) // the garbage collector must not see a pointer to memory that C has freed
	c.fetches, c.messages, c.first = c.fetches[:0], c.messages[:0], 0
}
