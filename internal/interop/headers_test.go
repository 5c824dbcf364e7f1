//go:build interop

package interop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/seek"
	"github.com/springbok-kafka/springbok/testsupport"
)

// In these tests Spring fails some records, and then Springbok fails the very same ones as the same group.

func TestOurDeadLettersEqualSprings(t *testing.T) {
	t.Parallel()
	for _, clock := range []string{"CreateTime", "LogAppendTime"} {
		t.Run(clock, func(t *testing.T) {
			r := newRig(t, "message.timestamp.type="+clock)
			records := sendSamples(r)
			compareDeadLetters(r, records)

			// Those dead letters fail in their turn, which adds a second origin.
			r.Topic += "-dlt"
			compareDeadLetters(r, 2*records)
		})
	}
}

func compareDeadLetters(r *rig.Rig, records int) {
	letters := r.Topic + "-dlt"
	r.CreateTopic(r.T, letters, partitions)
	peer := startSpring(r.T)
	// Our dead letters always say their attempts, which Spring's do only with this option.
	peer.serve(r, "DeadLettering", settings{"attempts": attemptsInPlace, "deliveryAttemptHeader": true}, r.Topic)
	springs := r.Read(r.T, letters, records)
	peer.stop()

	c := newDeadLettering(r, replaying(r))
	testsupport.Run(r.T, c)
	compareWithTheRest(r, letters, springs)
	assert.NoError(r.T, c.Stop(rig.Context(r.T)))
}

func TestOurRetriesEqualSprings(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int32{"same partitions": partitions, "fewer partitions": partitions - 1} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			records := sendSamples(r)
			spec := retry.Topics{Attempts: 4, Delay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: 100 * time.Millisecond}
			chain := newChain(r, replaying(r), decline, spec)
			topics, visits := chain.Topics(), []int{1, 2, 1}
			for _, topic := range topics {
				r.CreateTopic(t, topic, size)
			}

			peer := startSpring(t)
			peer.serve(r, "AnnotatedChain", chainSettings(spec), r.Topic, topics[0], topics[1])
			var springs [][]*listener.Record
			for i, topic := range topics {
				springs = append(springs, r.Read(t, topic, records*visits[i]))
			}
			peer.stop()

			for _, c := range chain.Containers() {
				testsupport.Run(t, c)
			}
			for i, topic := range topics {
				compareWithTheRest(r, topic, springs[i])
			}
		})
	}
}

// sendSamples writes records of every shape, each with an id, and counts them.
func sendSamples(r *rig.Rig) int {
	samples := []listener.Record{
		{Partition: paymentPartition, Key: []byte("account-1"), Value: []byte("payment"), Headers: listener.Headers{
			{Key: "trace", Value: []byte("a")}, {Key: "empty", Value: []byte{}}, {Key: "nil"}, {Key: "trace", Value: []byte{0xff, 0}},
		}},
		{Partition: paymentPartition, Key: []byte("account-4")},
		{Partition: 1, Value: []byte("no key")},
		{Partition: 0, Key: []byte{}, Value: []byte{}},
	}
	for i := range samples {
		s := &samples[i]
		s.Topic, s.Timestamp, s.Headers = r.Topic, time.Now().Add(-time.Minute), s.Headers.With("id", fmt.Append(nil, i))
	}
	r.Send(r.T, samples...)
	return len(samples)
}

// rewind reads one topic again, whatever the group has committed.
type rewind struct {
	seek.Base
	topic string
}

func (w *rewind) OnPartitionsAssigned(ctx context.Context, positions map[seek.TopicPartition]int64, cb seek.Callback) error {
	assigned := slices.Collect(maps.Keys(positions))
	return cb.SeekToBeginning(ctx, slices.DeleteFunc(assigned, func(tp seek.TopicPartition) bool { return tp.Topic != w.topic })...)
}

func replaying(r *rig.Rig) listener.Config {
	cfg := r.Config()
	cfg.Seek = []seek.Aware{&rewind{topic: r.Topic}}
	return cfg
}

// compareWithTheRest waits for Springbok to write as many records to the topic as Spring has.
func compareWithTheRest(r *rig.Rig, topic string, springs []*listener.Record) {
	r.T.Helper()
	ours := slices.DeleteFunc(r.Read(r.T, topic, 2*len(springs)), func(a *listener.Record) bool {
		return slices.ContainsFunc(springs, func(b *listener.Record) bool { return a.Partition == b.Partition && a.Offset == b.Offset })
	})
	assert.Equal(r.T, render(springs), render(ours), topic)
}

// render shows every byte that does not depend on the language or the clock.
func render(records []*listener.Record) string {
	id := func(r *listener.Record) string {
		value, _ := r.Headers.Get("id")
		return string(value)
	}
	show := func(b []byte) string {
		if b == nil {
			return "nil"
		}
		return fmt.Sprintf("%q", b)
	}
	var text strings.Builder
	for _, r := range slices.SortedStableFunc(slices.Values(records), func(a, b *listener.Record) int { return cmp.Compare(id(a), id(b)) }) {
		fmt.Fprintf(&text, "partition %d, key %s, value %s\n", r.Partition, show(r.Key), show(r.Value))
		for _, h := range r.Headers {
			value := show(h.Value)
			switch {
			case strings.Contains(h.Key, "exception-") && len(h.Value) > 0:
				value = "some text"
			case h.Key == headerDue:
				value = fmt.Sprintf("a time of %d bytes", len(h.Value))
			}
			fmt.Fprintf(&text, "  %s: %s\n", h.Key, value)
		}
	}
	return text.String()
}
