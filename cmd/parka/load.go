package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/formats/input"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

type loadFlags struct {
	table            tableFlags
	input            inputFlags
	rejects          rejects
	noEvolve, dryRun bool
}

const noTableMade = "no table was made, because there is no row to write; parka create makes an empty one"

type writeVerb func(*table.Table, context.Context, table.Batches) (table.Commit, error)

func (a *app) loadCommand(verb writeVerb, flags *loadFlags, command *cobra.Command) *cobra.Command {
	command.Args = arguments("TABLE", "FILE...")
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.load(command.Context(), verb, args[0], args[1:], flags)
	}
	flags.table.register(command)
	flags.input.register(command)
	flags.rejects.register(command)
	command.Flags().BoolVar(&flags.noEvolve, "no-evolve", false, "refuse input that needs a new column or a wider type")
	a.registerNoMaintain(command)
	return command
}

func (a *app) load(ctx context.Context, verb writeVerb, location string, paths []string, flags *loadFlags) (err error) {
	start, options := time.Now(), a.tableOptions()
	options.NoEvolve = flags.noEvolve
	if options.Definition, err = flags.table.definition(); err != nil {
		return err
	}
	settings := config.Settings(options.Definition.Settings)
	mapHeaders(settings)
	stored, err := describeWritable(ctx, location, options)
	switch absent := errors.Is(err, table.ErrNotFound); {
	case absent && settings[config.KeyRecordKey] == "":
		return fmt.Errorf("%w; add --key COLUMNS to create one", err)
	case absent:
		options.CreateOnWrite = true
	case err != nil:
		return err
	}
	files, columns := flags.input, stored.Schema
	files.PlainTypes = config.Settings(stored.Properties).PlainTypes()
	if columns != nil {
		columns, files.Declared = withAsked(columns, options.Definition.Schema)
	}
	if err := flags.rejects.attach(&files, paths); err != nil {
		return err
	}
	source, err := files.open(ctx, a, paths, settings)
	if err != nil {
		return err
	}
	defer source.Close()
	if columns, err = readingSchema(ctx, source, columns, &options); err != nil {
		return err
	}
	if columns == nil {
		// The rows that name no column may be bad ones, which are still to be kept.
		if _, err = flags.rejects.feed(ctx, source, new(schema.Schema), drain); err != nil {
			return err
		}
		if options.CreateOnWrite {
			a.logger().Warn(noTableMade)
		}
		return a.reportWrite(table.Commit{}, &flags.rejects, start, flags.dryRun)
	}
	if err := files.agrees(columns); err != nil {
		return err
	}
	if flags.input.NoteAbsent {
		columns = conform.Nullable(columns.WithoutMeta())
	}
	t, err := table.Open(ctx, location, options)
	if err != nil {
		return err
	}
	defer t.Close()
	lacked := lackingAll(stored.Schema)
	commit, err := flags.rejects.feed(ctx, source, columns, func(rows table.Batches) (table.Commit, error) { return verb(t, ctx, lacked.watch(rows)) })
	if err != nil {
		return err
	}
	switch {
	case options.CreateOnWrite && commit.Instant == "" && !flags.dryRun:
		a.logger().Warn(noTableMade)
	case options.CreateOnWrite && commit.Instant != "" && flags.table.schemaFile == "":
		a.noteInferred(context.WithoutCancel(ctx), t)
	case commit.Instant != "" && !flags.input.NoteAbsent:
		lacked.note(a, commit)
	}
	return a.reportWrite(commit, &flags.rejects, start, flags.dryRun)
}

func drain(rows table.Batches) (table.Commit, error) {
	for _, err := range rows {
		if err != nil {
			return table.Commit{}, err
		}
	}
	return table.Commit{}, nil
}

// withAsked returns a table's columns with the types that --schema gives, and those
// that it makes text, since a number is read as text only where that is asked for.
func withAsked(stored, asked *schema.Schema) (columns *schema.Schema, madeText []schema.Field) {
	if asked == nil {
		return stored, nil
	}
	merged := conform.Merge("", schema.StructOf(stored.Fields...), schema.StructOf(asked.WithoutMeta().Fields...), func(path string, have, given schema.Type) schema.Type {
		if !conform.Promotes(have, given) {
			return have
		}
		if given.Kind == schema.String {
			madeText = append(madeText, schema.Field{Name: path, Type: given})
		}
		return given
	})
	return &schema.Schema{Name: stored.Name, Fields: merged.Fields}, madeText
}

// readingSchema returns the types in which to read the input. It gives them to a new table too.
func readingSchema(ctx context.Context, source *input.Source, stored *schema.Schema, options *table.Options) (_ *schema.Schema, err error) {
	switch {
	case options.CreateOnWrite:
		options.Definition.Schema, err = newSchema(ctx, source, options.Definition)
		return options.Definition.Schema, err
	case len(stored.Fields) == 0:
		return source.Infer(ctx)
	case options.NoEvolve:
		return stored, nil
	default:
		return source.Widen(ctx, stored)
	}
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
			log.Warn(fmt.Sprintf("ordering column %q is text, and compares by its bytes; if it holds numbers or times, make the table with --column-types", f.Name))
		}
	}
	for _, f := range columns.Select(made.Key...).Fields {
		if f.Type.Kind == schema.Double {
			log.Warn(fmt.Sprintf("key column %q is a double, so 1.1 and 1.10 are one key; if it holds text, make the table with --column-types %[1]s:string", f.Name))
		}
	}
}

// describeWritable fails before any input is read if the table would refuse the write.
func describeWritable(ctx context.Context, location string, options table.Options) (table.Description, error) {
	options.Logger = nil // the write opens the table again, and would repeat each warning
	t, err := table.Open(ctx, location, options)
	if err != nil {
		return table.Description{}, err
	}
	defer t.Close()
	description, err := t.Describe(ctx)
	return description, cmp.Or(err, description.ReadOnly)
}

// newSchema returns nil for input that is so empty that it names no column.
func newSchema(ctx context.Context, source *input.Source, definition table.Definition) (*schema.Schema, error) {
	if definition.Schema != nil {
		return config.Settings(definition.Settings).Declare(definition.Schema.WithoutMeta())
	}
	return source.Infer(ctx)
}
