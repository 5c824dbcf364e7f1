package child

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/springbok-kafka/springbok/internal/bench/job"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/seek"
)

const (
	idleSlots  = 4
	idleSettle = time.Second
	idleWindow = 4 * time.Second
)

// springbokIdle reads the topic, waits until the slots share it evenly, and measures the process's CPU.
func springbokIdle(j job.Job) (job.Metrics, error) {
	var mu sync.Mutex
	p := newPass(j.Topic)
	handle := func(ctx context.Context, r *listener.Record) error {
		mu.Lock()
		defer mu.Unlock()
		return p.handle(ctx, r)
	}

	var slots slotWatch
	var from, to usage
	cfg := listener.Config{Concurrency: idleSlots, Seek: []seek.Aware{&slots}}
	err := runContainer(j, cfg, handle, func(ctx context.Context) error {
		if err := p.wait(ctx); err != nil {
			return err
		}
		for !slots.allOwn(j.Topic.Partitions / idleSlots) {
			if _, err := receive(ctx, time.After(20*time.Millisecond)); err != nil {
				return err
			}
		}
		time.Sleep(idleSettle)
		from = usageNow()
		time.Sleep(idleWindow)
		to = usageNow()
		return ctx.Err() // a container that has stopped is cheap, but not idle
	})
	if err != nil {
		return nil, err
	}
	if _, err := p.result(); err != nil {
		return nil, err
	}
	return job.Metrics{job.CoreShare: float64(to.cpu-from.cpu) / float64(to.at.Sub(from.at))}, nil
}

// slotWatch collects each slot's callback, which knows the slot's partitions.
type slotWatch struct {
	seek.Base
	mu        sync.Mutex
	callbacks []seek.Callback
}

func (w *slotWatch) RegisterSeekCallback(cb seek.Callback) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.callbacks = append(w.callbacks, cb)
}

func (w *slotWatch) allOwn(partitions int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.callbacks) == idleSlots &&
		!slices.ContainsFunc(w.callbacks, func(cb seek.Callback) bool { return len(cb.Partitions()) != partitions })
}
