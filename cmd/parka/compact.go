package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) compactCommand() *cobra.Command {
	var options table.CompactOptions
	command := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Fold logs into new base files",
		Long: `Finish the compaction plans that wait or were abandoned, then compact every file
group that has logs. Writes can go on meanwhile.`,
		Example: `  parka compact lake/trips
  parka compact lake/trips --plan    # for a later run, or Spark, to execute`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error { return a.compact(ctx, t, options) }),
	}
	command.Flags().BoolVar(&options.PlanOnly, "plan", false, "only schedule the compaction")
	command.Flags().BoolVar(&options.PendingOnly, "pending-only", false, "only finish the plans that there are")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "count the file groups and change nothing")
	a.registerNoMaintain(command)
	return command
}

func (a *app) compact(ctx context.Context, t *table.Table, options table.CompactOptions) error {
	start := time.Now()
	done, err := t.Compact(ctx, options)
	if err != nil {
		return err
	}
	result := struct {
		Instant    *string `json:"instant"`
		FileGroups int     `json:"file_groups"`
	}{orNull(done.Instant), done.FileGroups}
	switch groups := plural(done.FileGroups, "file group"); {
	case done.FileGroups == 0:
		a.reportCommit(result, "nothing to compact")
	case options.DryRun:
		return a.report(result, "would compact %s", groups)
	case options.PlanOnly:
		a.reportCommit(result, "planned compaction %s of %s", done.Instant, groups)
	default:
		a.reportCommit(result, "committed %s: %s compacted (%s)", done.Instant, groups, since(start))
	}
	return nil
}
