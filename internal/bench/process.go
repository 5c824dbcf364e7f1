package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

// runChild runs a measured process, as package job describes, and adds its peak memory to what it reports.
func runChild(cmd *exec.Cmd) (job.Metrics, error) {
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	metrics := job.Metrics{}
	if err = json.NewDecoder(stdout).Decode(&metrics); err != nil {
		err = fmt.Errorf("read the result: %w", err)
	} else {
		metrics[job.PeakMemory], err = peakMemory(cmd.Process.Pid)
	}
	return metrics, errors.Join(stdin.Close(), cmd.Wait(), err)
}

// peakMemory asks about a live process, because the figure in wait's rusage includes the parent's own peak.
func peakMemory(pid int) (bytes float64, err error) {
	field, err := procField(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
	if err != nil {
		return 0, err
	}
	var kB float64
	_, err = fmt.Sscanf(field, "%g kB", &kB)
	return kB * 1024, err
}

// procField reads the first "name: value" line of a file under /proc.
func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

// runTool runs a program, and shows its output only if it fails.
func runTool(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
