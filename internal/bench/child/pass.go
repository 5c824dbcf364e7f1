package child

import (
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

// pass checks and times one reading of a whole topic. Calls of see must not overlap.
type pass struct {
	topic job.Topic
	next  []int64 // by partition
	seen  int
	err   error
	over  bool
	done  chan struct{} // closed at the last record, or at the first wrong one

	first, last usage
}

func newPass(t job.Topic) *pass {
	return &pass{topic: t, next: make([]int64, t.Partitions), done: make(chan struct{})}
}

func (p *pass) see(partition int32, offset int64, value []byte, headers int) {
	switch want := p.next[partition]; {
	case offset != want:
		p.end(fmt.Errorf("partition %d: got offset %d, want %d", partition, offset, want))
		return
	case !p.topic.Holds(offset, value, headers):
		p.end(fmt.Errorf("partition %d: offset %d has the wrong content", partition, offset))
		return
	}
	p.next[partition]++
	p.seen++
	switch p.seen {
	case 1:
		p.first = usageNow()
	case p.topic.Records:
		p.last = usageNow()
		p.end(nil)
	}
}

// end keeps the first error, even one that follows the last record.
func (p *pass) end(err error) {
	if p.err == nil {
		p.err = err
	}
	if !p.over {
		p.over = true
		close(p.done)
	}
}

// result may be called once the client has stopped.
func (p *pass) result() (job.Metrics, error) {
	if p.err != nil {
		return nil, p.err
	}
	if p.seen != p.topic.Records {
		return nil, fmt.Errorf("saw %d records, want %d", p.seen, p.topic.Records)
	}
	timed := float64(p.seen - 1) // the first record starts the clock
	return job.Metrics{
		job.Rate:   timed / p.last.at.Sub(p.first.at).Seconds(),
		job.CPU:    float64(p.last.cpu-p.first.cpu) / timed,
		job.Allocs: float64(p.last.allocs-p.first.allocs) / timed,
	}, nil
}

// usage is what the process has used up to a moment.
type usage struct {
	at     time.Time
	cpu    time.Duration
	allocs uint64
}

func usageNow() usage {
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	var ru syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &ru) // fails only on a bad argument
	return usage{at: time.Now(), cpu: time.Duration(ru.Utime.Nano() + ru.Stime.Nano()), allocs: mem.Mallocs}
}
