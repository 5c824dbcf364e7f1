package listener

import (
	"context"
	"fmt"
	"time"

	"github.com/springbok-kafka/springbok/internal/client"
	"github.com/springbok-kafka/springbok/internal/offsets"
	"github.com/springbok-kafka/springbok/seek"
)

const (
	// commitGap spaces the commits that nobody waits for. Back to back, they
	// would cost a busy broker more than the records do.
	commitGap = 50 * time.Millisecond
	// rebalancePatience is how long commits may be refused for a rebalance
	// before that is worth reporting.
	rebalancePatience = 10 * time.Second
)

// commits is the state of a slot's committing.
type commits struct {
	seen      uint64    // the scheduler's finished records, as last paced
	countFrom uint64    // and when the count last ran out
	timeFrom  time.Time // when the interval began
	active    bool      // records have finished since the monitor last looked
	draining  bool      // a hand-over wants each finished record committed at once
	err       error     // of the last commit
	changed   broadcast // a commit has ended, or a generation has
}

func (c *commits) counted(sched *scheduler) int { return int(sched.Finished() - c.countFrom) }

// paceCommits asks for a commit if finished records call for one. The caller has s.mu.
func (s *slot) paceCommits() {
	c, mode := &s.commits, s.cfg.AckMode
	if c.seen == s.sched.Finished() {
		return
	}
	c.seen, c.active = s.sched.Finished(), true
	switch {
	case mode == AckRecord, mode == AckManualImmediate, c.draining, mode.counts() && c.counted(s.sched) >= s.cfg.CommitCount:
		c.countFrom = c.seen
		s.commitNow.send()
	case mode == AckBatch, mode == AckManual:
		s.commitSoon.send()
	}
}

// skipped asks for a commit after a position has passed offsets without records.
// The modes with an interval get to it by themselves.
func (s *slot) skipped() {
	if mode := s.cfg.AckMode; !mode.counts() && !mode.timed() {
		s.commitSoon.send()
	}
}

// timeCommits asks for the commits that time calls for. The caller has s.mu.
func (s *slot) timeCommits(now time.Time) {
	c, mode := &s.commits, s.cfg.AckMode
	switch {
	case !mode.counts() && !mode.timed():
	case c.timeFrom.IsZero(), mode == AckCount && c.active:
		c.timeFrom = now
	case now.Sub(c.timeFrom) >= s.cfg.CommitInterval:
		c.timeFrom, c.countFrom = now, c.seen
		s.commitNow.send()
	}
	c.active = false
}

// commitLoop commits beside the handling, one request at a time, and never gives up.
func (s *slot) commitLoop(ctx context.Context) {
	pause := newBackOff(20*time.Millisecond, time.Second)
	gap := time.NewTimer(0)
	defer gap.Stop()
	var soon nudge // nil during the gap
	for {
		select {
		case <-ctx.Done():
			return
		case <-gap.C:
			soon = s.commitSoon
			continue
		case <-soon:
		case <-s.commitNow:
		}
		soon = nil
		gap.Reset(commitGap)
		for pause.Reset(); ; {
			tps, err := s.commit()
			if err == nil {
				break
			}
			if !client.IsMidRebalance(err) || pause.GetElapsedTime() > rebalancePatience {
				s.run.events.problemEvent(Event{Kind: EventCommitFailed, Slot: s.index, Partitions: tps, Err: err})
			}
			if client.IsAuth(err) {
				s.trouble(err)
			}
			if closesWithin(ctx.Done(), pause.NextBackOff()) {
				return
			}
		}
	}
}

// commit sends every position that has changed, and returns the partitions if that fails.
func (s *slot) commit() ([]seek.TopicPartition, error) {
	positions := map[seek.TopicPartition]offsets.Position{}
	var sent []source
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp, p := range s.partitions {
		if p.uncommitted() {
			positions[tp] = p.Commit()
			sent = append(sent, source{p, p.Generation()})
		}
	}
	if len(sent) == 0 {
		s.commits.err = nil
		return nil, nil
	}
	s.mu.Unlock()
	err := s.client.Commit(positions)
	s.mu.Lock()

	var failed []*partition
	for _, from := range sent {
		p := from.partition
		if err == nil {
			p.committed, p.committedGeneration = positions[p.tp].Offset, from.generation
			s.sched.Hold(p.Partition, !p.mayRun())
		} else {
			p.committedGeneration = 0
			failed = append(failed, p)
		}
	}
	s.commits.err = err
	s.commits.changed.send()
	s.progressed()
	return namesOf(failed), err
}

// awaitCommit waits for a commit past the record, in the record's generation.
func (s *slot) awaitCommit(ctx context.Context, r *Record) error {
	p := r.source.partition
	covered := func() bool { return p.committedGeneration == r.source.generation && p.committed > r.offset }
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commitNow.send()
	ended := s.await(ctx, &s.commits.changed, func() bool { return covered() || p.Generation() != r.source.generation })
	switch {
	case covered():
		return nil
	case ended:
		return ErrSuperseded
	case p.Commit().Offset < r.offset:
		return fmt.Errorf("%w (offset %d has not been acked)", ctx.Err(), p.Commit().Offset)
	case s.commits.err != nil:
		return fmt.Errorf("%w (last problem: %w)", ctx.Err(), s.commits.err)
	}
	return fmt.Errorf("%w (the group's coordinator has not answered)", ctx.Err())
}
