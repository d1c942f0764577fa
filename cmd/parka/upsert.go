package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/formats/input"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

func (a *app) upsertCommand() *cobra.Command {
	return a.loadCommand((*table.Table).Upsert, &cobra.Command{
		Use:   "upsert TABLE FILE...",
		Short: "Insert or update rows by key, in one commit",
		Long: `Insert or update rows by key, in one commit.

FILE is JSON Lines, a JSON array, CSV, TSV, Parquet or Arrow, plain or compressed,
or a folder, a glob, or - for standard input. With --key, a table that is absent
is created with the columns of the input. One bad row fails the whole write.`,
		Example: `  parka upsert lake/trips trips.csv --key id --ordering ts --partition-by city
  parka upsert lake/trips corrections.parquet`,
	})
}

func (a *app) insertCommand() *cobra.Command {
	return a.loadCommand((*table.Table).Insert, &cobra.Command{
		Use:   "insert TABLE FILE...",
		Short: "Add rows whose keys are known to be new",
		Long: `Add rows as upsert does, but without looking in the table.

A key that the table already has ends up with two rows.`,
		Example: `  parka insert lake/trips 'history/*.parquet' --key id --ordering ts`,
	})
}

type loadFlags struct {
	table tableFlags
	input inputFlags
}

type writeVerb func(*table.Table, context.Context, table.Batches) (table.Commit, error)

func (a *app) loadCommand(verb writeVerb, command *cobra.Command) *cobra.Command {
	var flags loadFlags
	command.Args = arguments("TABLE", "FILE...")
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.timedWrite(func() (table.Commit, error) { return a.load(command.Context(), verb, args[0], args[1:], &flags) })
	}
	flags.table.register(command)
	flags.input.register(command)
	command.Flags().Bool("no-evolve", false, "refuse input with other columns or types, as is done anyway")
	a.registerNoMaintain(command)
	return command
}

func (a *app) load(ctx context.Context, verb writeVerb, location string, paths []string, flags *loadFlags) (_ table.Commit, err error) {
	options := a.tableOptions()
	if options.Definition, err = flags.table.definition(); err != nil {
		return table.Commit{}, err
	}
	columns, err := writableSchema(ctx, location, options)
	settings := config.Settings(options.Definition.Settings)
	switch absent := errors.Is(err, table.ErrNotFound); {
	case absent && settings[config.KeyRecordKey] == "":
		return table.Commit{}, fmt.Errorf("%w; add --key COLUMNS to create one", err)
	case absent:
		options.CreateOnWrite = true
	case err != nil:
		return table.Commit{}, err
	default:
		settings = nil // the table has settled the columns' types
	}
	source, err := flags.input.open(ctx, a, paths, settings)
	if err != nil {
		return table.Commit{}, err
	}
	defer source.Close()
	if options.CreateOnWrite {
		if columns, err = newSchema(ctx, source, options.Definition); columns == nil {
			return table.Commit{}, err
		}
		options.Definition.Schema = columns
	}
	t, err := table.Open(ctx, location, options)
	if err != nil {
		return table.Commit{}, err
	}
	defer t.Close()
	commit, err := verb(t, ctx, source.Read(ctx, columns))
	if commit.Instant != "" && options.CreateOnWrite && flags.table.schemaFile == "" {
		a.noteInferred(context.WithoutCancel(ctx), t)
	}
	return commit, err
}

// noteInferred shows the types that a new table took, since they are for good.
func (a *app) noteInferred(ctx context.Context, t *table.Table) {
	made, err := t.Describe(ctx)
	if err != nil {
		return // the commit stands, and describe can show the same
	}
	log, columns := a.logger(), made.Schema
	log.Info("the new table's columns are " + columns.String())
	for _, f := range columns.Select(made.Ordering...).Fields {
		if f.Type.Kind == schema.String {
			log.Warn(fmt.Sprintf("ordering column %q is text, and compares by its bytes; if it holds numbers or times, make the table with --schema", f.Name))
		}
	}
	for _, f := range columns.Select(made.Key...).Fields {
		if f.Type.Kind == schema.Double {
			log.Warn(fmt.Sprintf("key column %q is a double, so 1.1 and 1.10 are one key; if it holds text, make the table with --schema", f.Name))
		}
	}
}

// writableSchema fails before any input is read if the table would refuse the write.
func writableSchema(ctx context.Context, location string, options table.Options) (*schema.Schema, error) {
	t, err := table.Open(ctx, location, options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	description, err := t.Describe(ctx)
	if err != nil {
		return nil, err
	}
	return description.Schema, description.ReadOnly
}

// newSchema returns nil for input that is so empty that it names no column.
func newSchema(ctx context.Context, source *input.Source, definition table.Definition) (*schema.Schema, error) {
	if definition.Schema != nil {
		return config.Settings(definition.Settings).Declare(definition.Schema.WithoutMeta())
	}
	return source.Infer(ctx)
}
