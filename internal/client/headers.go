package client

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// WireHeaders are a record's headers in Kafka's encoding.
type WireHeaders struct {
	Count  int
	fields []byte // a key and a value for each: a varint length, -1 for nil, and the bytes
}

// BadHeaders is the error of a record whose headers are malformed.
func BadHeaders() kafka.Error {
	return kafka.NewError(kafka.ErrBadMsg, "the record's headers cannot be read", false)
}

// wireHeaders takes a count and the fields, and reports false if they cannot agree.
func wireHeaders(wire []byte) (WireHeaders, bool) {
	count, n := binary.Varint(wire)
	if count <= 0 || count > int64(len(wire)/2) {
		return WireHeaders{}, n > 0 && count <= 0
	}
	return WireHeaders{Count: int(count), fields: wire[n:]}, true
}

// add is for headers that the client has parsed already.
func (h *WireHeaders) add(key, value []byte) {
	h.Count++
	for _, field := range [][]byte{key, value} {
		size := int64(len(field))
		if field == nil {
			size = -1
		}
		h.fields = append(binary.AppendVarint(h.fields, size), field...)
	}
}

// Next takes the first header, or reports that it is malformed. Both parts share h's memory.
func (h *WireHeaders) Next() (key string, value []byte, ok bool) {
	name, nameOK := h.field()
	value, ok = h.field()
	// The client's parser ends a key there, and records must not differ by the way they came.
	if end := bytes.IndexByte(name, 0); end >= 0 {
		name = name[:end]
	}
	return unsafe.String(unsafe.SliceData(name), len(name)), value, ok && nameOK
}

func (h *WireHeaders) field() (field []byte, ok bool) {
	size, n := binary.Varint(h.fields)
	if n <= 0 || size < -1 || size > int64(len(h.fields)-n) {
		return nil, false
	}
	if h.fields = h.fields[n:]; size >= 0 {
		field, h.fields = h.fields[:size:size], h.fields[size:]
	}
	return field, true
}
