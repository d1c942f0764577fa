// Package retention says who still needs a table's files and instants. The cleaner
// and the archiver both ask it, so that they never disagree.
package retention

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Table is a table that has been found whole. Nothing is deleted from a damaged
// one, whose older files may be the only copy of its rows.
type Table struct {
	Store    storage.Storage
	Timeline *timeline.Timeline
	// Now is in the zone of the table's instants.
	Now time.Time
	// Unused holds the listed files that are in no current slice.
	Unused []filegroup.File
	// Current holds the current slices by group.
	Current map[filegroup.ID]filegroup.Slice

	// written stands in for the completion times that layout 1 lacks, by file name.
	written map[string]time.Time
}

// Of looks at a snapshot.
func Of(ctx context.Context, table *snapshot.Snapshot, now time.Time) (*Table, error) {
	current, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	files, err := table.Files(ctx)
	if err != nil {
		return nil, err
	}
	t := &Table{Store: table.Store, Timeline: table.Timeline, Now: now.In(table.Config.Zone)}
	t.Current, t.written = make(map[filegroup.ID]filegroup.Slice, len(current)), map[string]time.Time{}
	used := map[string]bool{}
	for _, slice := range current {
		t.Current[slice.ID] = slice
		for _, file := range slice.Files() {
			used[file.Path()] = true
		}
	}
	t.Unused = slices.DeleteFunc(files, func(f filegroup.File) bool { return used[f.Path()] })
	if t.Timeline.Layout() != 1 {
		return t, nil
	}
	entries, err := t.Store.List(ctx, layout.Meta)
	for _, entry := range entries {
		t.written[entry.Name] = entry.Modified
	}
	return t, err
}

// GroupOf returns the group to which a file belongs.
func GroupOf(file filegroup.File) filegroup.ID {
	return filegroup.ID{Partition: file.Partition, FileID: file.FileID}
}

// CompletedAt returns when a commit completed, for measuring its age. A file time
// in the future is of another clock, and would keep files for ever.
func (t *Table) CompletedAt(commit timeline.Instant) string {
	if written, ok := t.written[path.Base(commit.Path())]; ok && written.Before(t.Now.Add(time.Minute)) {
		return max(commit.CompletionTime, t.format(written))
	}
	return commit.CompletionTime
}

func (t *Table) format(at time.Time) string { return timeline.FormatTime(at.In(t.Now.Location())) }

// OldestPending returns the time of the first pending instant that reads the table, or "".
func (t *Table) OldestPending() string {
	for _, pending := range t.Timeline.Pending() {
		if !slices.Contains([]timeline.Action{timeline.Clean, timeline.Rollback, timeline.Savepoint}, pending.Action) {
			return pending.Time
		}
	}
	return ""
}

// CompletedBefore reports whether a commit is sure to have completed before a time.
func (t *Table) CompletedBefore(commit timeline.Instant, before string) bool {
	written, ok := t.written[path.Base(commit.Path())]
	if ok && written.Nanosecond() == 0 { // an object store drops the fraction
		written = written.Add(time.Second)
	}
	return commit.CompletionTime < before && (!ok || t.format(written) <= before)
}

// Replaced returns the active commit that removed each replaced group.
func (t *Table) Replaced(ctx context.Context) (map[filegroup.ID]timeline.Instant, error) {
	replaced := map[filegroup.ID]timeline.Instant{}
	if len(t.Unused) == 0 {
		return replaced, nil
	}
	for _, commit := range t.Timeline.Commits() { // where two name a group, the later decides
		if commit.Action != timeline.ReplaceCommit {
			continue
		}
		metadata, err := t.Timeline.CommitMetadata(ctx, commit)
		if err != nil {
			return nil, err
		}
		for partition, fileIDs := range metadata.ReplacedFileIDs {
			for _, fileID := range fileIDs {
				replaced[filegroup.ID{Partition: partition, FileID: fileID}] = commit
			}
		}
	}
	return replaced, nil
}

// Savepoints returns the savepoints, oldest first, pending ones included.
func Savepoints(line *timeline.Timeline) []timeline.Instant {
	return slices.DeleteFunc(line.Instants(), func(i timeline.Instant) bool { return i.Action != timeline.Savepoint })
}
