// Package demo is what the examples share: the -brokers and -X flags, the
// embedded broker that stands in without them, and throwaway topics.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/testsupport"
)

// ErrUsage marks a mistake on the command line.
var ErrUsage = errors.New("bad arguments (see -h)")

// Cluster is the Kafka that an example runs on.
type Cluster struct {
	// Kafka holds the brokers and the -X settings.
	Kafka kafka.ConfigMap
	// Embedded means that no brokers were given.
	Embedded bool

	topics []string // to delete at the end
}

// Main parses the flags, the example's own too, calls run, and exits if that
// fails. An interrupt ends run's context, and a second one the process.
func Main(run func(context.Context, *Cluster) error) {
	var settings []string
	flag.Func("brokers", "a real cluster, as `host:port`,... (default: an embedded broker)", func(brokers string) error {
		settings = append(settings, "bootstrap.servers="+brokers)
		return nil
	})
	// Checked later, because the flag package would print a mistyped password.
	flag.Func("X", "a librdkafka setting, as `key=value`; repeat it for more", func(setting string) error {
		settings = append(settings, setting)
		return nil
	})
	flag.Parse()

	if err := runWith(settings, run); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		if errors.Is(err, ErrUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func runWith(settings []string, run func(context.Context, *Cluster) error) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("%w: argument %d is neither a flag nor a flag's value", ErrUsage, len(os.Args)-flag.NArg())
	}
	conf, err := parseSettings(settings)
	if err != nil {
		return err
	}
	cluster := &Cluster{Kafka: conf, Embedded: conf["bootstrap.servers"] == nil && conf["metadata.broker.list"] == nil}
	if cluster.Embedded {
		broker, err := testsupport.NewCluster()
		if err != nil {
			return err
		}
		defer broker.Close()
		conf["bootstrap.servers"] = strings.Join(broker.ListenAddrs(), ",")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	err = run(ctx, cluster)
	return errors.Join(err, cluster.deleteTopics())
}

func parseSettings(settings []string) (kafka.ConfigMap, error) {
	conf := kafka.ConfigMap{}
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		switch {
		case !ok || key == "":
			return nil, fmt.Errorf("%w: -X takes key=value, such as -X security.protocol=SSL", ErrUsage)
		case key == "bootstrap.servers" && strings.TrimSpace(value) == "":
			return nil, fmt.Errorf("%w: -brokers is empty: give host:port, or leave it out for the embedded broker", ErrUsage)
		}
		conf[key] = value
	}
	return conf, nil
}
