package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
)

// ErrProducerClosed is the answer of a producer that takes no more messages.
var ErrProducerClosed = errors.New("the producer is closed")

// ProducerConfig configures a Producer.
type ProducerConfig struct {
	Settings Settings
	Token    TokenSource
	Log      *zap.Logger
}

// Producer is one librdkafka producer. Its methods may be called from anywhere, at any time.
type Producer struct {
	*diagnostics
	kafka   *kafka.Producer
	cfg     ProducerConfig
	counts  partitionCounts
	queue   *sendQueue
	served  chan struct{} // closed when the last event has been served
	warming sync.WaitGroup
	life    context.Context
	end     context.CancelFunc

	// Calls hold it for reading: anything that overlaps the client's Close uses freed memory.
	open sync.RWMutex
	// Held while a message is reported but still counts as queued.
	reporting sync.Mutex
}

// delivery is a message that awaits its report.
type delivery struct {
	ticket ticket
	done   func(kafka.TopicPartition)
}

// NewProducer creates a producer. It does not wait for a broker.
func NewProducer(cfg ProducerConfig) (*Producer, error) {
	said, conf := newDiagnostics(cfg.Settings, cfg.Log)
	p := &Producer{
		diagnostics: said,
		cfg:         cfg,
		served:      make(chan struct{}),
		queue: newSendQueue(
			cfg.Settings.Int("queue.buffering.max.messages", 100_000),
			cfg.Settings.Int("queue.buffering.max.kbytes", 64<<10)<<10),
	}
	// The sendQueue keeps these limits instead.
	conf["queue.buffering.max.messages"] = 0
	conf["queue.buffering.max.kbytes"] = 1<<31 - 1
	// The defaults are two channels of a million slots, and a copy of each message in its report.
	conf["go.events.channel.size"] = 1024
	conf["go.produce.channel.size"] = 0
	conf["go.delivery.report.fields"] = "none"
	p.followLogs(conf)
	var err error
	if p.kafka, err = kafka.NewProducer(&conf); err != nil {
		p.stopLogs()
		return nil, p.redact.error(err)
	}
	p.life, p.end = context.WithCancel(context.Background())
	go p.serve()
	p.warming.Go(p.warmUp)
	return p, nil
}

// warmUp saves the first send half a second. The client asks for its producer
// id after a metadata answer, or else on a 500 ms timer, and the first answer
// ends the bootstrap connection that it would ask on.
func (p *Producer) warmUp() {
	const lookups, timeoutMs = 2, 200
	for range lookups {
		p.whileOpen(func() { _, _ = p.kafka.GetMetadata(nil, false, timeoutMs) })
	}
}

// Produce waits for room and queues a copy of m. Unless it returns an error,
// done is called once, with the report. All reports share one goroutine, so
// done must not block.
func (p *Producer) Produce(ctx context.Context, m *kafka.Message, done func(kafka.TopicPartition)) error {
	ticket, err := p.queue.enter(ctx, MessageSize(m))
	if err != nil {
		return err
	}
	// Close waits for the ticket, so the client is still open.
	m.Opaque = &delivery{ticket, done}
	if err := p.kafka.Produce(m, nil); err != nil {
		defer p.queue.leave(ticket)
		return p.cause(err)
	}
	return nil
}

// MessageSize counts a message's key, value and headers.
func MessageSize(m *kafka.Message) int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// serve is the only reader of events, which keeps reports in order. It never
// blocks: a full channel would hold up every report.
func (p *Producer) serve() {
	defer close(p.served)
	for event := range p.kafka.Events() {
		switch e := event.(type) {
		case *kafka.Message:
			p.report(e)
		case kafka.Error:
			if err := p.note(e); err != nil {
				p.log.Warn("client error", zap.Error(err))
			}
		case kafka.OAuthBearerTokenRefresh:
			go p.refreshToken(p.life, p.cfg.Token, p.kafka, p.whileOpen)
		case *kafka.Stats:
			p.statistics(e)
		}
	}
}

func (p *Producer) report(m *kafka.Message) {
	d, report := m.Opaque.(*delivery), m.TopicPartition
	if report.Error == nil {
		p.succeeded()
	} else {
		report.Error = p.cause(report.Error)
	}
	p.reporting.Lock()
	defer p.reporting.Unlock()
	d.done(report)
	p.queue.leave(d.ticket)
}

// cause swaps the errors that only echo a fatal one for that one. The caller holds a ticket.
func (p *Producer) cause(err error) error {
	if HasCode(err, kafka.ErrFatal, kafka.ErrPurgeQueue) {
		if fatal, ok := errors.AsType[kafka.Error](p.kafka.GetFatalError()); ok {
			return kafka.NewError(fatal.Code(), p.redact.text(fatal.String()), true)
		}
	}
	return err
}

func (p *Producer) whileOpen(call func()) {
	if !p.open.TryRLock() {
		return // only Close takes the lock, and it may hold it for long
	}
	defer p.open.RUnlock()
	if p.life.Err() == nil {
		call()
	}
}

// Flush waits for the reports of the messages that are queued by now. The
// client's own Flush would also wait for later ones, reorder reports and race Close.
func (p *Producer) Flush(ctx context.Context) error {
	const patience = 10 * time.Millisecond
	mark := p.queue.mark()
	defer p.queue.unmark(mark)
	for {
		select {
		case <-mark.passed:
			return nil
		case <-ctx.Done():
			p.reporting.Lock()
			n := p.queue.ahead(mark)
			p.reporting.Unlock()
			if n > 0 {
				return fmt.Errorf("%d message(s) unconfirmed: %w", n, p.Explain(ctx.Err()))
			}
			return nil
		case <-time.After(patience):
			p.whileOpen(func() { skipLinger(p.kafka, patience) })
		}
	}
}

// Refuse makes Produce return ErrProducerClosed, to those that wait for room too.
func (p *Producer) Refuse() { p.queue.close() }

// Close fails the messages that are still queued, awaits their reports, and
// frees the client. Call it once. It has no deadline of its own: the client
// waits for a name lookup that is under way.
func (p *Producer) Close() {
	p.Refuse()
	// The client's Close reports nothing. One purge can miss a message that is between two queues.
	for mark := p.queue.mark(); p.queue.ahead(mark) > 0; {
		_ = p.kafka.Purge(kafka.PurgeQueue | kafka.PurgeInFlight | kafka.PurgeNonBlocking) // fails only for bad flags
		select {
		case <-mark.passed:
		case <-time.After(50 * time.Millisecond):
		}
	}
	p.end()
	p.warming.Wait()
	p.open.Lock()
	p.kafka.Close()
	p.open.Unlock()
	<-p.served
	p.stopLogs()
}
