package commit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Tx is an inflight instant, with the table as it stood when the instant began.
// Defer Abort as soon as there is one.
type Tx struct {
	*snapshot.Snapshot
	Instant timeline.Instant

	env   *Env
	owner *presence // nil once the transaction has ended
	// planned means that the instant has a plan, which another process may run too.
	planned bool
	// staged means that a lease may still hold a file of the instant, for its next holder to publish.
	staged bool
	// recorded means that the metadata table may have the instant.
	recorded  bool
	announced []Output
	unsynced  []string // folders

	writing sync.Mutex
	written []Output
}

// Result is what a transaction commits.
type Result struct {
	// Operation is Hudi's name for it, such as UPSERT.
	Operation   string
	Stats       []timeline.WriteStat
	Checkpoints []Checkpoint
	// Schema, unless nil, becomes the table's. It has no meta columns.
	Schema *schema.Schema
	// Extra adds to the commit's extra metadata.
	Extra map[string]string

	// Replaced lists the groups that a replace commit removes.
	Replaced []filegroup.ID
	// Overwrites, unless nil, picks the partitions of which nothing must remain. The
	// commit loses to any write to those.
	Overwrites func(partition string) bool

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
	before, err := tx.Slices(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(tx.written, func(a, b Output) int { return strings.Compare(a.Path(), b.Path()) })
	change := Change{
		Instant: tx.Instant, Operation: result.Operation, Schema: cmp.Or(result.Schema, tx.Schema),
		Before: before, Added: filesOf(tx.written), Replaced: result.Replaced,
	}
	return tx.complete(ctx, change, func(now *Hold) ([]byte, error) {
		if err := tx.checkConflicts(ctx, now, result); err != nil {
			return nil, err
		}
		return tx.record(ctx, now, result)
	})
}

// Complete is Commit for a clean or a restore, which has removed the given files.
func (tx *Tx) Complete(ctx context.Context, content []byte, removed []filegroup.File) error {
	change := Change{Instant: tx.Instant, Schema: tx.Schema, Removed: removed}
	return tx.complete(ctx, change, func(*Hold) ([]byte, error) { return content, nil })
}

func (tx *Tx) complete(ctx context.Context, change Change, decide func(now *Hold) ([]byte, error)) error {
	record, err := tx.env.prepareMetadata(ctx, tx.Snapshot, change)
	if err != nil {
		return tx.Explain(ctx, err)
	}
	if err := tx.Store.Sync(ctx, tx.unsynced...); err != nil {
		return err
	}
	err = tx.env.Locked(ctx, func(now *Hold) error {
		if err := tx.checkStanding(ctx, now); err != nil {
			return err
		}
		content, err := decide(now)
		if err == nil && !slices.Equal(now.Config.MetadataPartitions, tx.Config.MetadataPartitions) {
			record, err = tx.env.prepareMetadata(ctx, now.Snapshot, change)
		}
		if err != nil {
			return err
		}
		tx.recorded = hasMetadata(now.Snapshot)
		if err := record(ctx, now); err != nil {
			return notCommitted(err)
		}
		_, err = now.Complete(ctx, tx.Instant, content)
		return err
	})
	switch {
	case err == nil:
		tx.owner.finish(ctx)
	case errors.Is(err, errs.ErrOutcomeUnknown):
		tx.owner.abandon(ctx)
	default:
		return err
	}
	tx.owner = nil
	return err
}

func filesOf(outputs []Output) []filegroup.File {
	files := make([]filegroup.File, len(outputs))
	for i, output := range outputs {
		files[i] = output.File
	}
	return files
}

// Abort deletes the transaction's files and takes its instant off the timeline;
// a plan stays, for the next run to resume. It does nothing after a commit. If it
// fails, the next writer does the rest.
func (tx *Tx) Abort(ctx context.Context) {
	if tx.owner == nil {
		return
	}
	owner := tx.owner
	tx.owner = nil
	// Undoing a record takes the lock. So does withdrawing a replace commit whose
	// inflight file may come back: without the requested one it is unreadable.
	if tx.recorded || tx.staged && tx.Instant.Action == timeline.ReplaceCommit {
		owner.abandon(ctx)
		return
	}
	stays, err := tx.withdraw(context.WithoutCancel(ctx))
	if err != nil {
		tx.env.Log.Warn("a failed write is left for the next one to roll back", "instant", tx.Instant.Time, "error", err)
	}
	if err != nil || tx.staged || stays && tx.env.claimer() == nil {
		owner.abandon(ctx)
	} else {
		owner.finish(ctx)
	}
}

// withdraw reports whether the instant stays on the timeline.
func (tx *Tx) withdraw(ctx context.Context) (stays bool, err error) {
	line, err := tx.Timeline.Reload(ctx)
	if err != nil {
		return false, err
	}
	_, listed := line.Find(tx.Instant.Time)
	switch {
	case tx.planned && line.Committed(tx.Instant.Time):
		return false, nil // another process ran the same plan, and readers may be using either's files
	case tx.planned && listed && tx.env.claimer() == nil:
		return true, nil // another may be about to
	}
	if err := retention.Delete(ctx, tx.Store, filesOf(tx.announced)); err != nil || tx.planned {
		return listed, err
	}
	return false, timelinewrite.Withdraw(ctx, tx.Store, tx.Config.Version, tx.Instant)
}
