// Package job holds what the harness and the process that it measures agree on.
//
// The harness starts a process with a Job. The process does the work, stops its client, prints its Metrics as one
// line of JSON, and exits when its standard input closes. If its result is wrong, it exits with an error instead.
package job

// Client names the library that does a job.
type Client string

const (
	Springbok Client = "springbok"
	Spring    Client = "spring"
	Poll      Client = "poll" // a loop over confluent-kafka-go's Poll
	Franz     Client = "franz-go"
	Watermill Client = "watermill"
)

// Kind names the work.
type Kind string

const (
	Drain     Kind = "drain"      // read a whole topic with a handler that only checks
	AckRecord Kind = "ack-record" // Drain, with a commit for each record
	Failures  Kind = "failures"   // Drain, where 1% of the records fail every attempt and become dead letters
	Seek      Kind = "seek"       // time seeks on an idle topic
	Idle      Kind = "idle"       // measure the CPU of a container with nothing to read
)

// Style names the interface through which Springbok drains. The zero value is a bare record handler.
type Style string

const (
	Adapters   Style = "adapters" // Retrying(Filtering(h))
	Batches    Style = "batches"
	ManualAcks Style = "manual-acks"
)

// Job is one measurement.
type Job struct {
	Client  Client
	Kind    Kind
	Tuned   bool  // a peer's fastest known settings in place of its defaults
	Style   Style `json:",omitempty"`
	Brokers string
	Group   string
	Topic   Topic

	Settings map[string]string `json:",omitempty"` // librdkafka settings for Springbok
	Profile  string            `json:",omitempty"` // the file for a CPU profile
}

// Metric names a measured quantity.
type Metric string

const (
	Rate       Metric = "rate"        // records a second
	CPU        Metric = "cpu"         // nanoseconds of the process's CPU a record
	Allocs     Metric = "allocs"      // Go allocations a record
	PeakMemory Metric = "peak-memory" // resident bytes; the harness reads it from outside
	P50        Metric = "p50"         // seconds
	P99        Metric = "p99"         // seconds
	CoreShare  Metric = "core-share"  // of one core
)

// Metrics is the result of a Job.
type Metrics map[Metric]float64
