package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) rollbackCommand() *cobra.Command {
	var options table.UndoOptions
	command := &cobra.Command{
		Use:   "rollback TABLE T",
		Short: "Undo the newest commit or a pending instant",
		Long: `Undo instant T for good. It is the commit that completed last, or a pending write,
compaction or clustering whose process is dead. To go further back, use restore.`,
		Example: `  parka rollback lake/trips 20260131093000000`,
		Args:    arguments("TABLE", "T"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, rest []string) error {
			done, err := t.Rollback(ctx, rest[0], options)
			if err != nil {
				return err
			}
			if options.DryRun {
				return a.report(undoResultOf(done), "would roll back %s: %s to delete", done.Target, plural.Of(done.Files, "file"))
			}
			a.reportCommit(undoResultOf(done), "rolled back %s: %s deleted", done.Target, plural.Of(done.Files, "file"))
			return nil
		}),
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be undone and change nothing")
	a.registerNoMaintain(command)
	return command
}
