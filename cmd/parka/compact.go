package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) compactCommand() *cobra.Command {
	options := table.CompactOptions{Only: new(table.Scope)}
	var maxBytes string
	command := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Fold logs into new base files",
		Long: `Finish the compaction plans that wait or were abandoned, then compact every file
group that has logs. Writes can go on meanwhile.`,
		Example: `  parka compact lake/trips
  parka compact lake/trips --partitions city=Oslo --max-bytes 2GB
  parka compact lake/trips --plan    # for a later run, or Spark, to execute`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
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
	a.registerNoMaintain(command)
	return command
}

type compactResult struct {
	Instant    *string `json:"instant"`
	FileGroups int     `json:"file_groups"`
}

func compactResultOf(done table.Compaction) compactResult {
	return compactResult{orNull(done.Instant), done.FileGroups}
}

func (a *app) compact(ctx context.Context, t *table.Table, options table.CompactOptions) error {
	start := time.Now()
	done, err := t.Compact(ctx, options)
	if err != nil {
		return err
	}
	switch result, groups := compactResultOf(done), plural(done.FileGroups, "file group"); {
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
