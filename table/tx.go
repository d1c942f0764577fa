package table

import (
	"context"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/write"
)

// Tx gathers upserts, deletes and checkpoints for one commit. Changes to a key
// take effect in the order in which they were added. Nothing is locked, checked
// or written before Commit. A Tx is for one goroutine.
type Tx struct {
	table *Table
	input *write.Input
	how   manner
	done  bool
}

// Begin starts a transaction. End it with Commit or Discard.
func (t *Table) Begin(ctx context.Context) (*Tx, error) {
	leave, err := t.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &Tx{table: t, input: t.newInput()}, nil
}

// Upsert adds rows, as [Table.Upsert] takes them.
func (tx *Tx) Upsert(ctx context.Context, rows Batches) error { return tx.add(ctx, write.Upsert, rows) }

// UpsertPartial adds rows, as [Table.UpsertPartial] takes them.
func (tx *Tx) UpsertPartial(ctx context.Context, rows Batches) error {
	return tx.add(ctx, write.Partial, rows)
}

// DeleteAll removes every stored row and every change added so far, in the same
// commit as the changes that follow and all of the checkpoints.
func (tx *Tx) DeleteAll() {
	tx.input.Release()
	tx.how.replace = write.ReplaceAll
}

// DeleteKeys adds deletes, as [Table.DeleteKeys] takes them.
func (tx *Tx) DeleteKeys(ctx context.Context, keys Batches) error {
	return tx.add(ctx, write.Delete, keys)
}

var errTxDone = errs.New(ErrInvalid, "the transaction has ended")

func (tx *Tx) add(ctx context.Context, op write.Op, rows Batches) error {
	if tx.done {
		return errTxDone
	}
	return tx.input.Add(ctx, op, tx.table.sifted(ctx, op, rows))
}

// Checkpoint moves the caller's named position, such as an offset in a stream,
// together with the rows. The commit fails with [ErrConflict] unless the table
// still has it at from, which is "" at first. So the same changes are never
// applied twice, even by a second process. Names and positions are UTF-8 text.
func (tx *Tx) Checkpoint(name, from, to string) {
	tx.how.checkpoints = append(tx.how.checkpoints, commit.Checkpoint{Name: name, From: from, To: to})
}

// Commit applies everything or nothing, and ends the transaction.
func (tx *Tx) Commit(ctx context.Context) (Commit, error) {
	defer tx.Discard()
	return tx.commit(ctx, tx.how)
}

// DryRun checks the changes and counts what Commit would do to the table as it
// stands. It touches nothing, and leaves the transaction open.
func (tx *Tx) DryRun(ctx context.Context) (Commit, error) {
	return tx.commit(ctx, manner{replace: tx.how.replace, dryRun: true})
}

func (tx *Tx) commit(ctx context.Context, how manner) (Commit, error) {
	if tx.done {
		return Commit{}, errTxDone
	}
	leave, err := tx.table.enter()
	if err != nil {
		return Commit{}, err
	}
	defer leave()
	for _, c := range how.checkpoints {
		if !utf8.ValidString(c.Name) || !utf8.ValidString(c.To) {
			return Commit{}, errs.New(ErrInvalid, "checkpoint %q at %q is not UTF-8 text; encode binary positions, in base64 for one", c.Name, c.To)
		}
	}
	return tx.table.commit(ctx, tx.input, how)
}

// Discard ends the transaction without a commit. After Commit it does nothing.
func (tx *Tx) Discard() {
	tx.done = true
	tx.input.Release()
}

// Checkpoint returns where [Tx.Checkpoint] last left a named position, or "".
func (t *Table) Checkpoint(ctx context.Context, name string) (string, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return "", err
	}
	checkpoints, err := current.Checkpoints(ctx)
	return checkpoints[name], err
}
