//go:build interop

package interop

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/retry"
)

var buildSpring = sync.OnceValues(func() (classpath string, err error) {
	mvn := exec.Command("mvn", "-B", "-q", "-f", "spring/pom.xml",
		"compile", "dependency:build-classpath", "-Dmdep.outputFile=target/classpath")
	if out, err := mvn.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", mvn, err, out)
	}
	jars, err := os.ReadFile("spring/target/classpath")
	return "spring/target/classes:" + string(jars), err
})

// spring is a JVM that runs the services under spring/.
type spring struct {
	t      *testing.T
	input  io.Writer
	events rig.Journal[url.Values]
	exited chan struct{}
	stop   func() // returns once the services have committed and left their groups
}

// settings are the properties of a service.
type settings map[string]any

func startSpring(t *testing.T) *spring {
	t.Helper()
	classpath, err := buildSpring()
	require.NoError(t, err)
	ctx, kill := context.WithCancel(context.Background())
	t.Cleanup(kill)
	// The flags favour a quick start over speed.
	java := exec.CommandContext(ctx, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath, "interop.Main")
	java.Stderr = t.Output()
	input, err := java.StdinPipe()
	require.NoError(t, err)
	output, err := java.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, java.Start())

	s := &spring{t: t, input: input, exited: make(chan struct{})}
	go func() {
		defer close(s.exited)
		s.collect(output)
		if err := java.Wait(); err != nil {
			t.Errorf("Spring's process: %v", err)
		}
	}()
	s.stop = sync.OnceFunc(func() {
		patience, cancel := context.WithTimeout(ctx, rig.Patience)
		defer cancel()
		context.AfterFunc(patience, kill)
		input.Close()
		<-s.exited
	})
	t.Cleanup(s.stop)
	return s
}

func (s *spring) collect(output io.Reader) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		event, err := url.ParseQuery(lines.Text())
		if err != nil {
			s.t.Errorf("Spring printed %q: %v", lines.Text(), err)
		}
		s.events.Add(event)
	}
	if err := lines.Err(); err != nil {
		s.t.Errorf("read Spring's events: %v", err)
	}
}

// serve starts a listener class on the rig's topic and group. It returns once
// the containers of the topics in consume have their partitions.
func (s *spring) serve(r *rig.Rig, class string, more settings, consume ...string) {
	r.T.Helper()
	all := settings{"listener": class, "brokers": r.Addrs, "topic": r.Topic, "group": r.Group, "consume": strings.Join(consume, ",")}
	maps.Copy(all, more)
	query := url.Values{}
	for key, value := range all {
		query.Set(key, fmt.Sprint(value))
	}
	_, err := fmt.Fprintln(s.input, query.Encode())
	require.NoError(r.T, err)
	s.await(r.T, "started", "topic", query.Get("topic"))
	for _, topic := range consume {
		s.await(r.T, "assigned", "topic", topic)
	}
}

// await waits for an event of a kind whose field has a value, and returns all such events so far.
func (s *spring) await(t *testing.T, kind, field, value string) (found []url.Values) {
	t.Helper()
	rig.Until(t, fmt.Sprintf("Spring's event %q with %s=%s", kind, field, value), func() bool {
		select {
		case <-s.exited:
			t.Fatal("Spring has exited")
		default:
		}
		found = slices.DeleteFunc(s.events.All(), func(e url.Values) bool { return e.Get("event") != kind || e.Get(field) != value })
		return len(found) > 0
	})
	return found
}

// chainSettings gives Spring only the fields that are set, so that the defaults are compared too.
func chainSettings(topics retry.Topics) settings {
	all := settings{
		"attempts": topics.Attempts, "delay": topics.Delay.Milliseconds(),
		"multiplier": topics.Multiplier, "maxDelay": topics.MaxDelay.Milliseconds(),
		"topicPerAttempt": topics.TopicPerAttempt, "indexSuffix": topics.IndexSuffix,
		"retrySuffix": topics.RetrySuffix, "dltSuffix": topics.DeadLetterSuffix,
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return reflect.ValueOf(value).IsZero() })
	return all
}

func number(t *testing.T, event url.Values, field string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(event.Get(field), 10, 64)
	require.NoError(t, err, field)
	return n
}
