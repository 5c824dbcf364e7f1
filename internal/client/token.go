package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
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

// Fetch asks the source for a token, within a time limit.
func (source TokenSource) Fetch(ctx context.Context) (token kafka.OAuthBearerToken, err error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("OAuthToken panicked: %v", p)
		}
	}()
	if source == nil {
		return token, errors.New("the client asked for a token, and OAuthToken is not set")
	}
	return source(ctx)
}

// AnswerTokenRequest gives a client the result of Fetch. The client reports a
// failure as an authentication error, and asks again 10 s later.
func AnswerTokenRequest(h kafka.Handle, token kafka.OAuthBearerToken, err error) error {
	if err == nil {
		err = h.SetOAuthBearerToken(token)
	}
	if err != nil {
		return h.SetOAuthBearerTokenFailure("OAuthToken: " + err.Error())
	}
	return nil
}
