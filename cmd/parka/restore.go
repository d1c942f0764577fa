package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) restoreCommand() *cobra.Command {
	var options table.UndoOptions
	command := &cobra.Command{
		Use:   "restore TABLE T",
		Short: "Take the table back to a commit",
		Long: `Undo, for good, everything that completed after commit T: rows, schema and checkpoints.
T is an instant or a time in RFC 3339. It needs a savepoint only if its files would
otherwise have been cleaned. Stop the table's writers first.`,
		Example: `  parka restore lake/trips 20260131093000000 --dry-run
  parka restore lake/trips 2026-01-31T09:30:00Z`,
		Args: arguments("TABLE", "T"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, rest []string) error {
			done, err := t.Restore(ctx, rest[0], options)
			if err != nil {
				return err
			}
			switch result, instants, files := undoResultOf(done), plural.Of(len(done.Undone), "instant"), plural.Of(done.Files, "file"); {
			case len(done.Undone) == 0:
				a.reportCommit(result, "the table is at %s already", done.Target)
			case options.DryRun:
				return a.report(result, "would restore %s: %s to undo, %s to delete", done.Target, instants, files)
			default:
				a.reportCommit(result, "restored %s: %s undone, %s deleted", done.Target, instants, files)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be undone and change nothing")
	a.registerNoMaintain(command)
	return command
}

type undoResult struct {
	Instant *string  `json:"instant"`
	Target  string   `json:"target"`
	Undone  []string `json:"undone"`
	Files   int      `json:"files"`
}

func undoResultOf(done table.Undoing) undoResult {
	return undoResult{orNull(done.Instant), done.Target, orEmpty(done.Undone), done.Files}
}
