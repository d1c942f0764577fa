// Package write applies upserts, inserts and deletes to a table as one commit.
//
// Rows are conformed to the schema, keyed and grouped by key (Changes). Each
// attempt then locates the keys, routes each one's standing change to a file
// group, places the new keys, and writes the groups in parallel. Rows move only
// at that last step; until then they are positions in the caller's batches.
package write

import (
	"context"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Source returns the changes to make to a table as it stands. It is asked once
// for each attempt.
type Source func(ctx context.Context, table *snapshot.Snapshot) (*Changes, error)

// Source returns changes that were prepared from in, and prepares them again
// whenever the table's schema turns out to be another.
func (in *Input) Source(prepared *Changes, threads int) Source {
	return func(ctx context.Context, table *snapshot.Snapshot) (_ *Changes, err error) {
		if prepared == nil || !prepared.schema.Equal(table.Schema) {
			prepared, err = in.Prepare(ctx, table.Table, threads)
		}
		return prepared, err
	}
}

// Result is what a write did. Instant is empty if there was nothing to commit.
type Result struct {
	Instant string
	Counts
}

// Run commits the changes, with the checkpoints. When it loses to another writer
// it starts again under a new instant.
func Run(ctx context.Context, env *commit.Env, source Source, checkpoints []commit.Checkpoint) (result Result, err error) {
	err = commit.Retry(ctx, env, func() (err error) {
		result, err = attempt(ctx, env, source, checkpoints)
		return err
	})
	return result, err
}

func attempt(ctx context.Context, env *commit.Env, source Source, checkpoints []commit.Checkpoint) (_ Result, err error) {
	var tx *commit.Tx
	err = env.Begin(ctx, func(hold *commit.Hold) (err error) {
		tx, err = hold.StartWrite(ctx)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	defer tx.Abort(ctx)
	defer func() { err = tx.Explain(ctx, err) }()
	changes, err := source(ctx, tx.Snapshot)
	if err != nil {
		return Result{}, err
	}
	routes, err := locate(ctx, tx.Snapshot, changes, env.Threads)
	if err != nil {
		return Result{}, err
	}
	jobs, err := placer{routes: routes, table: tx.Config, random: env.Random, threads: env.Threads}.jobs()
	if err != nil {
		return Result{}, err
	}
	if len(jobs) == 0 && len(checkpoints) == 0 && routes.Inserted+routes.Updated+routes.Deleted == 0 {
		return Result{Counts: routes.Counts}, nil
	}
	outcome := commit.Result{Operation: string(changes.op), Checkpoints: checkpoints}
	for _, j := range jobs {
		if j.rewrite || j.needsThisBase {
			outcome.BoundToBase = append(outcome.BoundToBase, j.slice.ID)
		}
	}
	if outcome.Stats, err = writeFiles(ctx, tx, changes, jobs, env.Threads); err != nil {
		return Result{}, err
	}
	if changes.op != Insert {
		outcome.Check = keysUntouched(tx.Snapshot, changes, env.Threads)
	}
	if err := tx.Commit(ctx, outcome); err != nil {
		return Result{}, err
	}
	return Result{Instant: tx.Instant.Time, Counts: routes.Counts}, nil
}

func locate(ctx context.Context, table *snapshot.Snapshot, changes *Changes, threads int) (*routes, error) {
	all, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	slices := changes.inScope(all)
	if err := changes.checkStoredSpellings(ctx, table.Table, slices, threads); err != nil {
		return nil, err
	}
	var held keyset.Groups[index.Holding]
	if changes.op != Insert && changes.keys.Len() > 0 && len(slices) > 0 {
		if held, err = index.Locate(ctx, table.Table, slices, changes.keys, threads); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return route(changes, slices, held), nil
}

// keysUntouched adds to Hudi's conflict check, which compares only file groups
// and so lets two writers insert the same new key.
func keysUntouched(table *snapshot.Snapshot, changes *Changes, threads int) func(context.Context, []filegroup.Slice) error {
	return func(ctx context.Context, written []filegroup.Slice) error {
		held, err := index.Locate(ctx, table.Table, changes.inScope(written), changes.keys, threads)
		if err != nil {
			return err
		}
		if found := held.All(); len(found) > 0 {
			return commit.Lost("another writer changed a file group that holds key %q", changes.keys.Keys()[found[0].Key])
		}
		return nil
	}
}
