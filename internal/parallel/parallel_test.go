package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errBroken = errors.New("broken")

// slowFirst makes tasks that end in the reverse of their order. Task 5 fails.
func slowFirst(running, most *atomic.Int32) func(func(Task[int], error) bool) {
	return func(yield func(Task[int], error) bool) {
		for i := range 50 {
			task := func(_ context.Context, emit func(int) error) error {
				most.Store(max(most.Load(), running.Add(1)))
				defer running.Add(-1)
				if time.Sleep(time.Duration(100-i) * time.Second); i == 5 {
					return errBroken
				}
				return errors.Join(emit(2*i), emit(2*i+1))
			}
			if !yield(task, nil) {
				return
			}
		}
	}
}

// synctest fails a test that leaves a goroutine behind.
func TestOrderedKeepsOrderAndStops(t *testing.T) {
	for _, stopAt := range []int{3, -1} {
		synctest.Test(t, func(t *testing.T) {
			var running, most atomic.Int32
			var got []int
			var last error
			for value, err := range Ordered(t.Context(), 3, slowFirst(&running, &most)) {
				if last = err; err != nil || value == stopAt {
					break
				}
				got = append(got, value)
			}
			want, wantErr := []int{0, 1, 2}, error(nil)
			if stopAt < 0 {
				want, wantErr = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, errBroken
			}
			if !slices.Equal(got, want) || !errors.Is(last, wantErr) || most.Load() > 3 || running.Load() != 0 {
				t.Errorf("got %v, %v, with %d at once and %d left", got, last, most.Load(), running.Load())
			}
		})
	}
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	var calls atomic.Int32
	err := Each(t.Context(), 1, 100, func(context.Context, int) error { calls.Add(1); return errBroken })
	if !errors.Is(err, errBroken) || calls.Load() > 2 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestOrderedEndsWheneverItIsCancelled(t *testing.T) {
	for round := range 2000 {
		synctest.Test(t, func(t *testing.T) { // fails if every goroutine is blocked
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tasks := func(yield func(Task[int], error) bool) {
				for i := 0; yield(func(context.Context, func(int) error) error { return nil }, nil); i++ {
					if i == round%5 {
						go cancel()
					}
				}
			}
			var last error
			for _, err := range Ordered(ctx, 2, tasks) {
				last = err
			}
			if !errors.Is(last, context.Canceled) {
				t.Fatalf("got %v", last)
			}
		})
	}
}
