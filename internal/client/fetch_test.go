package client

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzWireHeaders(f *testing.F) {
	f.Add([]byte{0})
	f.Add([]byte{4, 2, 'k', 1, 0, 0})
	f.Add([]byte{2, 2, 'k', 6, 'v'})
	f.Add([]byte{0xfe, 0xff, 0xff, 0xff, 0x0f, 3})
	f.Fuzz(func(t *testing.T, wire []byte) {
		var c collector
		count, _ := binary.Varint(wire)
		if !c.wireHeaders(wire) {
			count = 0
		}
		require.Len(t, c.headers, int(max(count, 0)), "all of them, or none")
		for _, h := range c.headers {
			require.Equal(t, len(h.Value), cap(h.Value))
		}
	})
}
