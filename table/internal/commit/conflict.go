package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/timeline"
)

// ErrLost marks a conflict after which the same write can be made again.
var ErrLost = errs.New(errs.ErrConflict, "lost to another writer")

// Lost returns an error that matches ErrLost.
func Lost(format string, args ...any) error { return errs.New(ErrLost, format, args...) }

func (tx *Tx) checkConflicts(ctx context.Context, now *Hold, result Result) error {
	// A rollback deletes the files first and the instant last.
	started, err := now.startedRollbacks(ctx, now.Timeline.Pending())
	if err != nil {
		return err
	}
	_, undoing := started[tx.Instant.Time]
	if instant, _ := now.Timeline.Find(tx.Instant.Time); instant != tx.Instant || undoing || slices.Contains(now.rollingBack, tx.Instant.Time) {
		return Lost("another engine rolled back or finished instant %s; give it the shared lock", tx.Instant.Time)
	}
	if tx.Instant.Action == timeline.Compaction {
		return tx.checkOutputs(ctx)
	}
	if !now.Schema.Equal(tx.Schema) {
		return Lost("another writer changed the schema")
	}
	others, err := tx.completedSince(ctx, now)
	if err != nil {
		return err
	}
	if err := errors.Join(others.checkOverlap(result), tx.checkPending(ctx, now, result)); err != nil {
		return err
	}
	if len(others.written) == 0 || result.Check == nil {
		return nil
	}
	current, err := now.Slices(ctx)
	if err != nil {
		return err
	}
	return result.Check(ctx, slices.DeleteFunc(current, func(s filegroup.Slice) bool { return others.written[s.ID] == "" }))
}

// overlaps holds, for file groups, an instant that has touched them.
type overlaps struct {
	// written were changed or replaced by a write.
	written map[filegroup.ID]string
	// compacted were compacted under an instant later than ours.
	compacted map[filegroup.ID]string
}

func (tx *Tx) completedSince(ctx context.Context, now *Hold) (overlaps, error) {
	found := overlaps{written: map[filegroup.ID]string{}, compacted: map[filegroup.ID]string{}}
	for _, commit := range now.Timeline.Commits() {
		if tx.Timeline.Committed(commit.Time) {
			continue
		}
		metadata, err := now.Timeline.CommitMetadata(ctx, commit)
		if err != nil {
			return found, err
		}
		into := found.written
		if metadata.Compacted || metadata.Operation == "COMPACT" {
			if into = found.compacted; commit.Time < tx.Instant.Time {
				continue
			}
		}
		for partition, stats := range metadata.WriteStats {
			for _, stat := range stats {
				into[filegroup.ID{Partition: partition, FileID: stat.FileID}] = commit.Time
			}
		}
		note(into, metadata.ReplacedFileIDs, commit.Time)
	}
	return found, nil
}

func note(groups map[filegroup.ID]string, fileIDs map[string][]string, instant string) {
	for partition, ids := range fileIDs {
		for _, id := range ids {
			groups[filegroup.ID{Partition: partition, FileID: id}] = instant
		}
	}
}

func (o overlaps) checkOverlap(result Result) error {
	for _, stat := range result.Stats {
		if instant := o.written[filegroup.ID{Partition: stat.Partition, FileID: stat.FileID}]; instant != "" {
			return Lost("instant %s changes file group %s too", instant, stat.FileID)
		}
	}
	for _, id := range result.BoundToBase {
		if instant := o.compacted[id]; instant != "" {
			return Lost("instant %s compacts file group %s", instant, id.FileID)
		}
	}
	return nil
}

func (tx *Tx) checkPending(ctx context.Context, now *Hold, result Result) error {
	planned := overlaps{written: map[filegroup.ID]string{}, compacted: map[filegroup.ID]string{}}
	for _, pending := range now.Timeline.Pending() {
		fileIDs, err := now.Timeline.PlannedFileIDs(ctx, pending)
		switch {
		case err != nil:
			return err
		case pending.Action != timeline.Compaction:
			note(planned.written, fileIDs, pending.Time)
		case pending.Time > tx.Instant.Time:
			note(planned.compacted, fileIDs, pending.Time)
		}
	}
	return planned.checkOverlap(result)
}

// checkOutputs makes sure that each compacted group has exactly one new file,
// which it would not if another engine were running the same plan.
func (tx *Tx) checkOutputs(ctx context.Context) error {
	files, err := tx.env.filesOf(ctx, tx.Instant.Time)
	if err != nil {
		return err
	}
	missing := map[string]bool{}
	for _, file := range tx.announced {
		missing[file.Path()] = true
	}
	for _, file := range files {
		if !missing[file.Path()] {
			return errs.New(errs.ErrConflict, "another engine is running compaction %s too: it wrote %s", tx.Instant.Time, file.Path())
		}
		delete(missing, file.Path())
	}
	if len(missing) > 0 {
		return fmt.Errorf("%d of the files of compaction %s were deleted before its commit; run it again", len(missing), tx.Instant.Time)
	}
	return nil
}
