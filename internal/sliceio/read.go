package sliceio

import (
	"context"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/parallel"
)

// Read merges each slice and yields what finish makes of its batches, slice by
// slice. Logs are folded, base files decoded and finish called on up to threads
// goroutines ahead of the loop. No batch is empty. Leaving the loop closes every file.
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
		tasks := func(yield func(parallel.Task[T], error) bool) {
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
		for value, err := range parallel.Ordered(ctx, threads, tasks) {
			if !yield(value, err) {
				cancel() // a long fold need not run to its end
				return
			}
		}
	}
}

// Unchanged is the finish function of a Read that wants the batches themselves.
func Unchanged(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) { return batch, nil }

func (t *Table) openAll(ctx context.Context, slices []filegroup.Slice, query Query, threads int, opened *sync.Map) iter.Seq2[*reader, error] {
	return parallel.Ordered(ctx, threads, func(yield func(parallel.Task[*reader], error) bool) {
		for _, slice := range slices {
			// The reader outlives this task, and a file on S3 ends with the context that opened it.
			open := func(_ context.Context, emit func(*reader) error) error {
				r, err := t.open(ctx, slice, query, false)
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

func tasksOf[T any](r *reader, slice int, finish func(int, arrow.RecordBatch) (T, error), closed func()) []parallel.Task[T] {
	steps := r.tasks()
	tasks := make([]parallel.Task[T], len(steps))
	for i, step := range steps {
		tasks[i] = func(ctx context.Context, emit func(T) error) error {
			if i == len(steps)-1 {
				defer closed()
			}
			return step(ctx, func(batch arrow.RecordBatch) error {
				value, err := finish(slice, batch)
				if err != nil {
					return err
				}
				return emit(value)
			})
		}
	}
	return tasks
}
