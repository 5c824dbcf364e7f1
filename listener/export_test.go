package listener

// UsePoll makes a container that has not started read through the client's Poll.
func UsePoll(c *Container) { c.cfg.usePoll = true }
