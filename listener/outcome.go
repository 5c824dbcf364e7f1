package listener

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Again is the outcome that asks for the record, or the batch, again after d.
// It is Spring's nack. The wait holds the partition, but no worker and no other
// partition. The cause may be nil.
func Again(d time.Duration, cause error) error { return &againError{delay: d, cause: cause} }

type againError struct {
	delay time.Duration
	cause error
}

func (e *againError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("again in %v", e.delay)
	}
	return fmt.Sprintf("again in %v: %v", e.delay, e.cause)
}

func (e *againError) Unwrap() error { return e.cause }

// Fatal is the outcome that stops the container, whose Run then returns an
// error that wraps cause. The record is not committed. Unlike other outcomes it
// counts even if a seek or a rebalance has overtaken the handler.
func Fatal(cause error) error {
	if cause == nil {
		cause = errors.New("no cause given")
	}
	return &fatalError{cause}
}

type fatalError struct{ cause error }

func (e *fatalError) Error() string { return "fatal: " + e.cause.Error() }
func (e *fatalError) Unwrap() error { return e.cause }

// PanicError is a panic in a handler or a hook.
type PanicError struct {
	Value any
	Stack []byte
}

// Error returns the panic's value, without the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// guard runs the user's code, and turns a panic into an error.
func guard(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return fn()
}
