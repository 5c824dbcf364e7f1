package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/springbok-kafka/springbok/internal/bench/job"
)

// deadLetterTopics creates a run's dead-letter topics. The function that it returns checks and deletes them.
func (b *broker) deadLetterTopics(ctx context.Context, j job.Job) (check func() error, err error) {
	measured, warmUp := job.DeadLetters(j.Group), job.DeadLetters(j.Group+"-warm-up")
	created, err := b.admin.CreateTopics(ctx, int32(j.Topic.Partitions), 1, nil, measured, warmUp)
	if err = errors.Join(err, created.Error()); err != nil {
		return nil, err
	}
	return func() error {
		ends, err := b.admin.ListEndOffsets(ctx, measured)
		var letters int64
		ends.Each(func(end kadm.ListedOffset) { letters += end.Offset })
		if err == nil && letters != int64(j.Topic.Failing()) {
			err = fmt.Errorf("the broker has %d dead letters, want %d", letters, j.Topic.Failing())
		}
		_, undo := b.admin.DeleteTopics(ctx, measured, warmUp)
		return errors.Join(err, undo)
	}, nil
}
