package main

import (
	"fmt"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

// target bounds the median of one of Springbok's figures, or its ratio to a peer's median in the same table.
type target struct {
	must    bool // or else an aim, which is only reported
	metric  job.Metric
	subject string
	peer    string // empty: bound is in the metric's own unit
	bound   float64
	upper   bool
}

func must(m job.Metric) target { return target{must: true, metric: m, subject: springbok} }
func aim(m job.Metric) target  { return target{metric: m, subject: springbok} }

func (t target) of(entrant string) target     { t.subject = entrant; return t }
func (t target) atLeast(bound float64) target { t.bound, t.upper = bound, false; return t }
func (t target) under(bound float64) target   { t.bound, t.upper = bound, true; return t }
func (t target) times(peer string) target     { t.peer = peer; return t }

func (t target) judge(r results) (verdict string, met bool) {
	got, measured := r.median(t.subject, t.metric)
	if measured && t.peer != "" {
		var peer float64
		peer, measured = r.median(t.peer, t.metric)
		got /= peer
	}
	switch {
	case !measured:
		return "not measured", false
	case t.upper && got < t.bound, !t.upper && got >= t.bound:
		return "met, " + t.format(got), true
	}
	return "MISSED, " + t.format(got), false
}

func (t target) format(v float64) string {
	if t.peer != "" {
		return figure(v) + "×"
	}
	return figure(v * columnOf(t.metric).scale)
}

func (t target) String() string {
	level, relation, bound := "aim", "at least", t.format(t.bound)
	if t.must {
		level = "must"
	}
	if t.upper {
		relation = "under"
	}
	if t.peer != "" {
		bound += " " + t.peer
	}
	return fmt.Sprintf("%s: %s, %s, %s %s", level, t.subject, columnOf(t.metric).heading, relation, bound)
}
