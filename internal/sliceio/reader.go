package sliceio

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/schema"
)

// Query says what to read from a slice.
type Query struct {
	// Columns are the stored columns to return.
	Columns []string
	// Filter and Keys each narrow the rows, unless they are nil.
	Filter *expr.Filter
	Keys   *keyset.Set
}

// reader is an open slice: its logs folded, its base file not yet read.
type reader struct {
	table *Table
	query Query
	// partition is the slice's, from which some columns may have to be derived.
	partition string
	base      *basefile.Reader // nil if there is none, or if it has none of the keys
	fold      *Fold            // nil if base rows pass as they are
	// read are the columns to decode, and result those to return.
	read   *schema.Schema
	result *arrow.Schema
	// logsMatch is false if no log row passes the filter.
	logsMatch bool
	// partsLeft holds the last task back until every base row has met the logs.
	partsLeft sync.WaitGroup
}

func (t *Table) open(ctx context.Context, slice filegroup.Slice, query Query, alwaysFold bool) (r *reader, err error) {
	names := query.Columns
	if query.Filter != nil {
		names = append(query.Filter.Columns(), names...)
	}
	r = &reader{table: t, query: query, partition: slice.Partition, read: t.Stored.Select(names...), result: t.Stored.Select(query.Columns...).Arrow()}
	if alwaysFold || len(slice.Logs) > 0 || query.Keys != nil {
		if r.fold, err = t.FoldLogs(ctx, slice.Logs, names, query.Keys); err != nil {
			return nil, err
		}
		r.read = r.fold.columns
		if r.logsMatch, err = r.anyLogRowMatches(); err != nil {
			return nil, err
		}
	}
	if slice.Base == nil {
		return r, nil
	}
	if r.base, err = basefile.Open(ctx, t.Store, *slice.Base); err != nil {
		return nil, err
	}
	if query.Keys != nil && !r.base.MayHold(query.Keys.Keys()) {
		r.close()
		r.base = nil
	}
	return r, nil
}

func (r *reader) close() {
	if r.base != nil {
		_ = r.base.Close()
	}
}

func (r *reader) anyLogRowMatches() (bool, error) {
	for _, batch := range r.fold.rows {
		if r.query.Filter == nil {
			return true, nil
		}
		if selected, err := r.query.Filter.Select(batch); err != nil || selected.Rows > 0 {
			return true, err
		}
	}
	return false, nil
}

type emitter = func(arrow.RecordBatch) error

// tasks returns the work of reading the slice. The tasks may run at once, but
// must be started in order. The last one closes the reader.
func (r *reader) tasks() []func(context.Context, emitter) error {
	var tasks []func(context.Context, emitter) error
	for part := 0; r.base != nil && part < r.base.Parts(); part++ {
		r.partsLeft.Add(1)
		tasks = append(tasks, func(ctx context.Context, emit emitter) error {
			defer r.partsLeft.Done()
			return r.readPart(ctx, part, r.finishing(emit))
		})
	}
	return append(tasks, func(_ context.Context, emit emitter) error {
		r.partsLeft.Wait()
		r.close()
		if r.fold == nil {
			return nil
		}
		return r.fold.emitRest(r.finishing(emit))
	})
}

// finishing filters and projects merged rows on their way to emit.
func (r *reader) finishing(emit emitter) emitter {
	return func(merged arrow.RecordBatch) error {
		batch := columns.Project(merged, r.result)
		if r.query.Filter != nil {
			selected, err := r.query.Filter.Select(merged)
			if err != nil {
				return err
			}
			if batch, err = columns.GatherBatch([]arrow.RecordBatch{batch}, selected); err != nil {
				return err
			}
		}
		if batch.NumRows() == 0 {
			return nil
		}
		return emit(batch)
	}
}

func (r *reader) readPart(ctx context.Context, part int, emit emitter) error {
	if r.query.Keys != nil {
		if found, err := r.partHasKey(ctx, part); !found {
			return err
		}
	}
	// A row that is made of several may pass a filter that none of them passes.
	blends := r.fold != nil && len(r.fold.rows) > 0 && r.fold.blender.active()
	if r.query.Filter != nil && !blends && !r.query.Filter.MayMatch(r.statsOf(part)) {
		if !r.logsMatch || len(r.table.Ordering) == 0 {
			return nil
		}
		// No base row here is wanted, but one may be newer than a log row that is.
		return r.eachBatch(ctx, part, r.table.VersionColumns(), r.fold.settle)
	}
	return r.eachBatch(ctx, part, r.read, func(batch arrow.RecordBatch) (err error) {
		if r.fold != nil {
			if batch, err = r.fold.apply(batch); err != nil {
				return r.base.Fail(err)
			}
		}
		return emit(batch)
	})
}

func (r *reader) statsOf(part int) func(string) expr.Stats {
	return func(name string) expr.Stats {
		if r.table.derives(name) {
			return expr.Stats{}
		}
		column, _ := r.read.Field(name)
		return r.base.Stats(part, column)
	}
}

var errFound = errors.New("found")

// partHasKey spares decoding the other columns of a part that has none of the keys.
func (r *reader) partHasKey(ctx context.Context, part int) (bool, error) {
	if !r.base.PartMayHold(part, r.query.Keys.Keys()) {
		return false, nil
	}
	err := r.eachBatch(ctx, part, r.table.VersionColumns(), func(batch arrow.RecordBatch) error {
		keys, _, err := r.table.Versions(batch)
		if err != nil {
			return r.base.Fail(err)
		}
		for row := range keys.Len() {
			if r.query.Keys.Find(keys.Value(row)) >= 0 {
				return errFound
			}
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

func (r *reader) eachBatch(ctx context.Context, part int, want *schema.Schema, visit emitter) error {
	for batch, err := range r.base.Read(ctx, part, r.table.withSources(want)) {
		if err == nil {
			if batch, err = r.table.derive(batch, want, r.partition); err != nil {
				return r.base.Fail(err)
			}
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
