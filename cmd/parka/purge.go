package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) purgeCommand() *cobra.Command {
	var options table.PurgeOptions
	command := &cobra.Command{
		Use:   "purge TABLE --where EXPR",
		Short: "Erase rows from every file of the table",
		Long: `Delete the rows for which EXPR is true, then rewrite and clean until no file of the
table holds them, their older versions or their keys. Rows that were deleted or
updated earlier count too.

If it finds anything, the table can no longer be read as of an earlier time.`,
		Example: `  parka purge lake/users --where "email = 'kim@example.com'"`,
		Args:    arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			if options.Where == "" {
				return usageError("give --where EXPR")
			}
			return a.purge(ctx, t, options)
		}),
	}
	command.Flags().Var(filterFlag{&options.Where}, "where", "erase the rows for which `EXPR` is true")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "count the rows and files and change nothing")
	a.registerNoMaintain(command)
	return command
}

func (a *app) purge(ctx context.Context, t *table.Table, options table.PurgeOptions) error {
	start := time.Now()
	done, err := t.Purge(ctx, options)
	if err != nil {
		return err
	}
	result := struct {
		Instant  *string  `json:"instant"`
		Inserted int      `json:"inserted"`
		Updated  int      `json:"updated"`
		Deleted  int64    `json:"deleted"`
		Repeats  int      `json:"duplicates"`
		Files    int      `json:"files"`
		Beyond   []string `json:"out_of_reach"`
	}{Instant: orNull(done.Instant), Deleted: done.Deleted, Files: done.Files, Beyond: done.Beyond}
	rows, files, beyond := plural.Of(done.Deleted, "row"), plural.Of(done.Files, "file"), strings.Join(done.Beyond, "\n  ")
	switch {
	case done.Files == 0:
		a.reportCommit(result, "no file holds those rows\nout of reach:\n  %s", beyond)
	case options.DryRun:
		return a.report(result, "would delete %s and erase %s\nout of reach:\n  %s", rows, files, beyond)
	default:
		a.reportCommit(result, "purged: %s deleted, %s erased (%s)\nout of reach:\n  %s", rows, files, since(start), beyond)
	}
	return nil
}
