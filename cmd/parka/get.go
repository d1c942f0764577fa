package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) getCommand() *cobra.Command {
	var flags queryFlags
	command := &cobra.Command{
		Use:   "get TABLE KEY...",
		Short: "Print the rows with the given record keys",
		Long: `Print the rows with the given record keys. A key that the table lacks gives no row.

A key of one column is its value. A key of several is column:value,column:value.`,
		Example: `  parka get lake/trips t-1042 t-1043
  parka get lake/flights time_hour:2013-01-01T10:00:00Z,carrier:UA,flight:1545`,
		Args: arguments("TABLE", "KEY..."),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, keys []string) error {
			query := flags.query()
			query.Keys = keys
			return flags.print(ctx, a, t.Scan(ctx, query))
		}),
	}
	flags.register(command)
	return command
}
