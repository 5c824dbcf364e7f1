package listener

import "github.com/springbok-kafka/springbok/seek"

// Pause starts no further record until Resume. Running handlers finish, and the
// container stays in its group. A pause lasts through rebalances and restarts.
func (c *Container) Pause() { c.setPaused(true) }

// Resume ends a Pause. Partitions that were paused by name stay paused.
func (c *Container) Resume() { c.setPaused(false) }

// PausePartitions is Pause for the named partitions. One that the container does
// not own is paused when it arrives.
func (c *Container) PausePartitions(tps ...seek.TopicPartition) { c.setPartitionsPaused(tps, true) }

// ResumePartitions ends a PausePartitions.
func (c *Container) ResumePartitions(tps ...seek.TopicPartition) { c.setPartitionsPaused(tps, false) }

func (c *Container) setPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused != paused {
		c.paused = paused
		c.announcePause(paused, nil)
	}
}

func (c *Container) setPartitionsPaused(tps []seek.TopicPartition, paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pausedPartitions == nil {
		c.pausedPartitions = map[seek.TopicPartition]bool{}
	}
	var changed []seek.TopicPartition
	for _, tp := range tps {
		if c.pausedPartitions[tp] != paused {
			c.pausedPartitions[tp] = paused
			changed = append(changed, tp)
		}
	}
	if len(changed) > 0 {
		c.announcePause(paused, changed)
	}
}

func (c *Container) announcePause(paused bool, changed []seek.TopicPartition) {
	if c.run == nil || c.run.state() == StateStopped {
		return
	}
	for _, s := range c.run.slots {
		s.mu.Lock()
		s.paused = c.paused
		affected := changed
		if affected == nil {
			affected = sortedKeys(s.partitions)
		}
		for _, tp := range affected {
			if p := s.partitions[tp]; p != nil {
				p.paused = c.pausedPartitions[tp]
				s.refresh(p)
			}
		}
		s.mu.Unlock()
	}
	kind := EventResumed
	if paused {
		kind = EventPaused
	}
	c.run.events.emit(Event{Kind: kind, Slot: NoSlot, Partitions: changed})
}
