package clean

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// superseded is a committed file that a later commit took out of the table.
type superseded struct {
	filegroup.File
	by timeline.Instant
}

// supersededFiles returns the only files that a clean may ever delete: those that
// no current slice, savepoint or pending instant needs. With changeFiles, a change
// data capture file counts as superseded by the commit that wrote it.
func supersededFiles(ctx context.Context, table *retention.Table, changeFiles bool) ([]superseded, error) {
	replaced, err := table.Replaced(ctx)
	if err != nil {
		return nil, err
	}
	isSaved, err := savedFiles(ctx, table)
	if err != nil {
		return nil, err
	}
	bases, pending := baseInstants(table), table.OldestPending()
	var found []superseded
	for _, file := range table.Unused {
		if !table.Timeline.Committed(file.Instant) || !table.Timeline.Committed(file.WrittenBy()) {
			continue
		}
		group := retention.GroupOf(file)
		by, err := nextBase(ctx, table.Timeline, file, bases[group])
		if err == nil && changeFiles && file.CapturesChanges() {
			by, err = commitAt(ctx, table.Timeline, file.WrittenBy())
		}
		if err != nil {
			return nil, err
		}
		if replacement, ok := replaced[group]; ok && (by.Time == "" || replacement.Time < by.Time) {
			by = replacement
		}
		if old := (superseded{file, by}); by.Time != "" && !isSaved(old) && (pending == "" || table.CompletedBefore(by, pending)) {
			found = append(found, old)
		}
	}
	return found, nil
}

// baseInstants returns the times of each group's committed base files, in order,
// up to the one that readers use.
func baseInstants(table *retention.Table) map[filegroup.ID][]string {
	bases := map[filegroup.ID][]string{}
	for _, file := range table.Unused {
		current, live := table.Current[retention.GroupOf(file)]
		if !file.IsLog() && table.Timeline.Committed(file.Instant) && (!live || current.Base != nil && file.Instant < current.Base.Instant) {
			bases[retention.GroupOf(file)] = append(bases[retention.GroupOf(file)], file.Instant)
		}
	}
	for id, current := range table.Current {
		if current.Base != nil {
			bases[id] = append(bases[id], current.Base.Instant)
		}
	}
	for _, times := range bases {
		slices.Sort(times)
	}
	return bases
}

// nextBase returns the commit that opened the slice after a file's own, if there is one.
func nextBase(ctx context.Context, line *timeline.Timeline, file filegroup.File, bases []string) (timeline.Instant, error) {
	joined := file.Instant
	if len(bases) == 0 || joined >= bases[len(bases)-1] {
		return timeline.Instant{}, nil
	}
	if file.IsLog() && !file.CapturesChanges() {
		write, err := commitAt(ctx, line, file.Instant)
		if err != nil {
			return timeline.Instant{}, err
		}
		joined = write.CompletionTime
	}
	next := slices.IndexFunc(bases, func(base string) bool { return base > joined })
	if next < 0 {
		return timeline.Instant{}, nil
	}
	return commitAt(ctx, line, bases[next])
}

// commitAt makes up an instant whose history was deleted, which Hudi counts as committed.
func commitAt(ctx context.Context, line *timeline.Timeline, time string) (timeline.Instant, error) {
	if commit, active := line.Find(time); active {
		return commit, nil
	}
	commit, archived, err := line.Archived(ctx, time)
	if !archived {
		commit = timeline.Instant{Time: time, CompletionTime: time, Action: timeline.Commit, State: timeline.Completed}
	}
	return commit, err
}

// savedFiles goes by the savepoints' times as well as by their lists: a pending one
// has no list, and Hudi's leaves out the slice beneath a pending compaction.
func savedFiles(ctx context.Context, table *retention.Table) (func(superseded) bool, error) {
	listed := map[string]bool{}
	var saved []timeline.Instant
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		files, err := timelinewrite.SavepointFiles(ctx, table.Store, savepoint)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			listed[file.Path()] = true
		}
		commit, err := commitAt(ctx, table.Timeline, savepoint.Time)
		if err != nil {
			return nil, err
		}
		saved = append(saved, commit)
	}
	return func(old superseded) bool {
		return listed[old.Path()] || slices.ContainsFunc(saved, func(commit timeline.Instant) bool {
			return old.WrittenBy() <= commit.CompletionTime && (old.by.Time > commit.Time || old.by.CompletionTime > commit.CompletionTime)
		})
	}, nil
}
