package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/timeline"
)

func (a *app) compactCommand() *cobra.Command {
	options := table.CompactOptions{Only: new(table.Scope)}
	var (
		maxBytes string
		steps    stepFlags
	)
	command := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Fold logs into new base files",
		Long: `Finish the compaction plans that wait or were abandoned, then compact every file
group that has logs. Writes can go on meanwhile.

To spread the work over machines, run it in steps: --plan, then --task for each
share, then --commit. A task may be killed or repeated.`,
		Example: `  parka compact lake/trips
  parka compact lake/trips --partitions city=Oslo --max-bytes 2GB
  parka compact lake/trips --plan --tasks 2    # prints the instant
  parka compact lake/trips --instant 20260301120000000 --task 0/2
  parka compact lake/trips --instant 20260301120000000 --task 1/2
  parka compact lake/trips --instant 20260301120000000 --commit`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			if steps.instant != "" {
				return steps.run(ctx, a, t)
			}
			var ok bool
			if options.Only.MaxBytes, ok = parseSize(maxBytes); !ok && maxBytes != "" {
				return usageError("--max-bytes %q: give a size such as 512MiB or 2GB", maxBytes)
			}
			return a.compact(ctx, t, options)
		}),
	}
	command.Flags().StringSliceVar(&options.Only.Partitions, "partitions", nil, "only these `PATHS`, such as city=Oslo")
	command.Flags().StringVar(&maxBytes, "max-bytes", "", "read about this `SIZE` at most, where it helps the most")
	command.Flags().BoolVar(&options.PlanOnly, "plan", false, "only schedule the compaction")
	command.Flags().BoolVar(&options.PendingOnly, "pending-only", false, "only finish the plans that there are")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "count the file groups and change nothing")
	command.Flags().IntVar(&options.Tasks, "tasks", 0, "with --plan, set the plan aside for `N` tasks")
	steps.register(command)
	a.registerNoMaintain(command)
	return command
}

type compactResult struct {
	Instant    *string `json:"instant"`
	FileGroups int     `json:"file_groups"`
	// Waiting is an earlier plan, where there was nothing to add to it.
	Waiting string `json:"waiting,omitempty"`
}

func compactResultOf(done table.Compaction) compactResult {
	return compactResult{Instant: orNull(done.Instant), FileGroups: done.FileGroups}
}

func (a *app) compact(ctx context.Context, t *table.Table, options table.CompactOptions) error {
	start := time.Now()
	done, err := t.Compact(ctx, options)
	if err != nil {
		return err
	}
	switch result, groups := compactResultOf(done), plural.Of(done.FileGroups, "file group"); {
	case done.FileGroups == 0 && options.PlanOnly:
		return a.reportWaitingPlan(ctx, t)
	case done.FileGroups == 0:
		a.reportCommit(result, "nothing to compact")
	case options.DryRun:
		return a.report(result, "would compact %s", groups)
	case options.PlanOnly:
		a.reportCommit(result, "planned compaction %s of %s", done.Instant, groups)
	default:
		a.reportCompaction(done, start)
	}
	return nil
}

func (a *app) reportWaitingPlan(ctx context.Context, t *table.Table) error {
	line, err := t.Timeline(ctx)
	if err != nil {
		return err
	}
	for _, pending := range line.Pending() {
		if pending.Action == timeline.Compaction {
			a.reportCommit(compactResult{Waiting: pending.Time}, "nothing more to plan; compaction %s is still to be finished", pending.Time)
			return nil
		}
	}
	a.reportCommit(compactResult{}, "nothing to compact")
	return nil
}

func (a *app) reportCompaction(done table.Compaction, start time.Time) {
	a.reportCommit(compactResultOf(done), "committed %s: %s compacted (%s)", done.Instant, plural.Of(done.FileGroups, "file group"), since(start))
}
