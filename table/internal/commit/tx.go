package commit

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Tx is an inflight instant, with the table as it stood when the instant began.
// Defer Abort as soon as there is one.
type Tx struct {
	*snapshot.Snapshot
	Instant timeline.Instant

	env       *Env
	owner     *presence // nil once the transaction has ended
	announced []filegroup.File
	unsynced  []string // folders
}

// Result is what a transaction commits.
type Result struct {
	// Operation is Hudi's name for it, such as UPSERT.
	Operation   string
	Stats       []timeline.WriteStat
	Checkpoints []Checkpoint
	// BoundToBase lists the groups whose files would be wrong if a compaction that
	// was planned since gave the group another base file. Any other log just joins it.
	BoundToBase []filegroup.ID
	// Check runs under the lock if other writes have completed since this one
	// began. It is given the current slices of the groups that they wrote, and
	// returns an error from Lost if this write must be made again. It may be nil.
	Check func(ctx context.Context, written []filegroup.Slice) error
}

// Checkpoint moves a caller's named position from one value to the next.
type Checkpoint struct {
	Name, From, To string
}

// Commit makes the transaction's files part of the table, or fails and leaves
// them to Abort. After ErrOutcomeUnknown, Abort touches nothing.
func (tx *Tx) Commit(ctx context.Context, result Result) error {
	if err := tx.Store.Sync(ctx, tx.unsynced...); err != nil {
		return err
	}
	err := tx.env.hold(ctx, func(now *Hold) error {
		if err := tx.checkConflicts(ctx, now, result); err != nil {
			return err
		}
		content, err := tx.record(ctx, now, result)
		if err != nil {
			return err
		}
		completed := timeline.Instant{Time: tx.Instant.Time, Action: tx.Instant.Action, State: timeline.Completed}
		if completed.Action == timeline.Compaction {
			completed.Action = timeline.Commit
		}
		if completed.CompletionTime, err = now.nextTime(ctx); err != nil {
			return err
		}
		return timelinewrite.Publish(ctx, tx.Store, completed, content)
	})
	switch {
	case err == nil:
		tx.owner.finish(ctx)
	case errors.Is(err, errs.ErrOutcomeUnknown):
		tx.owner.abandon()
	default:
		return err
	}
	tx.owner = nil
	return err
}

func (tx *Tx) record(ctx context.Context, now *Hold, result Result) ([]byte, error) {
	checkpoints, err := now.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	for _, step := range result.Checkpoints {
		if stored := checkpoints[step.Name]; stored != step.From {
			return nil, errs.New(errs.ErrConflict, "checkpoint %q is at %q, not %q: another writer has moved it; go on from where it is",
				step.Name, stored, step.From)
		}
		checkpoints[step.Name] = step.To
	}
	carried, err := json.Marshal(checkpoints)
	if err != nil {
		return nil, err
	}
	metadata := &timeline.CommitMetadata{
		WriteStats: map[string][]timeline.WriteStat{},
		Compacted:  tx.Instant.Action == timeline.Compaction,
		Extra:      map[string]string{snapshot.SchemaKey: tx.Schema.Avro(), snapshot.CheckpointsKey: string(carried)},
		Operation:  result.Operation,
	}
	for _, stat := range result.Stats {
		metadata.WriteStats[stat.Partition] = append(metadata.WriteStats[stat.Partition], stat)
	}
	return timelinewrite.EncodeCommit(metadata)
}

// Abort deletes the transaction's files and takes its instant off the timeline;
// a compaction stays, for the next one to resume. It does nothing after a commit. If it fails, the
// next writer does the rest.
func (tx *Tx) Abort(ctx context.Context) {
	if tx.owner == nil {
		return
	}
	if err := tx.withdraw(context.WithoutCancel(ctx)); err != nil {
		tx.env.Log.Warn("a failed write is left for the next one to roll back", "instant", tx.Instant.Time, "error", err)
		tx.owner.abandon()
	} else {
		tx.owner.finish(ctx)
	}
	tx.owner = nil
}

func (tx *Tx) withdraw(ctx context.Context) error {
	line, err := tx.Timeline.Reload(ctx)
	if err != nil {
		return err
	}
	if instant, _ := line.Find(tx.Instant.Time); instant.State == timeline.Completed {
		return nil // another engine ran the same plan, and readers may be using either's files
	}
	if err := tx.env.deleteFiles(ctx, tx.announced); err != nil {
		return err
	}
	if tx.Instant.Action == timeline.Compaction {
		return nil
	}
	return timelinewrite.Withdraw(ctx, tx.Store, tx.Instant)
}
