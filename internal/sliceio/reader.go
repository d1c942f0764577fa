package sliceio

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/schema"
)

// Query says what to read from a slice.
type Query struct {
	// Columns are the stored columns to return.
	Columns []string
	// Filter and Keys each narrow the rows, unless they are nil.
	Filter *expr.Filter
	Keys   *keyset.Set
	// BaseRows goes with Keys. Of the base file of a group that it lists only these
	// rows hold them: rising, and counted from the start of the file.
	BaseRows map[filegroup.ID][]int64
	// Lend lets a batch's memory be reused after the iteration that yields what was made of it,
	// and lets logged rows come after the base file's instead of in their places.
	Lend bool
	// Superseded has rows decoded even if they are known to be replaced, so that damage shows.
	Superseded bool
	// Meter, unless nil, counts the Bytes of the slices as they are read.
	Meter *progress.Meter
}

func (q Query) needed() []string {
	if q.Filter == nil {
		return q.Columns
	}
	return append(q.Filter.Columns(), q.Columns...)
}

// job is what a reader is opened for.
type job struct {
	query Query
	// imposed are merged after the logs.
	imposed Changes
	// rewrites has the keys of all base rows checked, and tombstones the ordered deletes that stand kept.
	rewrites, tombstones bool
	// foldLimit is what a fold of the whole slice may hold, and bucketLimit a fold of a part of it.
	foldLimit, bucketLimit int64
}

// reader is an open slice: its changes settled, its rows not yet read.
type reader struct {
	job
	table *Table
	slice filegroup.Slice
	base  *basefile.Reader // nil if there is none, or if it has none of the keys
	// read are the columns to decode, and result those to return.
	read   *schema.Schema
	result *arrow.Schema

	// At most one of these is set. Without any, base rows pass as they are.
	fold      *Fold
	standing  *standing
	scattered *scatter

	// logsMatch is false if no row of the fold passes the filter.
	logsMatch bool
	// copyable says which parts a rewrite could copy.
	copyable []bool
	// outcomes has one for each bucket that was scattered, or else just one.
	outcomes []outcome
	// stepsLeft holds the last step back until every base row has met the logs.
	stepsLeft sync.WaitGroup
}

// leastDeferred is the keys from which a fold gains by deferring its rows.
const leastDeferred = 256

func (t *Table) open(ctx context.Context, slice filegroup.Slice, j job) (*reader, error) {
	r := &reader{
		job: j, table: t, slice: slice, outcomes: []outcome{{keepsTombstones: j.tombstones}},
		read: t.Stored.Select(j.query.needed()...), result: t.Stored.Select(j.query.Columns...).Arrow(),
	}
	var err error
	if len(slice.Logs) > 0 || j.rewrites {
		r.read = t.foldColumns(j.query.needed())
		r.fold, err = t.foldAll(ctx, slice.Logs, j.imposed, r.read, j.query.Keys, j.foldLimit)
	}
	heavy, overflows := errors.AsType[*overflow](err)
	if err == nil || overflows {
		err = r.openBase(ctx)
	}
	switch {
	case err != nil:
	case overflows:
		err = r.spill(ctx, slice.Logs, heavy.weight)
	case r.fold != nil:
		r.fold.defers = j.query.Lend && !j.rewrites && r.fold.Len() >= leastDeferred
		r.logsMatch, err = r.anyLogRowMatches()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *reader) openBase(ctx context.Context) (err error) {
	if r.slice.Base == nil {
		return nil
	}
	if _, known := r.query.BaseRows[r.slice.ID]; known {
		r.base, err = basefile.OpenForRows(ctx, r.table.Store, *r.slice.Base)
		return err
	}
	if r.base, err = basefile.Open(ctx, r.table.Store, *r.slice.Base); err != nil || r.query.Keys == nil {
		return err
	}
	if !r.base.MayHold(r.query.Keys.Keys()) {
		r.close()
		r.base = nil
	}
	return nil
}

func (r *reader) close() {
	if r.base != nil {
		_ = r.base.Close()
	}
	if r.scattered != nil {
		r.scattered.file.Close()
	}
}

func (r *reader) parts() int {
	if r.base == nil {
		return 0
	}
	return r.base.Parts()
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

// step is a piece of the work of reading a slice.
type step = func(context.Context, emitter) error

// steps may run at once, but must be started in order. But for a rewrite, the last one closes the reader.
func (r *reader) steps() []step {
	var steps []step
	switch {
	case r.standing != nil:
		steps = r.standingSteps()
	case r.scattered != nil:
		steps = r.bucketSteps()
	default:
		for part := range r.parts() {
			steps = append(steps, func(ctx context.Context, emit emitter) error { return r.readPart(ctx, part, emit) })
		}
	}
	r.stepsLeft.Add(len(steps))
	for i, read := range steps {
		steps[i] = func(ctx context.Context, emit emitter) error {
			defer r.stepsLeft.Done()
			return read(ctx, r.finishing(emit))
		}
	}
	return append(steps, func(_ context.Context, emit emitter) error {
		r.stepsLeft.Wait()
		if !r.rewrites { // whose writer may still be copying from the base file
			r.close()
		}
		return r.emitRest(r.finishing(emit))
	})
}

func (r *reader) emitRest(emit emitter) error {
	if r.fold == nil {
		return nil
	}
	return r.fold.eachRest(func(rest *picks) error { return r.emitPicks(rest, nil, emit) })
}
