package verify

import (
	"context"
	"maps"
	"path"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// entry is what commits say of a data file, and what a listing does.
type entry struct {
	filegroup.File
	commit string
	rows   int64
	// listedSize is -1 for a file that is not there.
	listedSize int64
}

// ledger holds every file that a commit wrote, by its path.
type ledger map[string]*entry

func (l ledger) add(commit timeline.Instant, metadata *timeline.CommitMetadata, replaced map[filegroup.ID]bool) {
	for partition, fileIDs := range metadata.ReplacedFileIDs {
		for _, fileID := range fileIDs {
			replaced[filegroup.ID{Partition: partition, FileID: fileID}] = true
		}
	}
	for partition, stats := range metadata.WriteStats {
		for _, stat := range stats {
			file, ok := filegroup.ParseFile(partition, path.Base(stat.Path))
			if earlier := l[file.Path()]; ok && (earlier == nil || earlier.Size < stat.Size) { // a log may have been appended to
				file.Size = stat.Size
				l[file.Path()] = &entry{File: file, commit: commit.Time, rows: stat.Writes, listedSize: -1}
			}
		}
	}
}

// checkTimeline reads the record of every instant, active and archived.
func (r *Report) checkTimeline(ctx context.Context, store storage.Storage, line *timeline.Timeline) (ledger, error) {
	history, err := line.History(ctx)
	if err := r.damage(err); err != nil {
		return nil, err
	}
	committed, replaced, last := ledger{}, map[filegroup.ID]bool{}, ""
	for i, instant := range append(history, line.Instants()...) {
		archived := i < len(history)
		switch {
		case instant.State != timeline.Completed:
			r.warn(pendingInstant, "%s %s is %s", instant.Action, instant.Time, instant.State)
			_, err = line.PlannedFileIDs(ctx, instant)
		case instant.Action.WritesData():
			var metadata *timeline.CommitMetadata
			// A version 6 history may have gaps, in which files were replaced.
			if metadata, err = line.CommitMetadata(ctx, instant); err == nil && (!archived || line.Layout() != 1) {
				committed.add(instant, metadata, replaced)
			}
		case archived:
			continue
		default:
			err = timelinewrite.CheckRecord(ctx, store, instant)
		}
		if err == nil || err.Error() == last { // a history file fails alike for each of its instants
			continue
		}
		if last = err.Error(); r.damage(err) != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(committed, func(_ string, e *entry) bool {
		return replaced[filegroup.ID{Partition: e.Partition, FileID: e.FileID}]
	})
	return committed, nil
}
