package listener

// Local lets a wrapper keep a value with a record from one delivery to the next,
// such as a count of failures. The value goes when the record does, so it is
// never left behind by a seek or a rebalance. Use it only while the record is
// being handled. The zero value is ready; it must not be copied after first use.
type Local[T any] struct {
	_ byte // so that two have different addresses
}

// local is one link in a record's list of values.
type local struct {
	owner, value any
	next         *local
}

// Peek returns the record's value, or nil if it has none.
func (l *Local[T]) Peek(r *Record) *T {
	for at := r.locals; at != nil; at = at.next {
		if at.owner == l {
			return at.value.(*T)
		}
	}
	return nil
}

// Of returns the record's value, which starts as T's zero value.
func (l *Local[T]) Of(r *Record) *T {
	value := l.Peek(r)
	if value == nil {
		value = new(T)
		r.locals = &local{owner: l, value: value, next: r.locals}
	}
	return value
}
