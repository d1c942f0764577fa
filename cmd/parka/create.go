package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

type createFlags struct {
	table tableFlags
	input inputFlags
	like  string
}

func (a *app) createCommand() *cobra.Command {
	var flags createFlags
	command := &cobra.Command{
		Use:   "create TABLE --key COLUMNS (--schema FILE.avsc | --like FILE)",
		Short: "Make an empty table",
		Example: `  parka create lake/trips --schema trip.avsc --key id --ordering updated_at
  parka create lake/trips --like sample.parquet --key id --partition-by city`,
		Args: arguments("TABLE"),
		RunE: func(command *cobra.Command, args []string) error { return a.create(command.Context(), args[0], &flags) },
	}
	flags.table.register(command)
	command.Flags().StringVar(&flags.like, "like", "", "take the columns of a data `FILE`")
	flags.input.register(command)
	a.registerNoMaintain(command)
	return command
}

func (a *app) create(ctx context.Context, location string, flags *createFlags) (err error) {
	if (flags.like == "") == (flags.table.schemaFile == "") {
		return usageError("give the table's columns by either --schema FILE.avsc or --like FILE")
	}
	options := a.tableOptions()
	if options.Definition, err = flags.table.definition(); err != nil {
		return err
	}
	if flags.like != "" {
		mapHeaders(options.Definition.Settings)
		source, err := flags.input.open(ctx, a, []string{flags.like}, options.Definition.Settings)
		if err != nil {
			return err
		}
		defer source.Close()
		if options.Definition.Schema, err = source.Infer(ctx); err != nil {
			return err
		}
		if options.Definition.Schema == nil {
			return &errs.InputError{File: flags.like, Cause: "it names no columns", Remedy: "give a file with rows, or --schema"}
		}
	}
	t, err := table.Create(ctx, location, options)
	if err != nil {
		return err
	}
	defer t.Close()
	made, err := t.Describe(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	result := struct {
		commitResult
		Name     string `json:"name"`
		Location string `json:"location"`
	}{Name: made.Name, Location: made.Location}
	a.reportCommit(result, "created table %s with %s at %s", made.Name, plural.Of(len(made.Schema.Fields), "column"), made.Location)
	return nil
}
