// Package seek lets a handler move its container through the log.
//
// A container calls the six hooks of [Aware] and hands over a [Callback] for
// each of its slots. Embed [Base] to implement only some hooks, or use a
// [Tracker] to seek from anywhere without knowing which slot owns a partition.
package seek

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"
)

// ErrNotAssigned is wrapped by a seek that names a partition which is not
// owned. The error names each such partition; the others have moved.
var ErrNotAssigned = errors.New("partition is not assigned")

// TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// String returns Kafka's usual spelling, such as "orders-3".
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// Compare orders by topic and then partition, for [slices.SortFunc].
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}

// Callback moves the partitions of one slot. It works from any goroutine,
// inside a hook or a handler too.
//
// When a seek returns nil, no record fetched before it starts, the outcome of
// a handler still running is ignored, and the new position is committed even
// if no record follows. Targets are clamped to the log.
//
// A partition's position is the lowest offset not yet started: inside a
// handler it is past the handler's own record.
type Callback interface {
	// Seek moves to offset.
	Seek(ctx context.Context, tp TopicPartition, offset int64) error
	// SeekFunc moves to the offset that to derives from the position.
	SeekFunc(ctx context.Context, tp TopicPartition, to func(position int64) int64) error
	// SeekRelative moves to the position + n.
	SeekRelative(ctx context.Context, tp TopicPartition, n int64) error
	// SeekFromStart moves to the log's start + n.
	SeekFromStart(ctx context.Context, tp TopicPartition, n int64) error
	// SeekFromEnd moves to the log's end - n.
	SeekFromEnd(ctx context.Context, tp TopicPartition, n int64) error
	// SeekToBeginning moves to the log's start. With none named, none moves.
	SeekToBeginning(ctx context.Context, tps ...TopicPartition) error
	// SeekToEnd moves to the log's end. With none named, none moves.
	SeekToEnd(ctx context.Context, tps ...TopicPartition) error
	// SeekToTimestamp moves to the first record at or after t, or to the end
	// if there is none. With none named, none moves.
	SeekToTimestamp(ctx context.Context, t time.Time, tps ...TopicPartition) error
	// Partitions returns what the slot owns, sorted.
	Partitions() []TopicPartition
	// GroupID returns the container's group, or "" if it has none.
	GroupID() string
}
