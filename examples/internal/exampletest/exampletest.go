// Package exampletest runs an example as a process of its own, with real flags,
// signals and exit codes. The test binary doubles as the example.
package exampletest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/springbok-kafka/springbok/testsupport"
)

const (
	marker   = "SPRINGBOK_RUN_EXAMPLE"
	patience = time.Minute
)

// Main is the body of an example's TestMain.
func Main(m *testing.M, main func()) {
	if os.Getenv(marker) != "" {
		main()
		return
	}
	m.Run()
}

// Outcome is how an example ended.
type Outcome struct {
	Lines  []string // of stdout
	Stderr string
	Code   int
}

// Process is a running example. It is killed after a minute, or when the test ends.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Run runs the example to its end.
func Run(t *testing.T, args ...string) Outcome {
	t.Helper()
	return Start(t, args...).wait()
}

// Everywhere checks a run with no arguments, and two in a row on the tests' broker.
func Everywhere(t *testing.T, check func(*testing.T, Outcome)) {
	t.Run("with no arguments", func(t *testing.T) {
		t.Parallel()
		check(t, Run(t))
	})
	t.Run("twice on one cluster", func(t *testing.T) {
		t.Parallel()
		broker := testsupport.Start(t)
		for range 2 {
			check(t, Run(t, "-brokers", broker.Addrs, "-X", "client.id=example", "-X", "socket.keepalive.enable=true"))
		}
	})
}

// Start starts the example.
func Start(t *testing.T, args ...string) *Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	p := &Process{cmd: exec.CommandContext(ctx, os.Args[0], args...), exited: make(chan struct{})}
	p.stdout.grown = make(chan struct{}, 1)
	p.cmd.Env = append(os.Environ(), marker+"=1")
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("start the example: %v", err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // the exit code tells
	}()
	t.Cleanup(func() { <-p.exited })
	return p
}

// WaitForLines waits until the example has printed at least n lines.
func (p *Process) WaitForLines(t *testing.T, n int) {
	t.Helper()
	for strings.Count(p.stdout.String(), "\n") < n {
		select {
		case <-p.stdout.grown:
		case <-p.exited:
			t.Fatalf("the example ended while the test waited for line %d: %+v", n, p.wait())
		}
	}
}

// Interrupt does what Ctrl-C does, and waits for the example's end.
func (p *Process) Interrupt(t *testing.T) Outcome {
	t.Helper()
	if err := p.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatalf("interrupt the example: %v: %+v", err, p.wait())
	}
	return p.wait()
}

func (p *Process) wait() Outcome {
	<-p.exited
	outcome := Outcome{Stderr: p.stderr.String(), Code: p.cmd.ProcessState.ExitCode()}
	for line := range strings.Lines(p.stdout.String()) {
		outcome.Lines = append(outcome.Lines, strings.TrimSuffix(line, "\n"))
	}
	return outcome
}

// output is a buffer that can be read while the process writes.
type output struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grown <- struct{}{}:
	default:
	}
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
