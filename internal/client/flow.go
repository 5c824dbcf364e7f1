package client

import (
	"maps"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/internal/offsets"
	"github.com/springbok-kafka/springbok/seek"
)

// partition is the client's side of an assigned partition.
type partition struct {
	started bool // its fetcher has taken a seek
	flowing bool // not paused
}

// Assign adds partitions, halted, and tells the owner.
func (c *Consumer) Assign(tps []seek.TopicPartition) error {
	if err := c.assign(tps); err != nil {
		return err
	}
	c.cfg.Owner.Assigned(tps)
	return nil
}

// assign pauses first, so the placeholder offset is never fetched. Finding the
// real one takes round trips and hooks, which must not hold up the polling.
func (c *Consumer) assign(tps []seek.TopicPartition) error {
	for _, tp := range tps {
		c.partitions[tp] = &partition{}
		// Pause ignores a partition that the client has not heard of; this call introduces it.
		_, _, _ = c.kafka.GetWatermarkOffsets(tp.Topic, tp.Partition)
	}
	c.reader.attach(tps)
	list := listOf(tps, 0)
	paused := c.kafka.Pause(list)
	if err := c.assignList(list); err != nil {
		return err
	}
	// The end of an earlier assignment may have cleared the forwarding in between.
	c.reader.attach(tps)
	return paused
}

func (c *Consumer) eager() bool { return c.kafka.GetRebalanceProtocol() == "EAGER" }

func (c *Consumer) assignList(list []kafka.TopicPartition) error {
	if c.eager() {
		return c.kafka.Assign(list)
	}
	return c.kafka.IncrementalAssign(list)
}

func (c *Consumer) unassign(tps []seek.TopicPartition) error {
	if c.eager() {
		clear(c.partitions)
		return c.kafka.Unassign()
	}
	// The client refuses the whole list if it has dropped one of them already.
	tps = slices.DeleteFunc(slices.Clone(tps), func(tp seek.TopicPartition) bool { return c.partitions[tp] == nil })
	for _, tp := range tps {
		delete(c.partitions, tp)
	}
	return c.kafka.IncrementalUnassign(listOf(tps, 0))
}

// Revive mends partitions that ran out of range, and refuse seeks ever after,
// by assigning them anew. It returns those that are now halted, which under an
// eager protocol is all of them.
func (c *Consumer) Revive(tps []seek.TopicPartition) ([]seek.TopicPartition, error) {
	if c.eager() {
		tps = slices.Collect(maps.Keys(c.partitions))
	}
	if err := c.unassign(tps); err != nil {
		return nil, err
	}
	return tps, c.assign(tps)
}

// Start fetches each partition from its position, and returns those that
// started. The rest should be tried again shortly: a fetcher takes no seek
// until the client has set it up, which an open commit delays.
func (c *Consumer) Start(from map[seek.TopicPartition]offsets.Position) []seek.TopicPartition {
	started := c.seek(from)
	halted := map[seek.TopicPartition]offsets.Position{}
	for _, tp := range started {
		state := c.partitions[tp]
		if !state.flowing {
			halted[tp] = from[tp]
		}
		state.started, state.flowing = true, true
	}
	if len(halted) > 0 && !c.throttled {
		c.resume(slices.Collect(maps.Keys(halted)))
		c.wakeFetchers(halted)
	}
	return started
}

// wakeFetchers spares resumed partitions a second's idling. A seek wakes the
// broker's thread, unless it is to offset 0; then any request to that broker does.
func (c *Consumer) wakeFetchers(resumed map[seek.TopicPartition]offsets.Position) {
	var atZero []seek.TopicPartition
	for _, tp := range c.seek(resumed) {
		if resumed[tp].Offset == 0 {
			atZero = append(atZero, tp)
		}
	}
	if len(atZero) > 0 {
		go func() { _, _ = c.Starts(c.life, atZero) }()
	}
}

func (c *Consumer) seek(to map[seek.TopicPartition]offsets.Position) (moved []seek.TopicPartition) {
	// An error for the whole call moves nothing, which the result says too.
	results, _ := c.kafka.SeekPartitions(positionList(to))
	for _, result := range results {
		if result.Error == nil {
			moved = append(moved, partitionOf(result))
		}
	}
	return moved
}

// resume asks twice: the client silently drops a request that races its own
// pause for a rebalance, and ignores one for a partition that is running.
func (c *Consumer) resume(tps []seek.TopicPartition) {
	for range 2 {
		_ = c.kafka.Resume(listOf(tps, 0)) // fails only once closed
	}
}

// Halt stops fetching the partitions and discards what was fetched ahead.
func (c *Consumer) Halt(tps []seek.TopicPartition) error {
	if len(tps) == 0 {
		return nil
	}
	for _, tp := range tps {
		c.partitions[tp].flowing = false
	}
	return c.kafka.Pause(listOf(tps, 0))
}

// throttle pauses or resumes all that flows, unseen by the owner.
func (c *Consumer) throttle(on bool) {
	if on == c.throttled {
		return
	}
	if c.throttled = on; on {
		_ = c.kafka.Pause(listOf(c.flowing(), 0)) // fails only once closed
	} else {
		c.resume(c.flowing())
	}
}

// refusesSeeks tells a partition that ran out of range from one that did not,
// and leaves the latter at the log's end.
func (c *Consumer) refusesSeeks(tp seek.TopicPartition) bool {
	return len(c.seek(map[seek.TopicPartition]offsets.Position{tp: offsets.At(int64(kafka.OffsetEnd))})) == 0
}

func (c *Consumer) flowing() (tps []seek.TopicPartition) {
	for tp, state := range c.partitions {
		if state.flowing {
			tps = append(tps, tp)
		}
	}
	return tps
}
