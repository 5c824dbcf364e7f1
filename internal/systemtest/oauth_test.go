package systemtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

type tokenSource = func(context.Context) (kafka.OAuthBearerToken, error)

// bearerBroker adds OAUTHBEARER to an embedded broker. It takes the tokens that
// start with "valid", for sessions of a second.
type bearerBroker struct {
	*rig.Rig
	accepted rig.Journal[string]
}

func newBearerBroker(t *testing.T) *bearerBroker {
	b := &bearerBroker{Rig: rig.NewEmbedded(t, 1)}
	b.Fill(1, 0)
	b.Fake.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	answerLogins(b.Fake, func(sent string, reply *kmsg.SASLAuthenticateResponse) {
		_, token, _ := strings.Cut(sent, "auth=Bearer ")
		token, _, _ = strings.Cut(token, "\x01")
		if !strings.HasPrefix(token, "valid") {
			refuse(reply, "unknown token "+token)
			return
		}
		b.accepted.Add(token)
		reply.SessionLifetimeMillis = 1000
	})
	return b
}

func (b *bearerBroker) config(source tokenSource, settings ...kafka.ConfigMap) listener.Config {
	cfg := b.Config(append(settings, kafka.ConfigMap{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"})...)
	cfg.OAuthToken = source
	return cfg
}

func token(value string, life time.Duration) kafka.OAuthBearerToken {
	return kafka.OAuthBearerToken{TokenValue: value, Principal: user, Expiration: time.Now().Add(life)}
}

func always(value string) tokenSource {
	return func(context.Context) (kafka.OAuthBearerToken, error) { return token(value, time.Hour), nil }
}

func TestRefreshedTokensReachTheBroker(t *testing.T) {
	b := newBearerBroker(t)
	var issued atomic.Int32
	m := rig.Start(t, b.config(func(context.Context) (kafka.OAuthBearerToken, error) {
		return token(fmt.Sprint("valid-", issued.Add(1)), 3*time.Second), nil
	}), nil)
	b.WaitCommit(0, 1)

	m.Pause() // a paused container has to refresh too
	rig.Until(t, "a third token", func() bool { return len(slices.Compact(slices.Sorted(slices.Values(b.accepted.All())))) >= 3 })
	m.Resume()
	b.Fill(9, 0)
	b.WaitCommit(0, 10)
	require.Equal(t, rig.Range(0, 10), m.Offsets(0))
	require.Empty(t, m.EventsOf(listener.EventRevoked))
}

func TestStartThatAsksTheBrokersGetsAToken(t *testing.T) {
	b := newBearerBroker(t)
	cfg := b.config(always("valid"))
	cfg.Start, cfg.RequireTopics = listener.FromEnd(), true
	m := rig.Start(t, cfg, nil)
	b.Fill(1, 0)
	require.EqualValues(t, 1, m.WaitCalls(1)[0].Offset)
}

func TestFailingTokenSourceIsReportedAndAskedAgain(t *testing.T) {
	b := newBearerBroker(t)
	var mended atomic.Bool
	m := rig.Start(t, b.config(func(context.Context) (kafka.OAuthBearerToken, error) {
		if !mended.Load() {
			return kafka.OAuthBearerToken{}, errors.New("the identity provider is down")
		}
		return token("valid", time.Hour), nil
	}), nil)
	waitProblem(t, m, listener.EventAuthFailed, "the identity provider is down")
	mended.Store(true)
	b.WaitCommit(0, 1)
}

func TestBadTokensAreReported(t *testing.T) {
	t.Parallel()
	for cause, source := range map[string]tokenSource{
		"unknown token":   always("forged"),
		"out of order":    func(context.Context) (kafka.OAuthBearerToken, error) { panic("out of order") },
		"unexpired token": func(context.Context) (kafka.OAuthBearerToken, error) { return token("valid", -time.Hour), nil },
	} {
		t.Run(cause, func(t *testing.T) {
			requireRefused(t, rig.Start(t, newBearerBroker(t).config(source), nil), listener.EventAuthFailed, cause)
		})
	}
}

func TestStopCancelsATokenSourceThatHangs(t *testing.T) {
	b := newBearerBroker(t)
	var asked rig.Journal[context.Context]
	m := rig.Start(t, b.config(func(ctx context.Context) (kafka.OAuthBearerToken, error) {
		asked.Add(ctx)
		<-ctx.Done()
		return kafka.OAuthBearerToken{}, ctx.Err()
	}), nil)
	ctx := asked.Wait(t, 1)[0]
	m.StopCleanly()
	require.ErrorIs(t, ctx.Err(), context.Canceled)
}
