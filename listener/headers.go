package listener

import "slices"

// Header is one header of a record. Value keeps nil and empty apart.
type Header struct {
	Key   string
	Value []byte
}

// Headers are a record's headers, in order. Keys are case-sensitive and may repeat.
type Headers []Header

// Get returns the last value of key, which is the one that Kafka's tools go by.
func (hs Headers) Get(key string) (value []byte, found bool) {
	for _, h := range slices.Backward(hs) {
		if h.Key == key {
			return h.Value, true
		}
	}
	return nil, false
}

// Values returns every value of key, in order.
func (hs Headers) Values(key string) [][]byte {
	var values [][]byte
	for _, h := range hs {
		if h.Key == key {
			values = append(values, h.Value)
		}
	}
	return values
}

// Without returns a copy that lacks key.
func (hs Headers) Without(key string) Headers {
	return slices.DeleteFunc(slices.Clone(hs), func(h Header) bool { return h.Key == key })
}

// With returns a copy in which value is the only value of key.
func (hs Headers) With(key string, value []byte) Headers {
	return append(hs.Without(key), Header{Key: key, Value: value})
}
