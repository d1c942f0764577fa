package table

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/create"
	"github.com/parkalake/parka/table/internal/scan"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/table/internal/write"
)

// Batches is a stream of rows, which an error ends. A write may retain each batch
// until it returns, and takes any Arrow types that convert without loss. A read
// gives the types of package schema; retain a batch to keep it past its iteration.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// BatchesOf returns a stream of the given batches.
func BatchesOf(batches ...arrow.RecordBatch) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// Commit is what a write did.
type Commit struct {
	// Instant names the commit on the timeline. It is empty if there was nothing to commit.
	Instant string
	// Inserted, Updated and Deleted count keys, whether or not their change won on
	// ordering. A delete of a key that the table lacks is not counted.
	Inserted, Updated, Deleted int64
	// Duplicates counts the rows that were dropped for another with the same key.
	Duplicates int64
	// Stale counts those of the keys above whose change lost on ordering.
	Stale int64
	// Replaced counts the file groups that an overwrite or [Tx.DeleteAll] removed.
	// Their rows are not read, and so not counted as Deleted.
	Replaced int64
	// Evolved says how the write changed the schema, as in "added tip double;
	// widened n from int to long". It is empty if it did not.
	Evolved string
}

// Upsert inserts the rows whose keys are new and updates the others. Among
// versions of a key the one with the larger ordering value stands, and on a tie
// the later one. A column that the rows lack is stored as null.
//
// A column or struct member that the table lacks is added to it, and a number
// column widens as Hudi allows, unless Options.NoEvolve is set.
func (t *Table) Upsert(ctx context.Context, rows Batches) (Commit, error) {
	return t.writeOne(ctx, write.Upsert, rows, manner{})
}

// UpsertPartial is Upsert, except that a column that the rows lack keeps its
// stored value. A null in a column that they have is stored. A row without an
// ordering value always stands, and one without partition columns stays where it is.
func (t *Table) UpsertPartial(ctx context.Context, rows Batches) (Commit, error) {
	return t.writeOne(ctx, write.Partial, rows, manner{})
}

// Insert is Upsert without looking in the table. The caller knows that the keys
// are new; one that is not ends up with two rows.
func (t *Table) Insert(ctx context.Context, rows Batches) (Commit, error) {
	return t.writeOne(ctx, write.Insert, rows, manner{})
}

// DeleteKeys deletes the rows whose key columns are given. With an ordering value
// a delete competes with the stored row, and without one it wins. Without the
// partition columns it looks in every partition. The table's other columns are passed over.
func (t *Table) DeleteKeys(ctx context.Context, keys Batches) (Commit, error) {
	return t.writeOne(ctx, write.Delete, keys, manner{})
}

// DeleteWhere deletes the rows for which a filter, written as in [Query], is true.
func (t *Table) DeleteWhere(ctx context.Context, where string, args ...any) (Commit, error) {
	if where == "" {
		return Commit{}, errs.New(ErrInvalid, `the filter is empty; to delete every row, give "true"`)
	}
	leave, err := t.enter()
	if err != nil {
		return Commit{}, err
	}
	defer leave()
	query := scan.Query{Columns: []string{schema.RecordKey, schema.PartitionPath}, Where: where, Args: args}
	input := t.newInput()
	defer input.Release()
	return t.run(ctx, write.Request{Source: func(ctx context.Context, current *snapshot.Snapshot) (*write.Prepared, error) {
		plan, err := scan.New(ctx, current, query, t.env.Threads)
		if err != nil {
			return nil, err
		}
		return input.Erasing(ctx, current.Table, plan.Batches(ctx), t.env.Threads)
	}})
}

// manner is all that there is to a write besides its rows.
type manner struct {
	replace     write.Replace
	checkpoints []commit.Checkpoint
	dryRun      bool
}

func (t *Table) writeOne(ctx context.Context, op write.Op, rows Batches, how manner) (Commit, error) {
	leave, err := t.enter()
	if err != nil {
		return Commit{}, err
	}
	defer leave()
	input := t.newInput()
	defer input.Release()
	if err := input.Add(ctx, op, t.sifted(ctx, op, rows)); err != nil {
		return Commit{}, err
	}
	return t.commit(ctx, input, how)
}

func (t *Table) newInput() *write.Input { return &write.Input{Memory: t.env.Memory} }

func (t *Table) commit(ctx context.Context, input *write.Input, how manner) (Commit, error) {
	current, err := t.env.Snapshot(ctx)
	mayCreate := errors.Is(err, ErrNotFound) && t.createOnWrite
	if err == nil {
		err = t.env.CheckWritable(ctx, current)
	}
	if err == nil && how.replace != write.ReplaceNothing {
		err = current.Config.CheckReplace("overwrite")
	}
	if err != nil && !mayCreate {
		return Commit{}, err
	}
	if input.Empty() && len(how.checkpoints) == 0 && (mayCreate || how.replace != write.ReplaceAll) {
		return Commit{}, nil
	}
	var prepared *write.Prepared
	switch {
	case mayCreate && how.dryRun:
		_, prepared, err = t.draftFor(ctx, input)
		if err != nil {
			return Commit{}, err
		}
		counts, err := prepared.Alone(ctx, t.env.Threads)
		return commitOf(write.Result{Counts: counts}), err
	case mayCreate:
		prepared, err = t.createFor(ctx, input)
	default:
		input.Evolution = t.evolution()
		prepared, err = input.Source(nil, t.env.Threads)(ctx, current)
	}
	if err != nil {
		return Commit{}, err
	}
	request := write.Request{Source: input.Source(prepared, t.env.Threads), Replace: how.replace, Checkpoints: how.checkpoints}
	if how.dryRun {
		result, err := write.DryRun(ctx, t.env, current, request)
		return commitOf(result), err
	}
	return t.run(ctx, request)
}

// draftFor checks the input against the table that it would create. Where the
// caller has given that a schema, the rows must fit it.
func (t *Table) draftFor(ctx context.Context, input *write.Input) (*sliceio.Table, *write.Prepared, error) {
	draft, err := t.wanted.Draft(t.env.Store, input.Schema)
	if err != nil {
		return nil, nil, input.InFirstFile(err)
	}
	draft.Memory, input.Evolution = t.env.Memory, write.Evolution{Refuse: t.noEvolve || t.wanted.Schema != nil || t.wanted.Default != nil}
	prepared, err := input.Prepare(ctx, draft, t.env.Threads)
	return draft, prepared, err
}

// createFor makes the table once the input has passed its checks. If another
// process was quicker it returns no changes, since that table may differ.
func (t *Table) createFor(ctx context.Context, input *write.Input) (*write.Prepared, error) {
	draft, prepared, err := t.draftFor(ctx, input)
	if err == nil {
		err = prepared.CheckAlone(ctx, t.env.Threads)
	}
	if err != nil {
		return nil, err
	}
	input.Evolution = t.evolution()
	if err = create.Store(ctx, draft); !errors.Is(err, ErrExists) {
		return prepared, err
	}
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return nil, t.checkAgrees(current.Table)
}

func (t *Table) run(ctx context.Context, request write.Request) (Commit, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return Commit{}, ctx.Err()
	}
	result, err := write.Run(ctx, t.env, request)
	if result.Instant != "" {
		t.afterWrite(ctx)
	}
	return commitOf(result), err
}

func commitOf(r write.Result) Commit {
	return Commit{
		Instant: r.Instant, Inserted: r.Inserted, Updated: r.Updated, Deleted: r.Deleted, Duplicates: r.Duplicates, Stale: r.Stale,
		Replaced: r.Replaced, Evolved: r.Evolved,
	}
}
