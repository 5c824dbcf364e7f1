package adapter

import (
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
)

// Retrying tries a failing record again in place, and then recovers it, as the policy says.
func Retrying(h listener.Handler, policy retry.Policy) listener.Handler { return policy.Wrap(h) }

// RetryingBatch is [Retrying] for batches. [retry.Policy.WrapBatch] says how it finds the bad records.
func RetryingBatch(h listener.BatchHandler, policy retry.Policy) listener.BatchHandler {
	return policy.WrapBatch(h)
}
