package systemtest

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

var loopback = net.IPv4(127, 0, 0, 1)

// tlsBroker returns a broker whose certificate is for ip, and the authority that it trusts.
func tlsBroker(t *testing.T, ip net.IP, clients tls.ClientAuthType) (*rig.Rig, identity) {
	t.Parallel()
	ca := newAuthority(t)
	server, writer := ca.issue(ip).trusting(ca), ca.issue().trusting(ca)
	server.ClientAuth, writer.ServerName = clients, ip.String()
	return guarded(t, []kgo.Opt{kgo.DialTLSConfig(writer)}, kfake.TLS(server)), ca
}

func overTLS(ca identity) kafka.ConfigMap {
	return kafka.ConfigMap{"security.protocol": "SSL", "ssl.ca.location": fileWith(ca.t, ca.certPEM())}
}

func TestTLS(t *testing.T) {
	r, ca := tlsBroker(t, loopback, tls.NoClientCert)
	requireAdmitted(t, rig.Start(t, r.Config(overTLS(ca)), nil))
}

func TestUntrustedAuthorityIsReported(t *testing.T) {
	r, _ := tlsBroker(t, loopback, tls.NoClientCert)
	m := rig.Start(t, r.Config(overTLS(newAuthority(t))), nil)
	requireRefused(t, m, listener.EventClientError, "certificate verify failed")
}

func TestCertificateOfAnotherHostIsReported(t *testing.T) {
	r, ca := tlsBroker(t, net.IPv4(127, 0, 0, 2), tls.NoClientCert)
	m := rig.Start(t, r.Config(overTLS(ca)), nil)
	requireRefused(t, m, listener.EventClientError, "certificate verify failed")
}

func TestPlainTextToATLSBrokerIsReported(t *testing.T) {
	r, _ := tlsBroker(t, loopback, tls.NoClientCert)
	requireRefused(t, rig.Start(t, r.Config(), nil), listener.EventClientError, "Disconnected")
}

func TestMutualTLS(t *testing.T) {
	r, ca := tlsBroker(t, loopback, tls.RequireAndVerifyClientCert)
	requireRefused(t, rig.Start(t, r.Config(overTLS(ca)), nil), listener.EventClientError, "certificate required")

	me := ca.issue()
	files := kafka.ConfigMap{"ssl.certificate.location": fileWith(t, me.certPEM()), "ssl.key.location": fileWith(t, me.keyPEM())}
	requireAdmitted(t, rig.Start(t, r.Config(overTLS(ca), files), nil))
}

func TestMissingCertificateFileFailsTheStart(t *testing.T) {
	r, _ := tlsBroker(t, loopback, tls.NoClientCert)
	m := rig.Build(t, r.Config(kafka.ConfigMap{"security.protocol": "SSL", "ssl.ca.location": t.TempDir() + "/absent.pem"}), nil)
	require.ErrorContains(t, m.Start(rig.Context(t)), "ssl.ca.location")
	require.Equal(t, listener.StopStartFailed, m.WaitEvent(listener.EventStopped).Reason)
}
