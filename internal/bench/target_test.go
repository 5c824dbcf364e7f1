package main

import (
	"testing"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

func TestCheckFailsUnlessEveryMustIsMet(t *testing.T) {
	r := results{
		springbok: {job.Rate: {100, 300, 9000}, job.P50: {0.05}},
		spring:    {job.Rate: {200, 1, 250}},
	}
	for _, c := range []struct {
		target target
		passes bool
	}{
		{must(job.Rate).atLeast(1.5).times(spring), true},
		{must(job.Rate).atLeast(1.6).times(spring), false},
		{aim(job.Rate).atLeast(1.6).times(spring), true},
		{must(job.P50).under(0.1), true},
		{must(job.P50).under(0.05), false},
		{must(job.Rate).atLeast(1).times(franz), false},
		{must(job.Allocs).under(0.1), false},
	} {
		if err := (scenario{targets: []target{c.target}}).check(r); (err == nil) != c.passes {
			t.Errorf("%s: got %v, want passing = %v", c.target, err, c.passes)
		}
	}
}
