// Package write applies upserts, inserts, deletes and overwrites to a table as one commit.
//
// The schema is grown to hold the rows, which are conformed to it, keyed and
// grouped by key (Prepared). Each attempt then fills partial rows, locates the
// keys, routes each one's standing change to a file group, places the new keys,
// and writes the groups in parallel. Whole rows move only at that last step;
// until then they are positions in the caller's batches.
//
// An input over the memory budget is spilled as it comes, and then sorted into
// shares by the hash of its keys. Each share is routed on its own, and its rows
// are spilled again by file group, so that it is still one commit.
package write

import (
	"context"

	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Request is one commit to be made.
type Request struct {
	Source      Source
	Replace     Replace
	Checkpoints []commit.Checkpoint
}

// Replace says which stored rows give way to a write's. Its value is Hudi's name for the operation.
type Replace string

// What a write may replace.
const (
	ReplaceNothing    Replace = ""
	ReplacePartitions Replace = "INSERT_OVERWRITE"
	ReplaceAll        Replace = "INSERT_OVERWRITE_TABLE"
)

// Source returns the changes to make to a table as it stands. It is asked once
// for each attempt.
type Source func(ctx context.Context, table *snapshot.Snapshot) (*Prepared, error)

// Source returns changes that were prepared from in, and prepares them again
// whenever the table's schema or keys turn out to be other. Prepared may be nil.
func (in *Input) Source(prepared *Prepared, threads int) Source {
	return func(ctx context.Context, current *snapshot.Snapshot) (*Prepared, error) {
		table, err := asStored(ctx, current)
		if err != nil || prepared.suits(table) {
			return prepared, err
		}
		if err := in.weighStored(ctx, current); err != nil {
			return nil, err
		}
		prepared, err = in.Prepare(ctx, table, threads)
		return prepared, err
	}
}

// Result is what a write did. Instant is empty if there was nothing to commit.
type Result struct {
	Instant string
	Counts
	// Replaced counts the file groups that gave way.
	Replaced int64
	// Evolved says how the schema changed, if it did.
	Evolved string
}

// Run commits a request. When it loses to another writer it starts again under a new instant.
func Run(ctx context.Context, env *commit.Env, request Request) (result Result, err error) {
	err = commit.Retry(ctx, env, func() (err error) {
		result, err = attempt(ctx, env, request)
		return err
	})
	if result.Evolved != "" {
		env.Log.Info("the schema evolved: " + result.Evolved)
	}
	return result, err
}

// DryRun returns what Run would do to a table, and touches nothing.
func DryRun(ctx context.Context, env *commit.Env, current *snapshot.Snapshot, request Request) (Result, error) {
	routed := env.Memory.NewFile()
	defer routed.Close()
	p, err := newPlan(ctx, env, current, request, routed)
	if err != nil {
		return Result{}, err
	}
	return p.result(), nil
}

func attempt(ctx context.Context, env *commit.Env, request Request) (_ Result, err error) {
	var tx *commit.Tx
	err = env.Begin(ctx, func(hold *commit.Hold) (err error) {
		if request.Replace == ReplaceNothing {
			tx, err = hold.StartWrite(ctx)
		} else {
			tx, err = hold.StartReplace(ctx, string(request.Replace))
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	defer tx.Abort(ctx)
	defer func() { err = tx.Explain(ctx, err) }()
	routed := env.Memory.NewFile()
	defer routed.Close()
	p, err := newPlan(ctx, env, tx.Snapshot, request, routed)
	if err != nil {
		return Result{}, err
	}
	if p.empty() && len(request.Checkpoints) == 0 {
		return Result{Counts: p.Counts}, nil
	}
	outcome := p.outcome()
	outcome.Checkpoints = request.Checkpoints
	if outcome.Stats, err = writeFiles(ctx, tx, p); err != nil {
		return Result{}, err
	}
	if err := tx.Commit(ctx, outcome); err != nil {
		return Result{}, err
	}
	result := p.result()
	result.Instant = tx.Instant.Time
	return result, nil
}
