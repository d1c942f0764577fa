package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) overwriteCommand() *cobra.Command {
	var all bool
	flags := new(loadFlags)
	overwrite := func(t *table.Table, ctx context.Context, rows table.Batches) (table.Commit, error) {
		if all {
			rows = flags.rejects.unlessAllBad(rows)
		}
		return t.Overwrite(ctx, rows, table.OverwriteOptions{All: all, DryRun: flags.dryRun})
	}
	command := a.loadCommand(overwrite, flags, &cobra.Command{
		Use:   "overwrite TABLE FILE...",
		Short: "Replace the partitions that the input has rows for",
		Long: `Replace the partitions that the input has rows for, in one commit.

Their stored rows go, whatever their ordering values. Other partitions stay,
unless --all is given; with that, input without rows empties the table.`,
		Example: `  parka overwrite lake/trips oslo.csv --dry-run
  parka overwrite lake/rates today.parquet --all`,
	})
	command.Flags().BoolVar(&all, "all", false, "replace every partition")
	registerDryRun(command, &flags.dryRun)
	return command
}

func registerDryRun(command *cobra.Command, dryRun *bool) {
	command.Flags().BoolVar(dryRun, "dry-run", false, "say what would change, and change nothing")
}
