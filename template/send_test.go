package template_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/template"
	"github.com/springbok-kafka/springbok/testsupport"
)

func TestMessagesArriveIntact(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, nil)
	messages := []template.Message{
		{},
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte("k\x00")},
		{Value: []byte("\x00\xff"), Headers: listener.Headers{
			{Key: "nil"}, {Key: "empty", Value: []byte{}}, {Key: "", Value: []byte{0}},
			{Key: "twice", Value: []byte("1")}, {Key: "twice", Value: []byte("2")},
		}},
	}
	var results []template.Result
	for _, m := range messages {
		m.Topic = topic
		results = append(results, send(t, tmpl, m))
	}
	for i, r := range broker.Read(t, topic, len(messages)) {
		assert.Equal(t, messages[i].Key, r.Key)
		assert.Equal(t, messages[i].Value, r.Value)
		assert.Equal(t, messages[i].Headers, r.Headers)
		assert.Equal(t, template.Result{Topic: topic, Offset: int64(i), Timestamp: r.Timestamp}, results[i])
		assert.WithinDuration(t, time.Now(), r.Timestamp, time.Minute)
	}
}

func TestChosenPartitionAndTime(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 3), connect(t, broker.Addrs, nil)
	at := time.Now().Add(-time.Hour)
	for partition := range int32(3) {
		result := send(t, tmpl, template.Message{Topic: topic, Key: []byte("carol"), Partition: &partition, Timestamp: at})
		assert.Equal(t, template.Result{Topic: topic, Partition: partition, Timestamp: time.UnixMilli(at.UnixMilli())}, result)
	}
	for i, r := range broker.Read(t, topic, 3) {
		assert.EqualValues(t, i, r.Partition)
		assert.Equal(t, at.UnixMilli(), r.Timestamp.UnixMilli())
	}
}

func TestKeysGoWhereJavaSendsThem(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 12), connect(t, broker.Addrs, nil)
	// Utils.toPositive(Utils.murmur2(key)) % 12, from kafka-clients 4.4.0.
	for key, want := range map[string]int32{
		"": 9, "a": 4, "ab": 2, "abc": 3, "abcd": 8, "alice": 9, "bob": 6, "dave": 10, "order-12345": 1, "käse€": 6,
	} {
		assert.Equal(t, want, send(t, tmpl, template.Message{Topic: topic, Key: []byte(key)}).Partition, "key %q", key)
	}
}

func TestNilKeysAreSpread(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 3), connect(t, broker.Addrs, nil)
	for used, ctx := map[int32]bool{}, within(t, patience); len(used) < 3; {
		result, err := tmpl.Send(ctx, template.Message{Topic: topic})
		require.NoError(t, err, "used only %v", used)
		used[result.Partition] = true
	}
}

func TestConcurrentSendsThroughASmallQueue(t *testing.T) {
	t.Parallel()
	const senders, each = 20, 50
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, kafka.ConfigMap{"queue.buffering.max.messages": 3})
	var wg sync.WaitGroup
	var confirmed sync.Map
	for sender := range senders {
		wg.Go(func() {
			for i := range each {
				value := fmt.Sprint(sender, "/", i)
				result, err := tmpl.Send(within(t, patience), template.Message{Topic: topic, Value: []byte(value)})
				assert.NoError(t, err)
				confirmed.Store(result.Offset, value)
			}
		})
	}
	wg.Wait()
	for _, r := range broker.Read(t, topic, senders*each) {
		value, _ := confirmed.Load(r.Offset)
		require.Equal(t, value, string(r.Value), "each Send gets its own offset")
	}
}

func TestFullQueueWaits(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"queue.buffering.max.messages", "queue.buffering.max.kbytes"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			broker := testsupport.StartEmbedded(t)
			topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, kafka.ConfigMap{limit: 1})
			_, release := holdProduce(t, broker)
			abandon(t, tmpl, template.Message{Topic: topic, Key: make([]byte, 2000)}) // larger than the whole queue

			_, err := tmpl.Send(within(t, brief), template.Message{Topic: topic})
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.ErrorContains(t, err, "lack of room")
			assert.NotErrorIs(t, err, template.ErrUnconfirmed)

			waiting := sendInBackground(tmpl, template.Message{Topic: topic, Value: []byte("waited")})
			release()
			require.NoError(t, receive(t, waiting))
			assert.Equal(t, "waited", string(broker.Read(t, topic, 2)[1].Value))
		})
	}
}

