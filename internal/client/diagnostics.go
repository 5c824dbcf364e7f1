package client

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// The client repeats a lasting failure only every 30 s.
const recent = time.Minute

// Logger returns log or, if that is nil, a logger of warnings and errors to stderr.
func Logger(log *zap.Logger) *zap.Logger {
	if log != nil {
		return log
	}
	format := zap.NewDevelopmentEncoderConfig()
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.Lock(os.Stderr), zap.WarnLevel)).Named("springbok")
}

// diagnostics is what a client has to say, without its secrets: its log lines,
// and the likely reason why its calls wait.
type diagnostics struct {
	redact redactor
	log    *zap.Logger
	latest atomic.Pointer[problem]
	lines  chan kafka.LogEvent
	logged chan struct{}
}

type problem struct {
	err error
	at  time.Time
}

// newDiagnostics returns the configuration to create the client from. Call
// stopLogs once that client is closed, or could not be created.
func newDiagnostics(s Settings, log *zap.Logger) (*diagnostics, kafka.ConfigMap) {
	d := &diagnostics{redact: redactor{settings: s}, log: log, lines: make(chan kafka.LogEvent, 64), logged: make(chan struct{})}
	conf := kafka.ConfigMap{"go.logs.channel.enable": true, "go.logs.channel": d.lines}
	for key, value := range s {
		conf[key] = value
	}
	go func() {
		defer close(d.logged)
		for line := range d.lines {
			log.Log(logLevel(line.Level), d.redact.text(line.Message), zap.String("client", line.Name), zap.String("tag", line.Tag))
		}
	}()
	return d, conf
}

func (d *diagnostics) stopLogs() {
	close(d.lines)
	<-d.logged
}

func logLevel(syslog int) zapcore.Level {
	switch {
	case syslog <= 3:
		return zap.ErrorLevel
	case syslog == 4:
		return zap.WarnLevel
	case syslog <= 6:
		return zap.InfoLevel
	}
	return zap.DebugLevel
}

func (d *diagnostics) statistics(stats *kafka.Stats) {
	d.log.Debug("client statistics", zap.Stringer("json", stats))
}

// note keeps an error event and returns it fit for reporting, or nil if it is
// only the consequence of a recent problem.
func (d *diagnostics) note(e kafka.Error) error {
	err := d.redact.error(e)
	if e.Code() == kafka.ErrAllBrokersDown {
		if last := d.latest.Load(); last != nil && time.Since(last.at) < recent {
			return nil
		}
		// The client raises no error of its own for a broker that hangs up.
		err = fmt.Errorf("%w. Disconnected without a reason: check bootstrap.servers (%s) and security.protocol", err, d.redact.settings["bootstrap.servers"])
	}
	d.latest.Store(&problem{err, time.Now()})
	return err
}

// succeeded forgets an old problem. A recent one may be another broker's, and still hold.
func (d *diagnostics) succeeded() {
	if last := d.latest.Load(); last != nil && time.Since(last.at) >= recent {
		d.latest.Store(nil)
	}
}

// Explain adds the client's last problem to an error that says only that time ran out.
func (d *diagnostics) Explain(err error) error {
	if last := d.latest.Load(); last != nil {
		return fmt.Errorf("%w (last problem: %w)", err, last.err)
	}
	return fmt.Errorf("%w (the client reports no problem: a broker is slow or silent, or asks for retries)", err)
}
