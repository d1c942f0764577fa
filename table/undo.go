package table

import (
	"context"

	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/undo"
	"github.com/parkalake/parka/timeline"
)

func attachRestore(env *commit.Env) {
	env.FinishRestore = func(ctx context.Context, hold *commit.Hold, pending timeline.Instant) error {
		return undo.FinishRestore(ctx, env, hold, pending)
	}
}

// Savepoint keeps the table as it stood at a commit from being cleaned or archived,
// and returns that commit's instant. At is an instant, a time in RFC 3339, or empty
// for the newest commit. If its files have been cleaned it fails with [ErrExpired].
func (t *Table) Savepoint(ctx context.Context, at string) (string, error) {
	leave, err := t.enter()
	if err != nil {
		return "", err
	}
	defer leave()
	return undo.Savepoint(ctx, t.env, at)
}

// DeleteSavepoint deletes the savepoint at a commit, or the newest one if at is
// empty, and returns its instant.
func (t *Table) DeleteSavepoint(ctx context.Context, at string) (string, error) {
	leave, err := t.enter()
	if err != nil {
		return "", err
	}
	defer leave()
	return undo.DeleteSavepoint(ctx, t.env, at)
}

// UndoOptions adjust a restore or a rollback.
type UndoOptions struct {
	// DryRun makes the checks, says what would be undone and changes nothing.
	DryRun bool
}

// Undoing is what a restore or a rollback did.
type Undoing struct {
	// Instant is its own, or empty if there was nothing to do.
	Instant string
	// Target is the commit that was restored, or the instant that was rolled back.
	Target string
	// Undone lists the instants that left the timeline, newest first.
	Undone []string
	// Files counts the data files that were deleted.
	Files int
}

// Restore takes the table back, for good, to how it stood when a commit completed:
// rows, schema and checkpoints. At is an instant or a time in RFC 3339. The commit
// needs no savepoint, but if its files have been cleaned Restore fails with
// [ErrExpired], and while another writer is at work with [ErrConflict].
func (t *Table) Restore(ctx context.Context, at string, options UndoOptions) (Undoing, error) {
	return t.undo(ctx, undo.Restore, at, options)
}

// Rollback undoes, for good, the commit that completed last or a pending instant whose writer is dead.
func (t *Table) Rollback(ctx context.Context, instant string, options UndoOptions) (Undoing, error) {
	return t.undo(ctx, undo.Rollback, instant, options)
}

type undoFunc func(ctx context.Context, env *commit.Env, at string, dryRun bool) (undo.Result, error)

func (t *Table) undo(ctx context.Context, run undoFunc, at string, options UndoOptions) (Undoing, error) {
	leave, err := t.enter()
	if err != nil {
		return Undoing{}, err
	}
	defer leave()
	result, err := run(ctx, t.env, at, options.DryRun)
	if result.Instant != "" && !options.DryRun {
		t.afterCommit(ctx)
	}
	return Undoing(result), err
}
