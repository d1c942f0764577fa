package compact

import (
	"context"
	"fmt"
	"time"

	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

// A plan's notes are empty files whose names say it all, so that one listing reads them.
const (
	// splitNote holds the number of tasks.
	splitNote = "tasks-%d"
	// doneNote holds the place of an operation in the plan, and of its file the size, the
	// rows, and those that the logs added, replaced and removed.
	doneNote = "done-%d-%d-%d-%d-%d-%d"
)

// notes are what the tasks of a plan have told one another.
type notes struct {
	store   storage.Storage
	instant string
	// tasks is the number that was given last, or 0 if the plan has not been divided.
	tasks int
	done  map[fileNote]timeline.WriteStat
}

// fileNote has a size, since a file that was deleted and made again may differ.
type fileNote struct {
	operation int
	size      int64
}

func readNotes(ctx context.Context, store storage.Storage, instant string) (*notes, error) {
	entries, err := store.List(ctx, commit.StepsOf(instant))
	n := &notes{store: store, instant: instant, done: map[fileNote]timeline.WriteStat{}}
	var newest time.Time
	for _, entry := range entries {
		var (
			number int
			s      timeline.WriteStat
		)
		if _, err := fmt.Sscanf(entry.Name, doneNote, &number, &s.Size, &s.Writes, &s.Inserts, &s.Updates, &s.Deletes); err == nil {
			n.done[fileNote{number, s.Size}] = s
		} else if _, err := fmt.Sscanf(entry.Name, splitNote, &number); err == nil && number > 0 && !entry.Modified.Before(newest) {
			n.tasks, newest = number, entry.Modified
		}
	}
	return n, err
}

func (n *notes) write(ctx context.Context, format string, values ...any) error {
	return storage.WriteFile(ctx, n.store, commit.StepsOf(n.instant)+"/"+fmt.Sprintf(format, values...), nil, storage.CreateOptions{})
}

func (n *notes) noteSplit(ctx context.Context, tasks int) error {
	if err := n.write(ctx, splitNote, tasks); err != nil {
		return err
	}
	return n.store.Sync(ctx, commit.StepsOf(n.instant))
}

func (n *notes) noteDone(ctx context.Context, operation int, s timeline.WriteStat) error {
	return n.write(ctx, doneNote, operation, s.Size, s.Writes, s.Inserts, s.Updates, s.Deletes)
}

// operation is one group of a plan that is run in steps.
type operation struct {
	task
	place  int
	output commit.Output
	// stat has the counts of rows, once done.
	stat timeline.WriteStat
	done bool
}

// operations holds the notes against the files, so that a file which is gone is made again.
func (n *notes) operations(ctx context.Context, tx *commit.Tx, plan *timeline.CompactionPlan) ([]operation, error) {
	tasks, err := tasksOf(ctx, tx, plan)
	if err != nil {
		return nil, err
	}
	files, err := tx.Files(ctx)
	sizes := map[string]int64{}
	for _, file := range files {
		if file.Instant == n.instant {
			sizes[file.Path()] = file.Size
		}
	}
	operations := make([]operation, len(tasks))
	for i, task := range tasks {
		o := operation{task: task, place: i, output: tx.BaseFile(task.Slice)}
		if size, exists := sizes[o.output.Path()]; exists {
			o.output.Size = size
			o.stat, o.done = n.done[fileNote{i, size}]
		}
		operations[i] = o
	}
	return operations, err
}
