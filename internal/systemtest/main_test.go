// Package systemtest tests containers from the outside: as processes that are
// killed and frozen, behind TLS and SASL, and through outages.
package systemtest

import (
	"os"
	"testing"

	"github.com/springbok-kafka/springbok/internal/rig"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(childVariable); spec != "" {
		childMain(spec)
	}
	rig.Main(m)
}
