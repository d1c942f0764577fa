package kv

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/timeline"
)

// Trim deletes the files that the last few compactions did not read or write, and
// then the instants that nothing refers to. With keep at 1, readers that began
// before the last compaction can finish; with 0 only the current slices remain.
//
// It needs no plan, and can stop anywhere: Hudi lists this table's folders and
// never reads its history, so there is none.
func (t *Table) Trim(ctx context.Context, lock Lock, partitions []string, keep int) error {
	compactions := t.compactions()
	if len(compactions) <= keep {
		return nil
	}
	horizon := compactions[len(compactions)-1-keep]
	var doomed []filegroup.File
	oldest := horizon
	for _, partition := range partitions {
		groups, err := t.groups(ctx, partition)
		if err != nil {
			return err
		}
		for _, g := range groups {
			superseded, firstLog := t.supersededBy(g, horizon)
			doomed, oldest = append(doomed, superseded...), min(oldest, firstLog)
		}
	}
	if err := lock.Confirm(ctx); err != nil {
		return err
	}
	if err := t.deleteFiles(ctx, doomed); err != nil {
		return err
	}
	return t.forget(ctx, oldest)
}

// supersededBy returns the files that a base file up to a time replaces, and the time of the oldest other log.
func (t *Table) supersededBy(g group, time string) (superseded []filegroup.File, firstLog string) {
	start := ""
	for _, file := range g.files {
		if !file.IsLog() && file.Instant <= time && t.stands(file) {
			start = file.Instant
		}
	}
	firstLog = layout.EndOfTime
	for _, file := range g.files {
		switch {
		case file.IsLog() && t.joined(file) < start, !file.IsLog() && file.Instant < start:
			superseded = append(superseded, file)
		case file.IsLog():
			firstLog = min(firstLog, file.Instant)
		}
	}
	return superseded, firstLog
}

// forget deletes the completed instants before a time. Those of the data table's
// active commits stay, since rolling one back looks for it here.
func (t *Table) forget(ctx context.Context, before string) error {
	for _, commit := range t.Data.Commits() {
		before = min(before, commit.Time)
	}
	instants := t.Timeline.Instants()
	instants = instants[:max(0, slices.IndexFunc(instants, func(i timeline.Instant) bool { return i.Time >= before || i.State != timeline.Completed }))]
	if len(instants) == 0 {
		return nil
	}
	// The earlier states go first, or a crash would leave a commit pending.
	err := parallel.Each(ctx, requestsAtOnce, 2*len(instants), func(ctx context.Context, i int) error {
		earlier := instants[i/2]
		if earlier.State = timeline.State(i % 2); earlier.Action == timeline.Commit {
			earlier.Action = timeline.Compaction
		}
		return t.Store.Delete(ctx, t.pathOf(earlier))
	})
	if err == nil {
		err = t.Store.Sync(ctx, t.timelineFolder())
	}
	for i := 0; err == nil && i < len(instants); i++ {
		err = t.Store.Delete(ctx, t.pathOf(instants[i]))
	}
	if err != nil {
		return err
	}
	return t.Load(ctx)
}
