package sliceio

import (
	"context"
	"errors"

	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/schema"
)

// readPart merges one part of the base file with the fold, if there is one.
func (r *reader) readPart(ctx context.Context, part int, emit emitter) error {
	switch whole, err := r.untouchedPart(ctx, part); {
	case err != nil:
		return err
	case whole != nil:
		return emit(loan{untouched: whole})
	}
	rows, err := r.keyedRows(ctx, part)
	if err != nil || rows != nil && len(rows) == 0 {
		return err
	}
	// A row that is made of several may pass a filter that none of them passes.
	if blends := r.fold != nil && len(r.fold.rows) > 0 && r.fold.blender.active(); r.query.Filter != nil && !blends {
		if rows, err = r.prune(ctx, part, rows); err != nil || rows != nil && len(rows) == 0 {
			return err
		}
	}
	return r.eachBatch(ctx, part, r.read, rows, func(base loan) error {
		if r.fold == nil {
			return emit(base)
		}
		kept, err := r.fold.apply(base.rows)
		if err != nil {
			return r.base.Fail(err)
		}
		return r.emitPicks(kept, base.arena, emit)
	})
}

// keyedRows returns the rows of a part that have one of the keys, or nil if any key will do.
func (r *reader) keyedRows(ctx context.Context, part int) ([]int64, error) {
	if r.query.Keys == nil {
		return nil, nil
	}
	rows := []int64{}
	if known, listed := r.query.BaseRows[r.slice.ID]; listed {
		var start int64
		for earlier := range part {
			start += r.base.PartRows(earlier)
		}
		for _, row := range known {
			if start <= row && row < start+r.base.PartRows(part) {
				rows = append(rows, row-start)
			}
		}
		return rows, nil
	}
	if !r.base.PartMayHold(part, r.query.Keys.Keys()) {
		return rows, nil
	}
	var seen int64
	err := r.eachBatch(ctx, part, r.table.withSources(r.table.Stored.Select(schema.RecordKey)), nil, func(base loan) error {
		defer base.arena.Release()
		keys, err := r.table.keysOf(base.rows)
		if err != nil {
			return r.base.Fail(err)
		}
		for _, hit := range r.query.Keys.FindAll(keys, nil) {
			rows = append(rows, seen+int64(hit.Row))
		}
		seen += base.rows.NumRows()
		return nil
	})
	return rows, err
}

// prune narrows the rows of a part, of which nil means all, by the filter.
func (r *reader) prune(ctx context.Context, part int, rows []int64) (left []int64, err error) {
	switch {
	case r.ruledOut(part):
		left = []int64{}
	case rows != nil:
		return rows, nil
	default:
		if left, err = r.fewMatches(ctx, part); left == nil {
			return nil, err
		}
	}
	if !r.logsMatch || len(r.table.Ordering) == 0 {
		return left, nil
	}
	// A base row that is not wanted may be newer than a log row that is.
	return left, r.eachBatch(ctx, part, r.table.VersionColumns(), rows, func(base loan) error {
		defer base.arena.Release()
		return r.fold.settle(base.rows)
	})
}

func (r *reader) ruledOut(part int) bool {
	return r.query.Filter != nil && !r.query.Filter.MayMatch(func(name string) expr.Stats {
		if r.table.derives(name) {
			return expr.Stats{}
		}
		column, _ := r.read.Field(name)
		return r.base.Stats(part, column)
	})
}

const (
	// pageRows is about what a page of a column holds.
	pageRows = 8 << 10
	// mostMatches bounds the list of a part's rows that pass the filter.
	mostMatches = 1 << 18
)

var errManyMatches = errors.New("too many rows match")

// fewMatches reads the filter's columns ahead of the others, and returns the rows
// that pass. It gives up, with nil, once they seem to lie in most pages.
func (r *reader) fewMatches(ctx context.Context, part int) ([]int64, error) {
	tested := r.table.Stored.Select(r.query.Filter.Columns()...)
	if 3*len(tested.Fields) > len(r.read.Fields) || r.base.PartRows(part) < 2*pageRows {
		return nil, nil
	}
	rows := []int64{}
	var seen, pages int64
	err := r.eachBatch(ctx, part, tested, nil, func(base loan) error {
		defer base.arena.Release()
		selected, err := r.query.Filter.Select(base.rows)
		if err != nil {
			return errManyMatches // the row that fails may be one that the logs replace
		}
		for _, span := range selected.Spans {
			for row := seen + int64(span.Start); row < seen+int64(span.Start+span.Len); row++ {
				if len(rows) == 0 || rows[len(rows)-1]/pageRows != row/pageRows {
					pages++
				}
				rows = append(rows, row)
			}
		}
		if seen += base.rows.NumRows(); 4*pages*pageRows > 3*seen || len(rows) > mostMatches {
			return errManyMatches
		}
		return nil
	})
	if errors.Is(err, errManyMatches) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// eachBatch reads the given rows of a part, or all of them for nil.
func (r *reader) eachBatch(ctx context.Context, part int, want *schema.Schema, rows []int64, visit emitter) error {
	var lender lender
	for batch, err := range r.base.ReadWith(ctx, part, r.table.withSources(want), basefile.ReadOptions{Rows: rows, Allocate: lender.allocate}) {
		if err == nil {
			if batch, err = r.table.derive(batch, want, r.slice.Partition); err != nil {
				return r.base.Fail(err)
			}
			err = visit(lender.lend(batch))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
