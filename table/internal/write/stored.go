package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// checkPromotions refuses those that would change the meaning of the given slices.
func checkPromotions(ctx context.Context, before, after *sliceio.Table, stored []filegroup.Slice, threads int) error {
	for i, f := range before.Ordering {
		// Hudi compares a logged delete's ordering value only with one of its own Java class.
		if !f.Type.Equal(after.Ordering[i].Type) && slices.ContainsFunc(stored, func(s filegroup.Slice) bool { return len(s.Logs) > 0 }) {
			return &errs.InputError{
				Column: f.Name, Cause: fmt.Sprintf("the ordering column cannot become %s while logs hold it as %s", after.Ordering[i].Type, f.Type),
				Remedy: "compact the table, and write again",
			}
		}
	}
	var rounding []string
	for _, f := range before.Schema.Fields {
		evolved, _ := after.Schema.Field(f.Name)
		conform.Merge(f.Name, f.Type, evolved.Type, func(_ string, have, given schema.Type) schema.Type {
			if given.Kind == schema.Float && have.Kind != schema.Float || given.Kind == schema.Double && have.Kind == schema.Long {
				rounding = append(rounding, f.Name)
			}
			return have
		})
	}
	if len(rounding) == 0 {
		return nil
	}
	target := after.Schema.Select(rounding...)
	for batch, err := range sliceio.Read(ctx, before, stored, sliceio.Query{Columns: target.Names()}, threads, sliceio.Unchanged) {
		if err == nil {
			_, err = conform.Input(batch, target)
		}
		if bad, ok := errors.AsType[*errs.InputError](err); ok {
			return &errs.InputError{
				Column: bad.Column, Cause: "the column cannot be widened, since a stored value would change: " + bad.Cause,
				Remedy: "give whole numbers, or use another column",
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// asStored returns another engine's table with what one of its rows shows of its keys and folders.
func asStored(ctx context.Context, current *snapshot.Snapshot) (*sliceio.Table, error) {
	t := current.Table
	if t.Config.Adopted == "" && !t.Config.KeySpellingOpen {
		return t, nil
	}
	stored, err := current.Slices(ctx)
	if err != nil {
		return nil, err
	}
	// One row that agrees is enough: Spark's record index leaves a row in its folder when its partition value changes.
	var refusal error
	for row, err := range sampleRows(ctx, t, stored) {
		if err != nil {
			return nil, err
		}
		settled, err := keygen.Settle(t.Config, row, row.Column(0).ValueStr(0), row.Column(1).ValueStr(0))
		if err == nil {
			return withConfig(t, settled), nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return t, refusal
}

func withConfig(t *sliceio.Table, properties *config.Table) *sliceio.Table {
	other := *t
	other.Config = properties
	return &other
}

const (
	sampledSlices = 8
	sampledRows   = 32
)

// sampleRows yields a few stored rows, one at a time and from the cheapest files
// first: their record key, partition path and the columns that make those.
func sampleRows(ctx context.Context, t *sliceio.Table, stored []filegroup.Slice) sliceio.Batches {
	query := sliceio.Query{Columns: slices.Concat([]string{schema.RecordKey, schema.PartitionPath}, t.Config.Key, t.Config.Partition)}
	return func(yield func(arrow.RecordBatch, error) bool) {
		if slices.ContainsFunc(query.Columns, func(name string) bool { return t.Stored.Index(name) < 0 }) {
			return
		}
		left := sampledSlices
		for _, slice := range cheapestFirst(stored) {
			batch, err := firstBatch(sliceio.Read(ctx, t, []filegroup.Slice{slice}, query, 1, sliceio.Unchanged))
			if err != nil {
				yield(nil, err)
				return
			}
			if batch == nil {
				continue
			}
			for row := range min(sampledRows, batch.NumRows()) {
				if !yield(batch.NewSlice(row, row+1), nil) {
					return
				}
			}
			if left--; left == 0 {
				return
			}
		}
	}
}

// cheapestFirst lists the base files alone by size, and then the whole slices.
func cheapestFirst(stored []filegroup.Slice) (ordered []filegroup.Slice) {
	for _, slice := range stored {
		if slice.Base != nil {
			ordered = append(ordered, filegroup.Slice{ID: slice.ID, Base: slice.Base})
		}
	}
	slices.SortStableFunc(ordered, func(a, b filegroup.Slice) int { return cmp.Compare(a.Base.Size, b.Base.Size) })
	return append(ordered, stored...)
}

func firstBatch(batches sliceio.Batches) (arrow.RecordBatch, error) {
	for batch, err := range batches {
		return batch, err
	}
	return nil, nil
}
