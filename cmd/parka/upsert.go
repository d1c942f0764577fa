package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) upsertCommand() *cobra.Command {
	flags := new(loadFlags)
	upsert := func(t *table.Table, ctx context.Context, rows table.Batches) (table.Commit, error) {
		if flags.input.NoteAbsent {
			return t.UpsertPartial(ctx, rows)
		}
		return t.Upsert(ctx, rows)
	}
	command := a.loadCommand(upsert, flags, &cobra.Command{
		Use:   "upsert TABLE FILE...",
		Short: "Insert or update rows by key, in one commit",
		Long: `Insert or update rows by key, in one commit.

FILE is JSON Lines, a JSON array, CSV, TSV, Parquet, Arrow or Avro, plain or
compressed, or a folder, a glob, or - for standard input. With --key, a table
that is absent is created with the columns of the input. A new column or a wider
number evolves the schema. One bad row fails the whole write, unless --rejects
collects such rows.`,
		Example: `  parka upsert lake/trips trips.csv --key id --ordering ts --partition-by city
  parka upsert lake/trips corrections.parquet
  parka upsert lake/trips tips.jsonl --partial
  parka upsert lake/trips export.csv --drop-columns notes --rejects bad.jsonl`,
	})
	command.Flags().BoolVar(&flags.input.NoteAbsent, "partial", false, "keep the stored value of columns that a row lacks")
	return command
}

func (a *app) insertCommand() *cobra.Command {
	return a.loadCommand((*table.Table).Insert, new(loadFlags), &cobra.Command{
		Use:   "insert TABLE FILE...",
		Short: "Add rows whose keys are known to be new",
		Long: `Add rows as upsert does, but without looking in the table.

A key that the table already has ends up with two rows.`,
		Example: `  parka insert lake/trips 'history/*.parquet' --key id --ordering ts`,
	})
}
