package rig

import (
	"context"
	"maps"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/springbok-kafka/springbok/template"
)

// Template returns a template that is closed after the members started later have stopped.
func (r *Rig) Template(settings ...kafka.ConfigMap) *template.Template {
	conf := r.Kafka()
	conf["topic.metadata.propagation.max.ms"] = 500
	for _, more := range settings {
		maps.Copy(conf, more)
	}
	t, err := template.New(template.Config{Kafka: conf, Logger: zap.NewNop()})
	require.NoError(r.T, err)
	r.T.Cleanup(func() { require.NoError(r.T, t.Close(context.Background())) })
	return t
}
