package client

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzWireHeaders(f *testing.F) {
	f.Add([]byte{0})
	f.Add([]byte{4, 2, 'k', 1, 0, 0})
	f.Add([]byte{2, 2, 'k', 6, 'v'})
	f.Add([]byte{0xfe, 0xff, 0xff, 0xff, 0x0f, 3})
	f.Fuzz(func(t *testing.T, wire []byte) {
		headers, ok := wireHeaders(wire)
		if count, _ := binary.Varint(wire); ok {
			require.EqualValues(t, max(count, 0), headers.Count)
		}
		var again WireHeaders
		var want []string
		for range headers.Count {
			key, value, ok := headers.Next()
			if !ok {
				return
			}
			require.Equal(t, len(value), cap(value))
			again.add([]byte(key), value)
			want = append(want, fmt.Sprintf("%q %#v", key, value))
		}
		for _, header := range want {
			key, value, ok := again.Next()
			require.True(t, ok)
			require.Equal(t, header, fmt.Sprintf("%q %#v", key, value))
		}
	})
}
