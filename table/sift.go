package table

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/table/internal/write"
)

// sifter is a batch that would rather set its bad rows aside than fail the write, as those of package input may.
type sifter interface {
	Sift(check func(arrow.RecordBatch) error) (arrow.RecordBatch, error)
}

// sifted lets such batches find the rows that the table would refuse.
func (t *Table) sifted(ctx context.Context, op write.Op, rows Batches) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var check func(arrow.RecordBatch) error
		for batch, err := range rows {
			willing, ok := batch.(sifter)
			if ok && err == nil && check == nil {
				check, err = t.checkFor(ctx, op, batch)
			}
			if ok && err == nil {
				batch, err = willing.Sift(check)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// checkFor judges rows by the table, or by the one that their first batch would create.
func (t *Table) checkFor(ctx context.Context, op write.Op, first arrow.RecordBatch) (func(arrow.RecordBatch) error, error) {
	current, err := t.env.Snapshot(ctx)
	if err == nil {
		return func(batch arrow.RecordBatch) error { return write.Check(current.Table, t.evolution(), op, batch) }, nil
	}
	if !errors.Is(err, ErrNotFound) || !t.createOnWrite {
		return nil, err
	}
	var sample write.Input
	defer sample.Release()
	if err := sample.Add(ctx, op, BatchesOf(first)); err != nil {
		return nil, err
	}
	draft, err := t.wanted.Draft(t.env.Store, sample.Schema)
	return func(batch arrow.RecordBatch) error { return write.Check(draft, t.evolution(), op, batch) }, err
}