func TestRefusedMessagesAreNotSent(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 1), connect(t, broker.Addrs, nil)
	for want, m := range map[string]template.Message{
		"name is empty":           {},
		"is not one topic's name": {Topic: topic + "\x00x"},
		"Partition is -1":         {Topic: topic, Partition: new(int32(-1))},
		"Headers[1] has a NUL":    {Topic: topic, Headers: listener.Headers{{Key: "a"}, {Key: "a\x00b"}}},
		"Timestamp is 1970":       {Topic: topic, Timestamp: time.Unix(0, 0)},
		"Timestamp is 3000":       {Topic: topic, Timestamp: time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		_, err := tmpl.Send(within(t, patience), m)
		assert.ErrorIs(t, err, template.ErrInvalidMessage)
		assert.ErrorContains(t, err, want)
	}
	_, err := tmpl.Send(within(t, 0), template.Message{Topic: topic})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.NotErrorIs(t, err, template.ErrUnconfirmed)

	assert.Zero(t, send(t, tmpl, template.Message{Topic: topic}).Offset)
}

func TestLargeMessages(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	roomy, tight := broker.Topic(t, 1, "max.message.bytes=6000000"), broker.Topic(t, 1, "max.message.bytes=2000")
	tmpl := connect(t, broker.Addrs, nil)
	large := template.Message{Topic: roomy, Value: make([]byte, 5<<20)}

	_, err := tmpl.Send(within(t, patience), large)
	require.ErrorIs(t, err, template.ErrTooLarge)
	assert.ErrorContains(t, err, `5242880 bytes and their framing exceed Kafka["message.max.bytes"], which is 1000000`)

	_, err = tmpl.Send(within(t, patience), template.Message{Topic: tight, Value: make([]byte, 3000)})
	require.ErrorIs(t, err, template.ErrTooLarge)
	assert.ErrorContains(t, err, "raise the topic's max.message.bytes")
	assert.NotErrorIs(t, err, template.ErrUnconfirmed)
	assert.Zero(t, send(t, tmpl, template.Message{Topic: tight}).Offset, "the template still works")

	send(t, connect(t, broker.Addrs, kafka.ConfigMap{"message.max.bytes": 6_000_000}), large)
	assert.Len(t, broker.Read(t, roomy, 1)[0].Value, 5<<20)
}

func TestMissingTopicFailsPromptlyUntilItIsCreated(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := testsupport.UniqueName(t), connect(t, broker.Addrs, kafka.ConfigMap{"allow.auto.create.topics": false})
	for range 2 {
		_, err := tmpl.Send(within(t, 10*time.Second), template.Message{Topic: topic})
		require.ErrorIs(t, err, template.ErrTopicMissing)
		assert.ErrorContains(t, err, topic)
		assert.NotErrorIs(t, err, template.ErrUnconfirmed)
	}

	broker.CreateTopic(t, topic, 1)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := tmpl.Send(within(t, patience), template.Message{Topic: topic})
		assert.NoError(c, err)
	}, patience, brief)
}

func TestMissingPartition(t *testing.T) {
	t.Parallel()
	broker := testsupport.Start(t)
	topic, tmpl := broker.Topic(t, 2), connect(t, broker.Addrs, nil)
	for range 2 { // before and after the client knows the topic
		_, err := tmpl.Send(within(t, patience), template.Message{Topic: topic, Partition: new(int32(2))})
		require.ErrorIs(t, err, template.ErrTopicMissing)
		assert.ErrorContains(t, err, "no partition 2")
	}
}

func TestBrokerMayCreateTheTopic(t *testing.T) {
	t.Parallel()
	broker := testsupport.StartEmbedded(t, kfake.AllowAutoTopicCreation())
	assert.Equal(t, "new", send(t, connect(t, broker.Addrs, nil), template.Message{Topic: "new"}).Topic)
}
