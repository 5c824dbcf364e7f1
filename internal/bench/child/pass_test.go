package child

import (
	"testing"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

func TestPassAcceptsOnlyEachRecordOnceInOrder(t *testing.T) {
	topic := job.One(3)
	for name, c := range map[string]struct {
		offsets, contents []int
		right             bool
	}{
		"whole":            {[]int{0, 1, 2}, []int{0, 1, 2}, true},
		"short":            {[]int{0, 1}, []int{0, 1}, false},
		"gap":              {[]int{0, 2}, []int{0, 2}, false},
		"swapped":          {[]int{0, 2, 1}, []int{0, 2, 1}, false},
		"repeated":         {[]int{0, 1, 1}, []int{0, 1, 1}, false},
		"repeated at last": {[]int{0, 1, 2, 2}, []int{0, 1, 2, 2}, false},
		"another's value":  {[]int{0, 1, 2}, []int{0, 0, 2}, false},
	} {
		p := newPass(topic)
		for i, offset := range c.offsets {
			partition, _, value := topic.Record(c.contents[i])
			p.see(partition, int64(offset), value, 0)
		}
		if _, err := p.result(); (err == nil) != c.right {
			t.Errorf("%s: got %v, want accepted = %v", name, err, c.right)
		}
	}
}
