package client

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"time"
)

// assignmentDelay covers the time from a join to its assignment event.
const assignmentDelay = time.Second

// firstAssignment makes up for the event that the client leaves out when, under
// group.protocol=consumer, a new member is given no partitions.
type firstAssignment struct {
	awaited  bool
	joinedAt time.Time
}

func (c *Consumer) announceEmptyAssignment() {
	switch first := &c.first; {
	case !first.awaited:
	case first.joinedAt.IsZero():
		if c.joined() {
			first.joinedAt = time.Now()
		}
	case time.Since(first.joinedAt) >= assignmentDelay:
		first.awaited = false
		c.cfg.Owner.Assigned(nil)
	}
}

// joined reads the member's epoch, which the client keeps to itself. If it is
// not where it used to be, the answer is yes: early is better than never.
func (c *Consumer) joined() bool {
	meta, err := c.kafka.GetConsumerGroupMetadata()
	if err != nil {
		return false
	}
	field := reflect.ValueOf(meta).Elem().FieldByName("serialized")
	if !field.IsValid() || field.Type() != reflect.TypeFor[[]byte]() {
		return true
	}
	epoch, known := bytes.CutPrefix(field.Bytes(), []byte("CGMDv2:"))
	return !known || len(epoch) < 4 || int32(binary.NativeEndian.Uint32(epoch)) > 0
}
