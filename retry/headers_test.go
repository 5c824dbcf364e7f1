package retry

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/listener"
)

func FuzzShortestInt(f *testing.F) {
	for _, n := range []int64{0, 127, 128, -1, -128, -129, 1_700_000_000_000, math.MaxInt64, math.MinInt64} {
		f.Add(n)
	}
	f.Fuzz(func(t *testing.T, n int64) {
		encoded := encodeShortest(n)
		back, ok := decodeInt(encoded)
		require.True(t, ok)
		require.Equal(t, n, back)
		require.Len(t, encoded, big.NewInt(max(n, ^n)).BitLen()/8+1, "as Java's BigInteger has it")
	})
}

// The input is headers: a byte that picks the key, a length, and the value.
func FuzzHeaders(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{0, 1, 't', 1, 4, 0, 0, 0, 1, 2, 8, 0, 0, 0, 0, 0, 0, 0, 9})
	f.Add([]byte{5, 0, 10, 1, 0x7f, 11, 8, 0x7f, 255, 255, 255, 255, 255, 255, 255, 13, 0, 13, 1, 'g'})
	var keys []string
	for _, prefix := range []string{deadLetterPrefix, retryPrefix} {
		keys = append(keys, prefix+headerTopic, prefix+headerPartition, prefix+headerOffset, prefix+headerTimestamp, prefix+headerType)
	}
	keys = append(keys, headerAttempts, headerDue, headerFirstTimestamp, headerGroup, headerDeliveryAttempt)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := &listener.Record{Topic: "t"}
		for len(data) >= 2 {
			size := min(int(data[1]%12), len(data)-2)
			r.Headers = append(r.Headers, listener.Header{Key: keys[int(data[0])%len(keys)], Value: data[2 : 2+size]})
			data = data[2+size:]
		}
		if failure, err := ReadFailure(r); err == nil {
			require.NotEmpty(t, failure.Origins)
			require.GreaterOrEqual(t, failure.Attempts, 0)
		}
		require.InDelta(t, math.MaxInt16/2+1, hopNumber(r.Headers), math.MaxInt16/2)
		if due, ok := lastTime(r.Headers, headerDue); ok {
			require.GreaterOrEqual(t, due.Year(), 1969)
		}
		topics := extend(r.Headers, originOf(r, deadLetterPrefix), maxRepeats).Values(deadLetterPrefix + headerTopic)
		require.LessOrEqual(t, len(topics), maxRepeats)
		require.Equal(t, "t", string(topics[len(topics)-1]))
	})
}
