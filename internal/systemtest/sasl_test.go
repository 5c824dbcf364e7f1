package systemtest

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/springbok-kafka/springbok/internal/rig"
	"github.com/springbok-kafka/springbok/listener"
)

const user, password = "alice", "correct-horse-battery"

var (
	readTopic = mayRead(kmsg.ACLResourceTypeTopic, guardedTopic)
	readGroup = mayRead(kmsg.ACLResourceTypeGroup, guardedGroup)
)

func mayRead(kind kmsg.ACLResourceType, name string) kfake.ACL {
	return kfake.ACL{Resource: kind, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true}
}

// saslBroker returns a broker at which the user has just these rights.
func saslBroker(t *testing.T, mechanism string, rights ...kfake.ACL) *rig.Rig {
	t.Parallel()
	admin := plain.Auth{User: "admin", Pass: "admin"}
	return guarded(t, []kgo.Opt{kgo.SASL(admin.AsMechanism())},
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", admin.User, admin.Pass), kfake.User(mechanism, user, password, rights...))
}

func login(mechanism, password string) kafka.ConfigMap {
	return kafka.ConfigMap{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password}
}

// answerLogins takes over SASLAuthenticate.
func answerLogins(cluster *kfake.Cluster, answer func(sent string, reply *kmsg.SASLAuthenticateResponse)) {
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		answer(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), reply)
		return reply, nil, true
	})
}

func refuse(reply *kmsg.SASLAuthenticateResponse, why string) {
	reply.ErrorCode, reply.ErrorMessage = kerr.SaslAuthenticationFailed.Code, &why
}

func eachMechanism(t *testing.T, test func(t *testing.T, r *rig.Rig, mechanism string)) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) { test(t, saslBroker(t, mechanism, readTopic, readGroup), mechanism) })
	}
}

func TestSASL(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *rig.Rig, mechanism string) {
		requireAdmitted(t, rig.Start(t, r.Config(login(mechanism, password)), nil))
	})
}

func TestWrongPasswordIsReportedWhenTheBrokerHangsUp(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *rig.Rig, mechanism string) {
		requireRefused(t, rig.Start(t, r.Config(login(mechanism, "not-the-password")), nil), listener.EventAuthFailed, "SASL")
	})
}

func TestWrongPasswordIsReportedInTheBrokersWords(t *testing.T) {
	eachMechanism(t, func(t *testing.T, r *rig.Rig, mechanism string) {
		const cause = "Invalid username or password" // as Kafka says it; kfake only hangs up
		answerLogins(r.Fake, func(_ string, reply *kmsg.SASLAuthenticateResponse) { refuse(reply, cause) })
		m := rig.Start(t, r.Config(login(mechanism, "not-the-password")), nil)
		requireRefused(t, m, listener.EventAuthFailed, cause)
		require.ErrorContains(t, m.Snapshot().LastProblem.Err, cause)
	})
}

func TestMissingLoginIsReported(t *testing.T) {
	requireRefused(t, rig.Start(t, saslBroker(t, "PLAIN").Config(), nil), listener.EventClientError, "Disconnected")
}

func TestDeniedTopicIsReported(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := saslBroker(t, "PLAIN", readGroup)
		requireRefused(t, rig.Start(t, r.Config(protocol, login("PLAIN", password)), nil), listener.EventAuthFailed, guardedTopic)
	})
}

func TestTopicThatMayBeSeenButNotReadIsReported(t *testing.T) {
	describe := readTopic
	describe.Operation = kmsg.ACLOperationDescribe
	r := saslBroker(t, "PLAIN", describe, readGroup)
	m := rig.Start(t, r.Config(login("PLAIN", password)), nil)
	waitProblem(t, m, listener.EventAuthFailed, guardedTopic)
	requireCode(t, m.Stop(rig.Context(t)), kafka.ErrTopicAuthorizationFailed) // nor may its start be committed
	require.Zero(t, m.Calls.Len())
}

func TestDeniedTopicFailsAStartThatRequiresIt(t *testing.T) {
	cfg := saslBroker(t, "PLAIN", readGroup).Config(login("PLAIN", password))
	cfg.RequireTopics = true
	requireCode(t, rig.Build(t, cfg, nil).Start(rig.Context(t)), kafka.ErrTopicAuthorizationFailed)
}

func TestDeniedGroupIsReported(t *testing.T) {
	rig.EachProtocol(t, func(t *testing.T, protocol kafka.ConfigMap) {
		r := saslBroker(t, "PLAIN", readTopic)
		requireRefused(t, rig.Start(t, r.Config(protocol, login("PLAIN", password)), nil), listener.EventAuthFailed, "Group authorization failed")
	})
}

func TestReadingWithoutAGroupNeedsNoRightToOne(t *testing.T) {
	cfg := saslBroker(t, "PLAIN", readTopic).Config(login("PLAIN", password))
	cfg.Group, cfg.Topics, cfg.Assign = "", nil, []listener.Assignment{{Topic: guardedTopic}}
	m := rig.Start(t, cfg, nil)
	m.WaitCalls(1)
	m.StopCleanly()
	require.Empty(t, m.EventsOf(listener.EventAuthFailed))
}
