package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) scanCommand() *cobra.Command {
	var (
		flags queryFlags
		count bool
	)
	command := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print a table's rows",
		Example: `  parka scan lake/trips --where "city = 'Oslo' and fare > 20" --columns id,fare
  parka scan lake/trips --count
  parka scan lake/trips --as-of 2026-01-31T09:00:00Z
  parka scan lake/trips --since 20260131090000000
  parka scan lake/trips -o snapshot.parquet`,
		Args: arguments("TABLE"),
	}
	command.RunE = a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
		query := flags.query()
		query.Reuse = true
		if command.Flags().Changed("limit") && query.Limit == 0 {
			query.Keys = []string{} // the library takes a limit of 0 for none
		}
		if count && flags.toFile() {
			return usageError("--count prints one number, and takes no --output")
		}
		if count {
			return a.printCount(ctx, t, query)
		}
		return flags.print(ctx, a, t.Scan(ctx, query))
	})
	flags.register(command)
	flags.registerRange(command)
	command.Flags().Int64Var(&flags.chosen.Limit, "limit", 0, "print at most `N` rows")
	command.Flags().BoolVar(&count, "count", false, "print only the number of rows")
	return command
}

func (a *app) printCount(ctx context.Context, t *table.Table, query table.Query) error {
	count, err := t.Count(ctx, query)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]int64{"count": count})
	}
	_, err = fmt.Fprintln(a.stdout, count)
	return err
}
