package listener

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cenkalti/backoff/v4"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/internal/offsets"
	"github.com/springbok-kafka/springbok/seek"
)

var errNoCommit = errors.New("the group has no commit, and auto.offset.reset is error")

// origins are the starts at the end or at a time, as the offsets that they were
// when the container started. Looked up at assignment instead, they would skip
// what was sent in between, and all of a partition that was added later.
type origins map[seek.TopicPartition]int64

// startOf returns a partition's start, and whether it overrides the group's commit.
func (p *plan) startOf(tp seek.TopicPartition) (start Start, overrides bool, relative int64) {
	own, named := p.starts[tp]
	if !named {
		own = p.starts[seek.TopicPartition{Topic: tp.Topic, Partition: AllPartitions}]
	}
	if own.kind == startUnset || own.kind == startRelative {
		return p.Start, false, own.n
	}
	return own, true, 0
}

// fixOrigins asks the brokers what the start has to know, if anything.
func (r *run) fixOrigins(ctx context.Context) error {
	if !r.cfg.RequireTopics && !r.cfg.Start.moving() && !slices.ContainsFunc(r.cfg.Assign, func(a Assignment) bool { return a.Start.moving() }) {
		return nil
	}
	return persist(ctx, func(err error) { r.events.trouble(NoSlot, err) }, func() error {
		found, err := r.surveyTopics(ctx)
		if err != nil {
			return err
		}
		if found.missing != nil && r.cfg.RequireTopics {
			return backoff.Permanent(found.missing)
		}
		r.origins, err = r.slots[0].findOrigins(ctx, found.present)
		return err
	})
}

func (s *slot) findOrigins(ctx context.Context, tps []seek.TopicPartition) (origins, error) {
	// A group that has read a topic before is not new to it, so a partition
	// without a commit was added since, and starts at its beginning.
	committed, err := s.committed(ctx, tps)
	if err != nil {
		return nil, err
	}
	readBefore := map[string]bool{}
	for tp := range committed {
		readBefore[tp.Topic] = true
	}
	byStart := map[Start][]seek.TopicPartition{}
	for _, tp := range tps {
		if start, overrides, _ := s.cfg.startOf(tp); start.moving() && (overrides || !readBefore[tp.Topic]) {
			byStart[start] = append(byStart[start], tp)
		}
	}
	found := origins{}
	for start, tps := range byStart {
		var at client.Offsets
		if start.kind == startTime {
			at, err = s.client.AtTime(ctx, tps, start.at)
		} else {
			at, err = callback{s}.withinLog(func(log client.Bounds) int64 { return log.End - start.n })(ctx, tps)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(found, at)
	}
	return found, nil
}

type positions = map[seek.TopicPartition]offsets.Position

func (s *slot) committed(ctx context.Context, tps []seek.TopicPartition) (positions, error) {
	if s.cfg.Group == "" {
		return nil, nil
	}
	return s.client.Committed(ctx, tps)
}

// findStarts returns where newly assigned partitions start, and the group's commits.
func (s *slot) findStarts(ctx context.Context, tps []seek.TopicPartition) (starts, committed positions, err error) {
	if committed, err = s.committed(ctx, tps); err != nil {
		return nil, nil, err
	}
	starts = positions{}
	var others []seek.TopicPartition
	for _, tp := range tps {
		_, overrides, relative := s.cfg.startOf(tp)
		at, has := committed[tp]
		switch {
		case has && !overrides && relative == 0:
			// Not clamped: if it is outside the log, that is to be reported.
			starts[tp] = at
		case !has && !overrides && s.cfg.commitRequired:
			return nil, nil, fmt.Errorf("start %v: %w", tp, errNoCommit)
		default:
			others = append(others, tp)
		}
	}
	bounds, err := s.client.Bounds(ctx, others)
	for tp, log := range bounds {
		start, overrides, relative := s.cfg.startOf(tp)
		offset := s.run.origins[tp]
		if at, has := committed[tp]; has && !overrides {
			offset = at.Offset
		} else if start.kind == startOffset {
			offset = start.n
		}
		starts[tp] = offsets.At(log.Clamp(plus(log.Clamp(offset), relative)))
	}
	return starts, committed, err
}
