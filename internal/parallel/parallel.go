// Package parallel spreads work over a bounded number of goroutines.
// No goroutine outlives the call or the loop that started it.
package parallel

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Threads returns the number asked for, or that of the usable cores if none was.
func Threads(asked int) int {
	if asked > 0 {
		return asked
	}
	return runtime.GOMAXPROCS(0)
}

// Share returns how many threads each of count jobs may use when they run side by side.
func Share(threads, count int) int { return (Threads(threads) + count - 1) / max(1, count) }

// Each calls work for 0 to count-1 on up to threads goroutines. The first error
// cancels the context of the other calls, and is returned.
func Each(ctx context.Context, threads, count int, work func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(Threads(threads))
	for i := 0; i < count && inner.Err() == nil; i++ {
		group.Go(func() error { return work(inner, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Task makes values and hands them to emit, which fails once they are no longer wanted.
type Task[T any] func(ctx context.Context, emit func(T) error) error

// taskBuffer is how many values a task may make before its turn comes.
const taskBuffer = 4

type running[T any] struct {
	values chan T
	err    error // set before values is closed
}

// Ordered runs up to threads tasks at once and yields their values in the order
// of the tasks. Tasks start in order too, so one may wait for an earlier one to
// return. The sequence of tasks is drawn on a goroutine of its own. The first
// error, in order, ends the result.
func Ordered[T any](ctx context.Context, threads int, tasks iter.Seq2[Task[T], error]) iter.Seq2[T, error] {
	return OrderedAhead(ctx, threads, taskBuffer, tasks)
}

// OrderedAhead is Ordered for tasks that may each make ahead values before their turn comes.
func OrderedAhead[T any](ctx context.Context, threads, ahead int, tasks iter.Seq2[Task[T], error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		inner, cancel := context.WithCancel(ctx)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer cancel()
		queue := make(chan *running[T], Threads(threads))
		workers.Go(func() { launch(inner, tasks, ahead, queue, &workers) })
		var zero T
		for task := range queue {
			for value := range task.values {
				if ctx.Err() != nil {
					break
				}
				if !yield(value, nil) {
					return
				}
			}
			if ctx.Err() != nil {
				break
			}
			if task.err != nil {
				yield(zero, task.err)
				return
			}
		}
		if err := ctx.Err(); err != nil {
			yield(zero, err)
		}
	}
}

func launch[T any](ctx context.Context, tasks iter.Seq2[Task[T], error], ahead int, queue chan<- *running[T], workers *sync.WaitGroup) {
	defer close(queue)
	slots := make(chan struct{}, cap(queue))
	for task, err := range tasks {
		state := &running[T]{values: make(chan T, ahead), err: err}
		if send(ctx, slots, struct{}{}) != nil || send(ctx, queue, state) != nil || err != nil {
			close(state.values) // it may be in the queue even though ctx has ended
			return
		}
		workers.Go(func() {
			defer func() { <-slots }()
			defer close(state.values)
			state.err = task(ctx, func(value T) error { return send(ctx, state.values, value) })
		})
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
