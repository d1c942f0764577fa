package commit

import (
	"context"
	"path"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// A plan that is run in steps has no one owner. Any number of tasks write its
// files without the lock, and while it is pending only a rollback deletes them.

const stepsFolder = layout.Claims + "/steps"

// StepsOf is the folder in which the tasks of a plan keep their notes.
func StepsOf(instant string) string { return stepsFolder + "/" + instant }

// InSteps returns the pending plans that are run in steps, and clears away what is left of the others.
func (h *Hold) InSteps(ctx context.Context) (pending []string, err error) {
	folders, err := h.Store.List(ctx, stepsFolder)
	for _, folder := range folders {
		if instant, listed := h.Timeline.Find(folder.Name); listed && instant.State != timeline.Completed {
			pending = append(pending, folder.Name)
		} else if layout.IsTime(folder.Name) {
			h.env.clearSteps(ctx, h.Timeline, folder.Name)
		}
	}
	return pending, err
}

// Divide makes a plan inflight for tasks to join. If it is fresh, so that none has,
// what an earlier run of the whole plan wrote is cleared away.
func (h *Hold) Divide(ctx context.Context, pending timeline.Instant, fresh bool) error {
	if err := h.checkTakeable(ctx, pending); err != nil {
		return err
	}
	if fresh {
		alive, err := h.IsAlive(ctx, pending.Time)
		if err != nil {
			return err
		}
		if alive {
			return errs.New(errs.ErrConflict, "another process is running all of compaction %s; wait for it, or stop it", pending.Time)
		}
	}
	switch {
	case pending.State == timeline.Requested:
		if err := h.put(ctx, timeline.Instant{Time: pending.Time, Action: pending.Action, State: timeline.Inflight}, nil); err != nil {
			return err
		}
	case fresh:
		if err := h.clearAttempt(ctx, pending); err != nil {
			return err
		}
	}
	return h.Store.Sync(ctx, layout.TimelineOf(h.Config.Version))
}

func (h *Hold) checkTakeable(ctx context.Context, pending timeline.Instant) error {
	undoing, err := h.pendingRollbacks(ctx)
	if err != nil {
		return err
	}
	if _, doomed := undoing[pending.Time]; doomed {
		return errs.New(errs.ErrConflict, "compaction %s is being rolled back", pending.Time)
	}
	return h.env.checkNoOtherEngine(ctx, pending.Time)
}

func (e *Env) checkNoOtherEngine(ctx context.Context, instant string) error {
	beat, err := e.heartbeat(ctx, instant)
	if e.isBeating(beat) && beat.Size == 0 {
		return errs.New(errs.ErrConflict, "another engine is running compaction %s; wait for it, or stop it", instant)
	}
	return err
}

// Gather takes an inflight plan on, to commit the files that its tasks have made.
// Their heartbeat does not keep it off, and End deletes none of the files.
func (h *Hold) Gather(ctx context.Context, pending timeline.Instant) (tx *Tx, end func(), err error) {
	if err := h.checkTakeable(ctx, pending); err != nil {
		return nil, nil, err
	}
	owner, err := h.env.claim(ctx, pending.Time)
	if err != nil {
		return nil, nil, err
	}
	if owner == nil {
		return nil, nil, Lost("another process is committing compaction %s", pending.Time)
	}
	tx = h.newTx(pending, owner)
	tx.planned = true
	end = func() {
		if tx.owner != nil {
			owner.abandon(ctx)
		}
	}
	if err = owner.startHeartbeat(ctx); err == nil {
		err = h.clearOthers(ctx, pending)
	}
	if err != nil {
		end()
		return nil, nil, err
	}
	return tx, end, nil
}

// clearOthers removes the files of another engine's dead run of a plan, and the record of a commit that failed.
func (h *Hold) clearOthers(ctx context.Context, pending timeline.Instant) error {
	files, err := h.Files(ctx)
	if err != nil {
		return err
	}
	if err := h.Confirm(ctx); err != nil {
		return err
	}
	if err := h.undoMetadata(ctx, pending, ""); err != nil {
		return notCommitted(err)
	}
	return retention.Delete(ctx, h.Store, slices.DeleteFunc(files, func(f filegroup.File) bool {
		return f.Instant != pending.Time || f.IsLog() || f.Token == writeToken
	}))
}

// Include makes a whole base file that a task wrote part of the commit, as Write would have.
func (tx *Tx) Include(output Output) timeline.WriteStat {
	tx.written, tx.unsynced = append(tx.written, output), append(tx.unsynced, output.Partition)
	stat := timeline.WriteStat{FileID: output.FileID, Path: output.Path(), Partition: output.Partition, PrevCommit: "null", Size: output.Size}
	if output.Replaces != nil {
		stat.PrevCommit, stat.PrevBaseFile = output.Replaces.Instant, output.Replaces.Name()
	}
	return stat
}

// clearSteps removes what tasks have left of a plan that is no longer pending. The notes
// go last, since it is by them that the next compaction finds the rest.
func (e *Env) clearSteps(ctx context.Context, line *timeline.Timeline, instant string) {
	strays, err := e.straysOf(ctx, line, instant)
	if err == nil {
		err = retention.Delete(ctx, e.Store, strays)
	}
	if err != nil {
		e.Log.Warn("files of a compaction's tasks are left behind; the next compaction removes them", "instant", instant, "error", err)
		return
	}
	e.unclaimed(instant).finish(ctx)
	e.DropNotes(ctx, instant)
}

// DropNotes removes the notes of a plan that has ended.
func (e *Env) DropNotes(ctx context.Context, instant string) {
	if err := e.Store.Delete(context.WithoutCancel(ctx), StepsOf(instant)); err != nil {
		e.Log.Debug("a compaction's notes are left for the next one to remove", "instant", instant, "error", err)
	}
}

// straysOf returns the files that tasks made for a plan that was rolled back, or
// that another engine committed with files of its own.
func (e *Env) straysOf(ctx context.Context, line *timeline.Timeline, instant string) ([]filegroup.File, error) {
	completed, listed := line.Find(instant)
	if !listed && line.Committed(instant) { // older than the timeline, so its files may be live
		return nil, nil
	}
	committed := map[filegroup.ID]string{}
	if listed {
		metadata, err := line.CommitMetadata(ctx, completed)
		if err != nil {
			return nil, err
		}
		for partition, stats := range metadata.WriteStats {
			for _, stat := range stats {
				committed[filegroup.ID{Partition: partition, FileID: stat.FileID}] = path.Base(stat.Path)
			}
		}
	}
	files, err := e.outputsOf(ctx, instant)
	return slices.DeleteFunc(files, func(f filegroup.File) bool {
		other := committed[filegroup.ID{Partition: f.Partition, FileID: f.FileID}]
		return f.Token != writeToken || listed && (other == "" || other == f.Name())
	}), err
}
