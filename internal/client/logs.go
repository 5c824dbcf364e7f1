package client

import (
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Logger returns log or, if that is nil, a logger of warnings and errors to stderr.
func Logger(log *zap.Logger) *zap.Logger {
	if log != nil {
		return log
	}
	format := zap.NewDevelopmentEncoderConfig()
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.Lock(os.Stderr), zap.WarnLevel)).Named("springbok")
}

// ForwardLogs makes a client built from conf write its log lines to log. Call
// stop once that client is closed, or could not be created.
func ForwardLogs(conf kafka.ConfigMap, log *zap.Logger, redact Redactor) (stop func()) {
	lines := make(chan kafka.LogEvent, 64)
	conf["go.logs.channel.enable"] = true
	conf["go.logs.channel"] = lines
	done := make(chan struct{})
	go func() {
		defer close(done)
		for line := range lines {
			log.Log(logLevel(line.Level), redact.Text(line.Message), zap.String("client", line.Name), zap.String("tag", line.Tag))
		}
	}()
	return func() {
		close(lines)
		<-done
	}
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
