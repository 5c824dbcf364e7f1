//go:build interop

package interop

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/testsupport"
)

func TestChainsHaveSpringsTopicAndGroupNames(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	broker, peer := testsupport.Start(t), startSpring(t)
	for name, topics := range map[string]retry.Topics{
		"defaults":              {},
		"one attempt":           {Attempts: 1},
		"two attempts":          {Attempts: 2, Delay: 700 * ms},
		"two attempts, growing": {Attempts: 2, Delay: 700 * ms, Multiplier: 2, MaxDelay: time.Minute},
		"fixed":                 {Attempts: 4, Delay: 2500 * ms},
		"below the cap":         {Attempts: 4, Delay: 500 * ms, Multiplier: 2, MaxDelay: time.Minute},
		"capped":                {Attempts: 7, Delay: 1000 * ms, Multiplier: 2, MaxDelay: 5000 * ms},
		"capped once":           {Attempts: 4, Delay: 1000 * ms, Multiplier: 3, MaxDelay: 5000 * ms},
		"capped from the start": {Attempts: 4, Delay: 1000 * ms, Multiplier: 2, MaxDelay: 1000 * ms},
		"no cap given":          {Attempts: 6, Delay: 5000 * ms, Multiplier: 3},
		"fractions":             {Attempts: 8, Delay: 333 * ms, Multiplier: 1.7, MaxDelay: time.Minute},
		"own suffixes":          {Attempts: 3, Delay: 100 * ms, Multiplier: 2, MaxDelay: time.Minute, RetrySuffix: ".again", DeadLetterSuffix: ".DLT"},
	} {
		compare := func(strategy, class string, topicPerAttempt, indexSuffix bool) {
			t.Run(name+"/"+strategy, func(t *testing.T) {
				topics.TopicPerAttempt, topics.IndexSuffix = topicPerAttempt, indexSuffix
				r := &rig.Rig{Broker: broker, T: t, Topic: testsupport.UniqueName(t), Group: testsupport.UniqueName(t)}
				peer.serve(r, class, chainSettings(topics))
				groups := map[string]string{}
				for _, container := range peer.await(t, "container", "main", r.Topic) {
					groups[container.Get("topic")] = container.Get("group")
				}
				require.Equal(t, groups, groupsByTopic(r, topics))
			})
		}
		compare("annotation", "AnnotatedChain", false, false)
		if topics.Multiplier > 0 && topics.MaxDelay <= topics.Delay {
			continue // the builder demands a cap above the first delay
		}
		compare("single topic", "BuiltChain", false, false)
		compare("multiple topics", "BuiltChain", true, false)
		compare("single topic by index", "BuiltChain", false, true)
		compare("multiple topics by index", "BuiltChain", true, true)
	}
}

func groupsByTopic(r *rig.Rig, topics retry.Topics) map[string]string {
	topics.DeadLetters = listener.HandlerFunc(decline)
	chain := newChain(r, r.Config(), decline, topics)
	names := append([]string{r.Topic}, chain.Topics()...)
	require.Len(r.T, chain.Containers(), len(names))
	groups := map[string]string{}
	for i, c := range chain.Containers() {
		groups[names[i]] = c.Snapshot().Group
	}
	return groups
}
