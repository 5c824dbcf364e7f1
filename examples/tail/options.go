package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/springbok-kafka/springbok/examples/internal/demo"
)

// options are tail's own flags.
type options struct {
	topic, group string
	last         *int64
	since        *time.Time
}

func (o *options) define() {
	flag.StringVar(&o.topic, "topic", "", "the `topic` to print; required with -brokers")
	flag.StringVar(&o.group, "group", "", "join this consumer `group`, and commit what is printed")
	flag.Func("last", "start `N` offsets before the end of each partition; 0 prints only new records", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			return errors.New("give a whole number from 0")
		}
		o.last = &n
		return nil
	})
	flag.Func("since", "start at the records of this `duration` ago, such as 10m or 48h", func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return errors.New("give a duration in s, m or h, such as 10m or 48h")
		}
		o.since = new(time.Now().Add(-d))
		return nil
	})
}

func (o options) check(cluster *demo.Cluster) error {
	var mistake string
	switch {
	case o.last != nil && o.since != nil:
		mistake = "-last and -since both say where to start: keep one"
	case cluster.Kafka["group.id"] != nil:
		mistake = "give the group as -group, not as -X group.id"
	case cluster.Embedded && o != options{}:
		mistake = "-topic, -group, -last and -since need -brokers; give no arguments for a demo"
	case !cluster.Embedded && o.topic == "":
		mistake = "-topic is required with -brokers"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", demo.ErrUsage, mistake)
}
