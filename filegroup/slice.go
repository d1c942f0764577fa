// Package filegroup works out which files hold a table's current rows.
//
// A table is split into partitions, and each of those into file groups. A key
// lives in one group. A group's current slice is its newest committed base file
// with the logs of the writes that completed after that file's instant began. In
// table version 6 a log names its slice.
//
// [Current] gives each group's [Slice], and [List] every data file, whether or not it counts.
package filegroup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// ID names a file group.
type ID struct {
	Partition string
	FileID    string
}

// Slice is the files that together hold a group's rows.
type Slice struct {
	ID
	// Base is nil in a group that has only logs.
	Base *File
	// Logs are in the order in which they are merged.
	Logs []File
	// Planned is the pending compaction or clustering that covers the group, if any.
	Planned *timeline.Instant
}

// Files returns the base file, if there is one, and then the logs.
func (s Slice) Files() []File {
	if s.Base == nil {
		return slices.Clone(s.Logs)
	}
	return append([]File{*s.Base}, s.Logs...)
}

// Current returns the current slice of every file group as the timeline has it,
// sorted by partition and file id. Files of later writes are passed over.
// A file that the active timeline needs, and that is missing or cut short, is an error.
func Current(ctx context.Context, store storage.Storage, line *timeline.Timeline) ([]Slice, error) {
	files, err := List(ctx, store)
	if err != nil {
		return nil, err
	}
	return Among(ctx, store, line, files)
}

// Among is Current for a list of the table's files that the caller has.
func Among(ctx context.Context, store storage.Storage, line *timeline.Timeline, files []File) ([]Slice, error) {
	if err := checkHasTimeline(ctx, store, line, files); err != nil {
		return nil, err
	}
	files = slices.SortedFunc(slices.Values(files), File.Compare)
	if current, ok, err := byDigest(ctx, line, files); ok || err != nil {
		return current, err
	}
	commits, err := readCommits(ctx, line)
	if err != nil {
		return nil, err
	}
	replaced := replacedGroups(commits)
	groups := gather(line, files, replaced)
	if err := checkComplete(store, line, commits, groups, replaced); err != nil {
		return nil, err
	}
	return settle(ctx, line, groups, completionTimes(ctx, line))
}

// gather gives each group its newest committed base file and all its committed
// logs. The files are sorted.
func gather(line *timeline.Timeline, files []File, replaced map[ID]bool) map[ID]*Slice {
	groups := map[ID]*Slice{}
	for _, file := range files {
		id := ID{file.Partition, file.FileID}
		if file.capturesChanges || !isVisible(line, file) || replaced[id] {
			continue
		}
		if groups[id] == nil {
			groups[id] = &Slice{ID: id}
		}
		if !file.IsLog() {
			groups[id].Base = &file
			continue
		}
		if line.Layout() != 1 || layout.InstantOfToken(file.Token) != "" {
			file.CommittedSize = file.Size
		}
		groups[id].Logs = append(groups[id].Logs, file)
	}
	return groups
}

func isVisible(line *timeline.Timeline, file File) bool {
	if line.Layout() != 1 || !file.IsLog() {
		return line.Committed(file.Instant)
	}
	// A version 6 log may be named for a compaction that has yet to run.
	opener, _ := line.Find(file.Instant)
	writer := layout.InstantOfToken(file.Token)
	return (opener.Action == timeline.Compaction || line.Committed(file.Instant)) && (writer == "" || line.Committed(writer))
}

// settle cuts each group down to its current slice.
func settle(ctx context.Context, line *timeline.Timeline, groups map[ID]*Slice, completion func(string) (string, error)) ([]Slice, error) {
	if err := markPlanned(ctx, line, groups); err != nil {
		return nil, err
	}
	current := make([]Slice, 0, len(groups))
	for slice := range maps.Values(groups) {
		current = append(current, *slice)
	}
	slices.SortFunc(current, func(a, b Slice) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.FileID, b.FileID))
	})
	for i := range current {
		if err := current[i].settleLogs(completion); err != nil {
			return nil, err
		}
	}
	return current, nil
}

// settleLogs keeps the logs that belong to the base file, and puts those that a
// pending compaction will fold before those that will follow its result.
func (s *Slice) settleLogs(completion func(string) (string, error)) error {
	var baseStart, planStart string
	if s.Base != nil {
		baseStart = s.Base.Instant
	}
	if s.Planned != nil && s.Planned.Action == timeline.Compaction {
		planStart = s.Planned.Time
	}
	var beforePlan, afterPlan []File
	for _, log := range s.Logs {
		completed := log.Instant
		if completed < max(baseStart, planStart) {
			var err error
			if completed, err = completion(log.Instant); err != nil {
				return err
			}
		}
		switch {
		case completed < baseStart:
		case completed < planStart:
			beforePlan = append(beforePlan, log)
		default:
			afterPlan = append(afterPlan, log)
		}
	}
	s.Logs = append(beforePlan, afterPlan...)
	return nil
}

// completionTimes reads history only if an archived instant is asked for.
func completionTimes(ctx context.Context, line *timeline.Timeline) func(string) (string, error) {
	return func(time string) (string, error) {
		if line.Layout() == 1 {
			return time, nil // the log is named for its slice
		}
		if instant, ok := line.Find(time); ok {
			return instant.CompletionTime, nil
		}
		instant, _, err := line.Archived(ctx, time)
		return cmp.Or(instant.CompletionTime, layout.EndOfTime), err // as in Hudi, an unknown one joins the newest slice
	}
}

func markPlanned(ctx context.Context, line *timeline.Timeline, groups map[ID]*Slice) error {
	for _, pending := range line.Pending() {
		planned, err := line.PlannedFileIDs(ctx, pending)
		if err != nil {
			return err
		}
		for partition, fileIDs := range planned {
			for _, fileID := range fileIDs {
				if slice := groups[ID{partition, fileID}]; slice != nil {
					slice.Planned = &pending
				}
			}
		}
	}
	return nil
}
