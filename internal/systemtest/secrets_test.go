package systemtest

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

var debugAll = kafka.ConfigMap{"debug": "all"}

// requireUntold searches all that a stopped member has logged, reported or shown.
func requireUntold(t *testing.T, m *rig.Member, secrets ...string) {
	t.Helper()
	require.NotEmpty(t, m.Logs.FilterFieldKey("tag").All(), "the client's own lines are searched too")
	snap := m.Snapshot()
	said := []string{fmt.Sprintf("%+v %+v", snap, snap.LastProblem)}
	for _, e := range m.Events.All() {
		said = append(said, fmt.Sprintf("%+v", e))
	}
	for _, line := range m.Logs.All() {
		said = append(said, fmt.Sprint(line.Message, line.ContextMap()))
	}
	for _, text := range said {
		for _, secret := range secrets {
			require.NotContains(t, text, secret)
		}
	}
}

func TestPasswordStaysSecret(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *rig.Rig, mechanism string) {
		cfg := r.Config(login(mechanism, password), debugAll)
		admitted := rig.Start(t, cfg, nil)
		requireAdmitted(t, admitted)
		requireUntold(t, admitted, password)

		answerLogins(r.Fake, func(_ string, reply *kmsg.SASLAuthenticateResponse) { refuse(reply, password+" is too old") })
		refused := rig.Start(t, cfg, nil)
		requireRefused(t, refused, listener.EventAuthFailed, "is too old")
		requireUntold(t, refused, password)
	})
}

func TestPrivateKeyStaysSecret(t *testing.T) {
	r, ca := tlsBroker(t, loopback, tls.RequireAndVerifyClientCert)
	me := ca.issue()
	key := me.keyPEM()
	line := strings.Split(key, "\n")[2]
	cfg := r.Config(overTLS(ca), debugAll, kafka.ConfigMap{"ssl.certificate.pem": me.certPEM(), "ssl.key.pem": key, "ssl.key.password": password})
	admitted := rig.Start(t, cfg, nil)
	requireAdmitted(t, admitted)
	requireUntold(t, admitted, line, password)

	cfg.Kafka["ssl.key.pem"] = line
	broken := rig.Build(t, cfg, nil)
	err := broken.Start(rig.Context(t))
	require.ErrorContains(t, err, "ssl.key.pem")
	require.NotContains(t, err.Error(), line)
}

func TestTokenStaysSecret(t *testing.T) {
	const secret = "s3cr3t-of-the-token"
	t.Parallel()
	t.Run("accepted", func(t *testing.T) {
		m := rig.Start(t, newBearerBroker(t).config(always("valid-"+secret), debugAll), nil)
		requireAdmitted(t, m)
		requireUntold(t, m, secret)
	})
	for name, value := range map[string]string{"quoted by the broker": secret, "malformed": secret + "\xff\x01"} {
		t.Run(name, func(t *testing.T) {
			m := rig.Start(t, newBearerBroker(t).config(always(value), debugAll), nil)
			requireRefused(t, m, listener.EventAuthFailed, "token")
			requireUntold(t, m, secret)
		})
	}
}
