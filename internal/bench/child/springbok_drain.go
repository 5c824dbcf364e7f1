package child

import (
	"github.com/springbok-kafka/springbok/internal/bench/job"
	"github.com/springbok-kafka/springbok/listener"
)

func springbokDrain(j job.Job) (job.Metrics, error) {
	var cfg listener.Config
	if j.Kind == job.AckRecord {
		cfg.AckMode = listener.AckRecord
	}
	p := newPass(j.Topic)
	if err := runContainer(j, cfg, p.handle, p.wait); err != nil {
		return nil, err
	}
	return p.result()
}
