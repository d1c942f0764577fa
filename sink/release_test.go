package sink_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/parkalake/parka/sink"
)

func TestAReleasedTopicIsCommittedAndCanBeTakenAgain(t *testing.T) {
	var commits []int64
	l := newLake(t, sink.Options{OnCommit: func(c sink.Commit) { commits = append(commits, c.Records) }})
	records := numbered(record("a", `{"n":0}`), record("b", `{"n":1}`), record("c", `{"n":2}`), record("d", `{"n":3}`))
	s := &source{read: func(ctx context.Context, feed *sink.Feed) error {
		return errors.Join(feed.Add(ctx, records[0]), feed.Release(ctx, "never read"), feed.Add(ctx, records[1]), feed.Release(ctx, "t", "t"),
			l.run(records[:3]...), feed.Add(ctx, records...))
	}}
	if err := sink.Run(t.Context(), "lake", s, l.Options); err != nil || !slices.Equal(commits, []int64{2, 1, 1}) {
		t.Fatalf("error %v, commits of %v records", err, commits)
	}
	l.want(`{"_key":"a","n":0}`, `{"_key":"b","n":1}`, `{"_key":"c","n":2}`, `{"_key":"d","n":3}`)
}
