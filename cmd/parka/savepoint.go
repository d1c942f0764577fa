package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) savepointCommand() *cobra.Command {
	var remove bool
	command := &cobra.Command{
		Use:   "savepoint TABLE [T]",
		Short: "Keep a commit from being cleaned",
		Long: `Keep the table as it stood at commit T, by default the newest, so that it can be
read and restored later. T is an instant or a time in RFC 3339.

The timeline is not archived past a savepoint, so delete it when it has served.`,
		Example: `  parka savepoint lake/trips
  parka savepoint lake/trips 20260131093000000 --delete`,
		Args: arguments("TABLE", "[T]"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, rest []string) error {
			at, change, message := "", t.Savepoint, "saved commit %s"
			if len(rest) > 0 {
				if at = rest[0]; at == "" {
					return usageError("T is empty; give an instant or a time, or leave it out for the newest")
				}
			}
			if remove {
				change, message = t.DeleteSavepoint, "deleted the savepoint at %s"
			}
			instant, err := change(ctx, at)
			if err == nil {
				a.reportCommit(map[string]string{"instant": instant}, message, instant)
			}
			return err
		}),
	}
	command.Flags().BoolVar(&remove, "delete", false, "delete the savepoint at T, by default the newest one")
	a.registerNoMaintain(command)
	return command
}
