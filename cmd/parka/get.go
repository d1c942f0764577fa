package main

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/keygen"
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
			found := int64(0)
			err := flags.print(ctx, a, func(yield func(arrow.RecordBatch, error) bool) {
				for batch, err := range t.Scan(ctx, query) {
					if err == nil {
						found += batch.NumRows()
					}
					if !yield(batch, err) {
						return
					}
				}
			})
			if err != nil || found >= int64(len(keys)) {
				return err
			}
			return a.noteUnfitKeys(ctx, t, keys)
		}),
	}
	flags.register(command)
	return command
}

// noteUnfitKeys tells a key that is mistyped from one that is absent.
func (a *app) noteUnfitKeys(ctx context.Context, t *table.Table, keys []string) error {
	d, err := t.Describe(ctx)
	if err != nil {
		return err
	}
	fields := d.Schema.Select(d.Key...).Fields
	for _, key := range keys {
		if why := keygen.Unfit(fields, key); why != nil && len(fields) == len(d.Key) {
			a.logger().Warn(fmt.Sprintf("%q cannot be a key of this table: %v", key, why))
		}
	}
	return nil
}
