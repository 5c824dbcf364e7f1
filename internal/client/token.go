package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
)

const tokenTimeout = 30 * time.Second

// TokenSource returns a fresh OAUTHBEARER token.
type TokenSource func(ctx context.Context) (kafka.OAuthBearerToken, error)

// Check returns an error unless the settings and the source, which may be nil, fit together.
func (source TokenSource) Check(s Settings) error {
	bearer := s["sasl.mechanism"] == "OAUTHBEARER"
	builtIn := strings.EqualFold(s["sasl.oauthbearer.method"], "oidc") || s.Bool("enable.sasl.oauthbearer.unsecure.jwt", false)
	switch {
	case source == nil && bearer && !builtIn:
		return errors.New("OAuthToken is required with sasl.mechanism=OAUTHBEARER, unless sasl.oauthbearer.method is oidc")
	case source != nil && (!bearer || builtIn):
		return errors.New("OAuthToken would never be called: it needs sasl.mechanism=OAUTHBEARER and the default sasl.oauthbearer.method")
	}
	return nil
}

// fetch asks the source for a token, within a time limit.
func (source TokenSource) fetch(ctx context.Context) (token kafka.OAuthBearerToken, err error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	if source == nil {
		return token, errors.New("it is not set")
	}
	return source(ctx)
}

// refreshToken answers a client's request for a token, and ends with the source.
// The client reports a failure as an authentication error, and asks again 10 s later.
func (d *diagnostics) refreshToken(ctx context.Context, source TokenSource, client kafka.Handle, whileOpen func(func())) {
	token, err := source.fetch(ctx)
	d.redact.learn(token.TokenValue)
	whileOpen(func() {
		if err == nil {
			err = client.SetOAuthBearerToken(token)
		}
		if err == nil {
			return
		}
		if err := client.SetOAuthBearerTokenFailure("OAuthToken: " + d.redact.text(err.Error())); err != nil {
			d.log.Error("cannot answer the client's request for a token", zap.Error(err))
		}
	})
}
