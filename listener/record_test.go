package listener_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

// public drops what ties a record to its container.
func public(r listener.Record) listener.Record {
	return listener.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
}

func TestRecordsArriveIntactUnderEveryCodec(t *testing.T) {
	t.Parallel()
	large := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(large[:1<<20])
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t, 1, keepForEver, "max.message.bytes=10000000")
			want := []listener.Record{
				{},
				{Key: []byte{}, Value: []byte{}},
				{Key: []byte{0, 255}},
				{Value: bytes.Repeat([]byte("a\x00"), 900)},
				{Headers: listener.Headers{{Key: "nil"}, {Key: "empty", Value: []byte{}}, {Key: "", Value: []byte{0}}, {Key: "ключ", Value: []byte("x")}}},
				{Key: []byte("k"), Value: large, Headers: listener.Headers{{Key: "a", Value: []byte("1")}, {Key: "a", Value: []byte("2")}}},
				{Value: []byte("after")},
			}
			var out []*kgo.Record
			for i := range want {
				w := &want[i]
				w.Topic, w.Offset, w.Timestamp = r.Topic, int64(i), time.UnixMilli(1_700_000_000_000+int64(i))
				out = append(out, &kgo.Record{Topic: w.Topic, Key: w.Key, Value: w.Value, Timestamp: w.Timestamp})
				for _, h := range w.Headers {
					out[i].Headers = append(out[i].Headers, kgo.RecordHeader(h))
				}
			}
			require.NoError(t, r.Client(t, kgo.ProducerBatchCompression(codec)).ProduceSync(rig.Context(t), out...).FirstErr())

			cfg := r.Config()
			cfg.BufferBytes = 1 << 20 // less than the large record
			for i, got := range rig.Start(t, cfg, nil).WaitCalls(len(want)) {
				require.Equal(t, want[i], public(got), "record %d", i)
			}
		})
	}
}

func TestAppendingToARecordTouchesNoOther(t *testing.T) {
	r := rig.New(t, 1)
	var records []listener.Record
	for i := range 3000 {
		text := fmt.Append(nil, i)
		records = append(records, listener.Record{Topic: r.Topic, Key: text, Value: text, Headers: listener.Headers{{Key: "h", Value: text}}})
	}
	r.Send(t, records...)
	m := rig.Start(t, r.Config(), func(_ context.Context, rec *listener.Record) error {
		rec.Key, rec.Value = append(rec.Key, "!!"...), append(rec.Value, "!!"...)
		_ = append(rec.Headers[0].Value, "!!"...)
		rec.Headers = append(rec.Headers, listener.Header{Key: "mine"})
		rec.Offset = -5
		return nil
	})
	r.WaitCommit(0, 3000)
	for i, got := range m.Calls.All() {
		records[i].Offset, records[i].Timestamp = int64(i), got.Timestamp
		require.Equal(t, records[i], public(got))
	}
}

func TestTheCommitPassesTransactionMarkersAndAbortedRecords(t *testing.T) {
	r := rig.New(t, 1)
	producer := r.Client(t, kgo.TransactionalID(r.Group))
	for _, txn := range []struct {
		value string
		end   kgo.TransactionEndTry
	}{{"kept", kgo.TryCommit}, {"aborted", kgo.TryAbort}, {"also kept", kgo.TryCommit}, {"aborted", kgo.TryAbort}} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(rig.Context(t), &kgo.Record{Topic: r.Topic, Value: []byte(txn.value)}).FirstErr())
		require.NoError(t, producer.EndTransaction(rig.Context(t), txn.end))
	}
	m := rig.Start(t, r.Config(), nil)
	r.WaitCommit(0, 8)
	m.WaitState(0, func(p listener.PartitionState) bool { return p.Lag == 0 })
	require.Equal(t, []int64{0, 4}, m.Offsets(0))
	require.Equal(t, "also kept", string(m.Calls.All()[1].Value))
}

func TestACompactedTopicsGapsHoldNoCommit(t *testing.T) {
	r := rig.NewEmbedded(t, 1, "cleanup.policy=compact")
	for _, key := range []string{"a", "b", "x", "x", "x", "c", "b", "x", "d"} {
		r.Send(t, listener.Record{Topic: r.Topic, Key: []byte(key), Value: []byte("v")})
	}
	r.Fake.Compact()
	cfg := r.Config()
	cfg.AckMode = listener.AckManual
	m := rig.Start(t, cfg, func(_ context.Context, rec *listener.Record) error { rec.Ack(); return nil })
	r.WaitCommit(0, 9)
	require.Equal(t, []int64{0, 5, 6, 7, 8}, m.Offsets(0))
}

func TestHeaderHelpers(t *testing.T) {
	hs := listener.Headers{{Key: "a", Value: []byte("1")}, {Key: "b"}, {Key: "a", Value: []byte("2")}}
	last, _ := hs.Get("a")
	require.Equal(t, "2", string(last))
	_, found := hs.Get("b")
	require.True(t, found)
	_, found = hs.Get("A")
	require.False(t, found)
	require.Equal(t, listener.Headers{{Key: "b"}, {Key: "a", Value: []byte("3")}}, hs.With("a", []byte("3")))
	require.Equal(t, [][]byte{[]byte("1"), []byte("2")}, hs.Values("a"), "With made a copy")
}
