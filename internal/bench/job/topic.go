package job

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// Keys is the number of distinct keys in a topic.
const Keys = 10_000

// Topic is a filled topic. Record i is in partition i % Partitions, and its value starts with its offset.
type Topic struct {
	Name       string
	Partitions int
	Records    int // a multiple of Partitions
	ValueBytes int
	Headers    int
}

// Small is the workload of 100-byte records in 8 partitions.
func Small(records int) Topic { return newTopic("small", 8, records, 100, 0) }

// Wide is the workload of 500-byte records with 3 headers in 8 partitions.
func Wide(records int) Topic { return newTopic("wide", 8, records, 500, 3) }

// One is Small in a single partition.
func One(records int) Topic { return newTopic("one", 1, records, 100, 0) }

func newTopic(workload string, partitions, records, valueBytes, headers int) Topic {
	records = max(2, records/partitions) * partitions
	return Topic{
		Name:       fmt.Sprintf("bench-%s-%d", workload, records),
		Partitions: partitions,
		Records:    records,
		ValueBytes: valueBytes,
		Headers:    headers,
	}
}

// End is the end offset of each partition.
func (t Topic) End() int64 { return int64(t.Records / t.Partitions) }

// Record returns the content of record i.
func (t Topic) Record(i int) (partition int32, key, value []byte) {
	value = make([]byte, 0, t.ValueBytes+8)
	value = binary.BigEndian.AppendUint64(value, uint64(i/t.Partitions))
	for filler := rand.NewPCG(uint64(i), 0); len(value) < t.ValueBytes; {
		value = binary.BigEndian.AppendUint64(value, filler.Uint64())
	}
	return int32(i % t.Partitions), fmt.Appendf(nil, "key-%04d", i%Keys), value[:t.ValueBytes]
}

// Holds reports whether a value and a header count are those of the record at offset.
func (t *Topic) Holds(offset int64, value []byte, headers int) bool {
	return len(value) == t.ValueBytes && headers == t.Headers && binary.BigEndian.Uint64(value) == uint64(offset)
}
