package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/timeline"
)

// checkStanding makes sure that the instant is still ours to complete, and that
// the table on which it began has not been taken back.
func (tx *Tx) checkStanding(ctx context.Context, now *Hold) error {
	if err := now.checkStillWritable(ctx, tx.Snapshot); err != nil {
		return err
	}
	if now.Config.Version != tx.Config.Version || now.Config.Index != tx.Config.Index {
		return Lost("the table's version or index has changed")
	}
	undoing, err := now.pendingRollbacks(ctx)
	if err != nil {
		return err
	}
	// A rollback deletes the files first and the instant last.
	_, doomed := undoing[tx.Instant.Time]
	if instant, listed := now.Timeline.Find(tx.Instant.Time); !listed || instant.State != timeline.Inflight || doomed {
		return Lost("another writer rolled back or finished instant %s; if that was Spark, give it the shared lock", tx.Instant.Time)
	}
	if tx.Instant.Action == timeline.Restore {
		return nil
	}
	for time := range undoing {
		if now.Timeline.Committed(time) {
			return Lost("commit %s is being rolled back", time)
		}
	}
	if isRestoring(now.Timeline) {
		return Lost("the table is being restored")
	}
	return nil
}

func (tx *Tx) checkConflicts(ctx context.Context, now *Hold, result Result) error {
	for _, commit := range tx.Timeline.Commits() {
		if !now.Timeline.Committed(commit.Time) {
			return Lost("commit %s, on which this one builds, was rolled back", commit.Time)
		}
	}
	if err := tx.checkSlicesStand(now.Timeline); err != nil {
		return err
	}
	if tx.planned {
		if err := tx.checkOutputs(ctx); err != nil || tx.Instant.Action == timeline.Compaction {
			return err
		}
	} else if err := tx.checkOrder(now, result); err != nil {
		return err
	}
	others, err := tx.touchedSince(ctx, now)
	if err != nil {
		return err
	}
	changed := changedGroups(result)
	if err := others.checkOverlap(tx, changed, result); err != nil {
		return err
	}
	if len(others.written) > 0 && result.Check != nil {
		current, err := now.Slices(ctx)
		if err != nil {
			return err
		}
		if err := result.Check(ctx, slices.DeleteFunc(current, func(s filegroup.Slice) bool { return others.written[s.ID] == "" })); err != nil {
			return now.Explain(ctx, err)
		}
	}
	return tx.displacePlans(ctx, now, changed)
}

// checkOrder keeps the schema and the checkpoints with the newest commit. Spark
// takes that to be the last one requested, and version 6 records no other order.
func (tx *Tx) checkOrder(now *Hold, result Result) error {
	if !now.Schema.Equal(tx.Schema) {
		return Lost("another writer changed the schema")
	}
	mustBeLast := result.Schema != nil && !result.Schema.Equal(tx.Schema) || len(result.Checkpoints) > 0 && tx.Config.Version == 6
	for _, commit := range now.Timeline.Commits() {
		if mustBeLast && commit.Time > tx.Instant.Time {
			return Lost("the later instant %s has completed first", commit.Time)
		}
	}
	return nil
}

func changedGroups(result Result) []filegroup.ID {
	changed := slices.Clone(result.Replaced)
	for _, stat := range result.Stats {
		changed = append(changed, filegroup.ID{Partition: stat.Partition, FileID: stat.FileID})
	}
	return changed
}

// touched holds, for file groups, an instant that has touched them.
type touched struct {
	// written were changed or replaced by a commit.
	written map[filegroup.ID]string
	// compacted were compacted, or are planned to be, under an instant later than ours.
	compacted map[filegroup.ID]string
}

func (tx *Tx) touchedSince(ctx context.Context, now *Hold) (touched, error) {
	found := touched{written: map[filegroup.ID]string{}, compacted: map[filegroup.ID]string{}}
	for _, pending := range tx.Timeline.Pending() {
		if _, listed := now.Timeline.Find(pending.Time); !listed && pending.Action.WritesData() && now.Timeline.Committed(pending.Time) {
			return found, Lost("instant %s may have completed and been archived meanwhile", pending.Time)
		}
	}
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
	for _, pending := range now.Timeline.Pending() {
		if pending.Action == timeline.Compaction && pending.Time > tx.Instant.Time {
			fileIDs, err := now.Timeline.PlannedFileIDs(ctx, pending)
			if err != nil {
				return found, err
			}
			note(found.compacted, fileIDs, pending.Time)
		}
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

func (t touched) checkOverlap(tx *Tx, changed []filegroup.ID, result Result) error {
	for _, id := range changed {
		if instant := t.written[id]; instant != "" {
			return Lost("instant %s changes file group %s too", instant, id.FileID)
		}
	}
	for id := range t.written {
		if result.Overwrites != nil && result.Overwrites(id.Partition) {
			return Lost("another writer changed a partition that this write replaces")
		}
	}
	bound := result.BoundToBase
	if tx.Config.Version == 6 {
		bound = changed // a log is named for its base file
	}
	for _, id := range bound {
		if instant := t.compacted[id]; instant != "" {
			return Lost("instant %s compacts file group %s", instant, id.FileID)
		}
	}
	return nil
}

// checkOutputs makes sure that a plan's files are exactly ours, which they would
// not be if another engine were running it too.
func (tx *Tx) checkOutputs(ctx context.Context) error {
	files, err := tx.env.outputsOf(ctx, tx.Instant.Time)
	if err != nil {
		return err
	}
	missing := map[string]bool{}
	for _, output := range tx.written {
		missing[output.Path()] = true
	}
	for _, file := range files {
		if !missing[file.Path()] {
			return errs.New(errs.ErrConflict, "another engine is running %s %s too: it wrote %s", tx.Instant.Action, tx.Instant.Time, file.Path())
		}
		delete(missing, file.Path())
	}
	if len(missing) > 0 {
		return fmt.Errorf("%d of the files of %s %s were deleted before its commit; run it again", len(missing), tx.Instant.Action, tx.Instant.Time)
	}
	return nil
}
