package listener

import (
	"sync"

	"github.com/springbok-kafka/springbok/seek"
)

// claims keeps a partition from running twice at once in one container. A
// handler that outlives its assignment keeps the claim until it returns, across
// slots and restarts.
type claims struct {
	mu      sync.Mutex // taken last
	holders map[seek.TopicPartition]*partition
}

func (c *claims) take(p *partition) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders[p.tp] != nil {
		return false
	}
	if c.holders == nil {
		c.holders = map[seek.TopicPartition]*partition{}
	}
	c.holders[p.tp] = p
	return true
}

func (c *claims) drop(p *partition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders[p.tp] == p {
		delete(c.holders, p.tp)
	}
}
