package listener

import "errors"

// Errors to test for with [errors.Is].
var (
	// ErrInvalidConfig heads the list of everything that New refused.
	ErrInvalidConfig = errors.New("invalid listener configuration")
	// ErrRunning is the answer to starting a container that has not stopped.
	ErrRunning = errors.New("the container is already running")
	// ErrTopicMissing is a topic, or an assigned partition, that does not exist.
	ErrTopicMissing = errors.New("missing topic or partition")
	// ErrRetentionGap means that retention removed records before they were read.
	ErrRetentionGap = errors.New("retention removed unread records")
	// ErrDrainTimeout means that a handler, a hook or an ack was still open when
	// a revoke or a stop had to go on. Its records will be delivered again.
	ErrDrainTimeout = errors.New("the drain was cut short")
	// ErrSuperseded means that a seek or a rebalance came before a record's commit.
	ErrSuperseded = errors.New("a seek or a rebalance came first")
)
