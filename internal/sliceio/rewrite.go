package sliceio

import (
	"context"
	"io"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
)

// Written describes a new base file.
type Written struct {
	Rows int64
	// Added, Replaced and Removed count what logs, updates and deletes did to the
	// old base file's rows.
	Added, Replaced, Removed int64
	// Tombstones are the ordered deletes that a base file cannot hold. If they
	// are not logged again, an older row can bring their keys back.
	Tombstones []Deletes
}

// WriteBase writes the rows of old, with its logs and then changes applied, as
// the base file. For a new group old has no files. Rows are read and merged on up
// to threads goroutines while the caller's encodes them. Under a small budget an
// update is made more than once.
func (t *Table) WriteBase(ctx context.Context, w io.Writer, file filegroup.File, old filegroup.Slice, changes Changes, threads int) (Written, error) {
	return t.rewrite(ctx, w, file, old, job{imposed: changes, tombstones: true}, threads)
}

// Compact is WriteBase without changes, and forgets the Tombstones.
func (t *Table) Compact(ctx context.Context, w io.Writer, file filegroup.File, old filegroup.Slice, threads int) (Written, error) {
	return t.rewrite(ctx, w, file, old, job{}, threads)
}

func (t *Table) rewrite(ctx context.Context, w io.Writer, file filegroup.File, old filegroup.Slice, j job, threads int) (Written, error) {
	threads = t.Threads(threads)
	j.query, j.rewrites = Query{Columns: t.RowColumns().Names(), Lend: true}, true
	// The writer holds a row group, so folds get half of what may live long.
	j.foldLimit, j.bucketLimit = t.Memory.Share(4).Limit(), t.Memory.Share(4*threads).Limit()
	r, err := t.open(ctx, old, j)
	if err != nil {
		return Written{}, err
	}
	defer r.close()
	out, err := basefile.NewWriter(w, t.Config, t.Stored, r.mostRows()+int64(j.imposed.InsertCount))
	if err != nil {
		return Written{}, err
	}
	if r.base != nil && r.fold != nil && j.imposed.InsertCount == 0 && !r.fold.deletes() {
		out.ForeseeKeys(r.base, r.fold.keys.Keys())
	}
	var written Written
	stamper := stamper{stored: t.Stored.Arrow(), partition: file.Partition, fileName: file.Name()}
	for part := range r.parts() {
		r.copyable = append(r.copyable, out.CanCopy(r.base, part))
	}
	// Encoding is the slower half, so reading further ahead would only take memory.
	for merged, err := range parallel.OrderedAhead(ctx, threads, 1, rewriteTasks(r)) {
		switch whole := merged.untouched; {
		case err != nil:
		case whole != nil:
			err = out.Copy(r.base, whole.part, whole.keys, file.Name())
			written.Rows += r.base.PartRows(whole.part)
		default:
			err = out.Write(stamper.stamp(merged.rows))
			written.Rows += merged.rows.NumRows()
		}
		if err != nil {
			return Written{}, err
		}
		merged.arena.Release()
	}
	if err := written.add(r); err != nil {
		return Written{}, err
	}
	return written, out.Close()
}

func (w *Written) add(r *reader) (err error) {
	if r.fold != nil {
		err = r.outcomes[0].add(r.fold)
	}
	for _, o := range r.outcomes {
		w.Added, w.Replaced, w.Removed = w.Added+o.added, w.Replaced+o.replaced, w.Removed+o.removed
		w.Tombstones = append(w.Tombstones, o.tombstones...)
	}
	return err
}

// mostRows bounds the rows of the merged slice.
func (r *reader) mostRows() (rows int64) {
	if r.standing != nil {
		return r.standing.rows
	}
	if r.base != nil {
		rows = r.base.Rows()
	}
	if r.fold != nil {
		rows += int64(r.fold.Len())
	}
	for i := 0; r.scattered != nil && i < len(r.scattered.buckets); i++ {
		rows += r.scattered.buckets[i].rows
	}
	return rows
}

func rewriteTasks(r *reader) func(func(parallel.Task[loan], error) bool) {
	steps := r.steps()
	for _, next := range r.imposed.Inserts {
		steps = append(steps, func(_ context.Context, emit emitter) error {
			arena := new(columns.Arena)
			rows, err := next(arena)
			if err != nil {
				return err
			}
			return emit(loan{rows: rows, arena: arena})
		})
	}
	return func(yield func(parallel.Task[loan], error) bool) {
		for _, step := range steps {
			if !yield(step, nil) {
				return
			}
		}
	}
}
