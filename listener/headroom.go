package listener

const (
	maxHeadroom = 8 << 20
	// headroomRate is the bytes in a tick from which garbage collection matters.
	headroomRate  = 2 << 20
	headroomTicks = 20
)

// headroom is a share of the byte budget that a container holds, unused, while
// records flow fast. Go collects garbage whenever the heap has doubled, and a
// handler that keeps up leaves hardly any heap: in a small process that makes
// hundreds of collections a second, and costs a quarter of the throughput.
type headroom struct {
	reserve   []byte
	ticksLeft int
}

// observe takes the bytes that were fetched since the last tick.
func (h *headroom) observe(fetched, size int) {
	if fetched >= headroomRate {
		h.ticksLeft = headroomTicks
	}
	if h.ticksLeft = max(h.ticksLeft-1, 0); h.ticksLeft == 0 {
		h.reserve = nil
	} else if h.reserve == nil {
		h.reserve = make([]byte, size)
	}
}
