package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

// stepFlags name one step of a planned compaction.
type stepFlags struct {
	instant, task string
	commit        bool
}

func (f *stepFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.instant, "instant", "", "the planned compaction `T`, for --task or --commit")
	flags.StringVar(&f.task, "task", "", "do share `I/N` of the plan, with I from 0")
	flags.BoolVar(&f.commit, "commit", false, "commit the plan once all its tasks are done")
	command.Args = cobra.MatchAll(command.Args, func(command *cobra.Command, _ []string) error { return f.check(command) })
}

// check goes by the flags that were given: with an empty shell variable for the
// instant, every task would otherwise compact the whole table.
func (f *stepFlags) check(command *cobra.Command) error {
	given := command.Flags().Changed
	switch {
	case !given("instant") && !given("task") && !f.commit:
		return nil
	case f.instant == "":
		return errors.New("--task and --commit need --instant T, which --plan prints")
	case given("task") == f.commit:
		return errors.New("--instant needs either --task I/N or --commit")
	}
	for _, name := range []string{"plan", "tasks", "pending-only", "partitions", "max-bytes", "dry-run"} {
		if given(name) {
			return errors.New("--" + name + " does not go with --instant, whose plan is already made")
		}
	}
	if _, _, ok := f.share(); !ok && !f.commit {
		return errors.New("--task " + strconv.Quote(f.task) + ": give I/N with I from 0 to N-1, such as 0/4")
	}
	return nil
}

func (f *stepFlags) share() (task, tasks int, ok bool) {
	before, after, _ := strings.Cut(f.task, "/")
	task, taskErr := strconv.Atoi(before)
	tasks, tasksErr := strconv.Atoi(after)
	return task, tasks, taskErr == nil && tasksErr == nil && task >= 0 && task < tasks
}

func (f *stepFlags) run(ctx context.Context, a *app, t *table.Table) error {
	start := time.Now()
	if f.commit {
		done, err := t.CommitCompaction(ctx, f.instant)
		if err == nil {
			a.reportCompaction(done, start)
		}
		return err
	}
	task, tasks, _ := f.share()
	done, err := t.CompactTask(ctx, f.instant, task, tasks)
	if err == nil {
		a.reportCommit(compactResultOf(done), "task %s of %s: %s done (%s)", f.task, done.Instant, plural.Of(done.FileGroups, "file group"), since(start))
	}
	return err
}
