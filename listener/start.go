package listener

import "time"

// Start is a place in a partition to start from. It is clamped to the log.
type Start struct {
	kind startKind
	n    int64
	at   time.Time
}

type startKind int

const (
	startUnset startKind = iota
	startOffset
	startLast
	startTime
	startRelative
)

// FromBeginning starts at the oldest record.
func FromBeginning() Start { return FromOffset(0) }

// FromEnd starts with the records sent after the container's Start returns.
func FromEnd() Start { return FromLast(0) }

// FromLast starts n offsets before the end.
func FromLast(n int64) Start { return Start{kind: startLast, n: n} }

// FromTime starts at the first record at or after t, or at the end if there is none.
func FromTime(t time.Time) Start { return Start{kind: startTime, at: t} }

// FromOffset starts at offset.
func FromOffset(offset int64) Start { return Start{kind: startOffset, n: offset} }

// FromRelative, in an [Assignment], starts n offsets after the place where the
// partition would otherwise start, or before it if n is negative.
func FromRelative(n int64) Start { return Start{kind: startRelative, n: n} }

// skips reports a start that can be anywhere but the beginning or the commit.
func (s Start) skips() bool { return s.n != 0 || s.kind == startLast || s.kind == startTime }
