//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"

	"github.com/cenkalti/backoff/v4"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/springbok-kafka/springbok/adapter"
	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
	"github.com/springbok-kafka/springbok/retry"
	"github.com/springbok-kafka/springbok/template"
)

// attemptsInPlace is what both sides make before a dead letter that has no retry topics.
const attemptsInPlace = 3

var errDeclined = fmt.Errorf("declined by Springbok: %w", errors.New("no funds"))

func decline(context.Context, *listener.Record) error { return errDeclined }

func newTemplate(r *rig.Rig) *template.Template {
	r.T.Helper()
	tmpl, err := template.New(template.Config{Kafka: r.Kafka()})
	require.NoError(r.T, err)
	r.T.Cleanup(func() { require.NoError(r.T, tmpl.Close(context.Background())) })
	return tmpl
}

// newChain returns a chain that is not started.
func newChain(r *rig.Rig, cfg listener.Config, h listener.HandlerFunc, topics retry.Topics) *retry.Chain {
	r.T.Helper()
	cfg.Logger, topics.Template = zaptest.NewLogger(r.T), newTemplate(r)
	chain, err := retry.NewChain(rig.Context(r.T), &listener.Registry{}, cfg, h, topics)
	require.NoError(r.T, err)
	return chain
}

// newDeadLettering returns the twin of Spring's DeadLettering, not started.
func newDeadLettering(r *rig.Rig, cfg listener.Config) *listener.Container {
	r.T.Helper()
	cfg.Logger = zaptest.NewLogger(r.T)
	c, err := listener.New(cfg, adapter.Retrying(listener.HandlerFunc(decline), retry.Policy{
		Attempts: attemptsInPlace,
		BackOff:  func() backoff.BackOff { return &backoff.ZeroBackOff{} },
		Recover:  retry.DeadLetter(newTemplate(r)),
	}))
	require.NoError(r.T, err)
	return c
}
