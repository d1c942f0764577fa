package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

func (a *app) deleteCommand() *cobra.Command {
	var (
		definition tableFlags
		files      inputFlags
		bad        rejects
		where      string
		dryRun     bool
	)
	command := &cobra.Command{
		Use:   "delete TABLE (FILE... | --where EXPR)",
		Short: "Delete rows by key or by filter",
		Long: `Delete the rows whose keys are in FILE, or for which EXPR is true.

A key with an ordering value competes with the stored row; one without wins.
Without the partition columns, every partition is searched. FILE has a header if
it is CSV, and may have any of the table's other columns.`,
		Example: `  parka delete lake/trips cancelled.csv
  parka delete lake/trips --where "city = 'Oslo' and fare is null"`,
		Args: arguments("TABLE", "[FILE...]"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if (where == "") == (len(args) == 1) {
				return usageError("give either files of keys or --where EXPR")
			}
			ctx, options := command.Context(), a.tableOptions()
			if options.Definition, err = definition.definition(); err != nil {
				return err
			}
			mapHeaders(options.Definition.Settings)
			t, err := table.Open(ctx, args[0], options)
			if err != nil {
				return err
			}
			defer t.Close()
			var commit table.Commit
			start := time.Now()
			switch {
			case where == "":
				commit, err = a.deleteKeys(ctx, t, args[1:], files, &bad, dryRun)
			case dryRun:
				commit, err = countDeletes(ctx, t, where)
			default:
				commit, err = t.DeleteWhere(ctx, where)
			}
			if err != nil {
				return err
			}
			return a.reportWrite(commit, &bad, start, dryRun)
		},
	}
	definition.register(command)
	// They only have to agree with the table, so that a script can give every write the same flags.
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	command.Flags().Var(filterFlag{&where}, "where", "delete the rows for which `EXPR` is true")
	files.register(command)
	bad.register(command)
	registerDryRun(command, &dryRun)
	a.registerNoMaintain(command)
	return command
}

func (a *app) deleteKeys(ctx context.Context, t *table.Table, paths []string, files inputFlags, bad *rejects, dryRun bool) (table.Commit, error) {
	d, err := t.Describe(ctx)
	if err := cmp.Or(err, d.ReadOnly, bad.attach(&files, paths)); err != nil {
		return table.Commit{}, err
	}
	files.PlainTypes = config.Settings(d.Properties).PlainTypes()
	source, err := files.open(ctx, a, paths, nil)
	if err != nil {
		return table.Commit{}, err
	}
	defer source.Close()
	return bad.feed(ctx, source, conform.Nullable(d.Schema), func(keys table.Batches) (table.Commit, error) { return deleteRows(ctx, t, keys, dryRun) })
}

func deleteRows(ctx context.Context, t *table.Table, keys table.Batches, dryRun bool) (table.Commit, error) {
	tx, err := t.Begin(ctx)
	if err != nil {
		return table.Commit{}, err
	}
	defer tx.Discard()
	if err := tx.DeleteKeys(ctx, keys); err != nil {
		return table.Commit{}, err
	}
	if dryRun {
		return tx.DryRun(ctx)
	}
	return tx.Commit(ctx)
}

func countDeletes(ctx context.Context, t *table.Table, where string) (counted table.Commit, err error) {
	d, err := t.Describe(ctx)
	if err := cmp.Or(err, d.ReadOnly); err != nil {
		return counted, err
	}
	for batch, err := range t.Scan(ctx, table.Query{Columns: []string{schema.RecordKey}, Where: where}) {
		if err != nil {
			return counted, err
		}
		counted.Deleted += batch.NumRows()
	}
	return counted, nil
}
