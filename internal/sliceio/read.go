package sliceio

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/parallel"
)

// Read merges each slice and yields what finish makes of its batches, slice by
// slice. Logs are folded, base files decoded and finish called on up to threads
// goroutines ahead of the loop. Logs that outgrow the budget spill, and the rows then come in
// another order. No batch is empty. Leaving the loop closes every file.
func Read[T any](
	ctx context.Context, t *Table, slices []filegroup.Slice, query Query, threads int,
	finish func(slice int, batch arrow.RecordBatch) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var unfinished sync.Map // of *reader
		defer unfinished.Range(func(r, _ any) bool {
			r.(*reader).close()
			return true
		})
		defer cancel()
		threads := t.Threads(threads)
		tasks := func(yield func(parallel.Task[finished[T]], error) bool) {
			slice := 0
			for r, err := range t.openAll(ctx, slices, query, threads, &unfinished) {
				if err != nil {
					yield(nil, err)
					return
				}
				for _, task := range tasksOf(r, slice, finish, func() { unfinished.Delete(r) }) {
					if !yield(task, nil) {
						return
					}
				}
				slice++
			}
		}
		for made, err := range parallel.OrderedAhead(ctx, threads, t.ahead(threads), tasks) {
			if !yield(made.value, err) {
				cancel() // a long fold need not run to its end
				return
			}
			if kept, ok := any(made.value).(*Retainable); query.Lend && (!ok || !kept.retained.Load()) {
				made.arena.Release()
			}
		}
	}
}

// Retainable is a result of finish that keeps its memory, though lent, once it is retained.
type Retainable struct {
	arrow.RecordBatch
	retained atomic.Bool
}

// Retain keeps the batch for good.
func (r *Retainable) Retain() {
	r.retained.Store(true)
	r.RecordBatch.Retain()
}

// finished is what was made of a loan.
type finished[T any] struct {
	value T
	arena *columns.Arena
}

// Unchanged is the finish function of a Read that wants the batches themselves.
func Unchanged(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) { return batch, nil }

func (t *Table) openAll(ctx context.Context, slices []filegroup.Slice, query Query, threads int, opened *sync.Map) iter.Seq2[*reader, error] {
	// Each thread opens a slice ahead, while one is being read and the last is ending.
	folds := min(len(slices), threads+2)
	j := job{query: query, foldLimit: t.Memory.Share(2 * folds).Limit(), bucketLimit: t.Memory.Share(2 * (threads + 2)).Limit()}
	return parallel.Ordered(ctx, threads, func(yield func(parallel.Task[*reader], error) bool) {
		for _, slice := range slices {
			// The reader outlives this task, and a file on S3 ends with the context that opened it.
			open := func(_ context.Context, emit func(*reader) error) error {
				r, err := t.open(ctx, slice, j)
				if err != nil {
					return err
				}
				opened.Store(r, nil)
				return emit(r)
			}
			if !yield(open, nil) {
				return
			}
		}
	})
}

func tasksOf[T any](r *reader, slice int, finish func(int, arrow.RecordBatch) (T, error), closed func()) []parallel.Task[finished[T]] {
	steps, size := r.steps(), Bytes(r.slice)
	tasks := make([]parallel.Task[finished[T]], len(steps))
	for i, step := range steps {
		tasks[i] = func(ctx context.Context, emit func(finished[T]) error) error {
			if i == len(steps)-1 {
				defer closed()
			}
			defer r.query.Meter.Add(size*int64(i+1)/int64(len(steps)) - size*int64(i)/int64(len(steps)))
			return step(ctx, func(merged loan) error {
				value, err := finish(slice, merged.rows)
				if err != nil {
					return err
				}
				return emit(finished[T]{value, merged.arena})
			})
		}
	}
	return tasks
}
