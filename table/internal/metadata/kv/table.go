// Package kv is the metadata table as a store of sorted records.
//
// It is a merge-on-read table of HFiles with a timeline of its own. Each
// partition is one index, whose keys are hashed over a fixed number of file
// groups. A delta commit has the time of the data table's instant that it
// records, and counts only once that instant is no longer pending. Every change
// is made under the data table's lock.
package kv

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/timeline"
)

// Root is the metadata table's folder in the data table.
const Root = layout.Meta + "/metadata"

// The partitions that Parka keeps.
const (
	Files          = "files"
	ColumnStats    = "column_stats"
	PartitionStats = "partition_stats"
	RecordIndex    = "record_index"
)

// Partitions lists them, each after those that it depends on.
var Partitions = []string{Files, ColumnStats, PartitionStats, RecordIndex}

// Lock is the data table's lock.
type Lock interface {
	NextTime(ctx context.Context) (string, error)
	// Prepare durably creates a file, unless the lock has been lost.
	Prepare(ctx context.Context, path string, content []byte) error
	Confirm(ctx context.Context) error
}

// Table is the metadata table as one timeline of the data table sees it. It
// follows the changes that are made through it, and is for one goroutine.
type Table struct {
	// Store is the data table's, as are Version and Data.
	Store   storage.Storage
	Version int
	Data    *timeline.Timeline
	Threads int
	// Unlocked says that others may have committed since Data was listed.
	Unlocked bool
	// Timeline is the metadata table's own. Load sets it, or brings it up to date.
	Timeline *timeline.Timeline
}

// Load lists the timeline.
func (t *Table) Load(ctx context.Context) error {
	var line *timeline.Timeline
	var err error
	if t.Timeline == nil {
		line, err = timeline.Load(ctx, inside{t.Store})
	} else {
		line, err = t.Timeline.Reload(ctx)
	}
	if err == nil {
		t.Timeline = line
	}
	return err
}

// CheckExists refuses a metadata table that is gone, or not of the data table's version.
func (t *Table) CheckExists() error {
	if len(t.Timeline.Commits()) == 0 || (t.Timeline.Layout() == 1) != (t.Version == 6) {
		return errs.New(errs.ErrCorrupt, "%s has no commit", t.Store.Location(t.timelineFolder()))
	}
	return nil
}

func (t *Table) format() *record.Format { return record.FormatOf(t.Version) }

func (t *Table) timelineFolder() string { return path.Join(Root, layout.TimelineOf(t.Version)) }

func (t *Table) pathOf(instant timeline.Instant) string {
	return path.Join(t.timelineFolder(), path.Base(instant.Path()))
}

// firstTime begins the times of the commits that build a partition.
const firstTime = "00000000000000"

// counts reports whether the log blocks written at a time are read.
func (t *Table) counts(time string) bool {
	data, active := t.Data.Find(time)
	if active && data.State != timeline.Completed || !active && t.Unlocked && t.isLater(time) {
		return false
	}
	// In version 6 the metadata table's own commits are those with a suffix.
	if t.Version == 6 && len(time) <= timeLength && !strings.HasPrefix(time, firstTime) && !t.Data.Committed(time) {
		return false
	}
	return t.Timeline.Committed(time)
}

// isLater reports whether a time is after all that Data knows of.
func (t *Table) isLater(time string) bool {
	stem := time[:min(len(time), timeLength)]
	return !strings.HasPrefix(time, firstTime) &&
		!slices.ContainsFunc(t.Data.Instants(), func(i timeline.Instant) bool { return max(i.Time, i.CompletionTime) >= stem })
}

const timeLength = len("yyyyMMddHHmmssSSS")

// compactions returns the times of the completed ones, oldest first.
func (t *Table) compactions() []string {
	var times []string
	for _, instant := range t.Timeline.Instants() {
		if instant.Action == timeline.Commit && instant.State == timeline.Completed {
			times = append(times, instant.Time)
		}
	}
	return times
}

// LastCompaction returns the time of the newest completed compaction, or "".
func (t *Table) LastCompaction() string { return slices.Max(append(t.compactions(), "")) }

// Backlog counts the delta commits that no compaction has folded.
func (t *Table) Backlog() int {
	count, folded := 0, t.LastCompaction()
	for _, commit := range t.Timeline.Commits() {
		if commit.Action == timeline.DeltaCommit && commit.CompletionTime > folded {
			count++
		}
	}
	return count
}

// inside lets package timeline read the metadata table as a table of its own.
type inside struct{ storage.Storage }

func (s inside) Location(name string) string { return s.Storage.Location(path.Join(Root, name)) }

func (s inside) Open(ctx context.Context, name string) (storage.Reader, error) {
	return s.Storage.Open(ctx, path.Join(Root, name))
}

func (s inside) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	return s.Storage.List(ctx, path.Join(Root, folder))
}
