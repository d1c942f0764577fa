package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

// queryFlags choose rows and columns, and say how they are printed.
type queryFlags struct {
	rowFlags
	chosen  table.Query
	columns []string
}

// register adds the flags of a command that reads one snapshot.
func (f *queryFlags) register(command *cobra.Command) {
	f.registerChoice(command)
	command.Flags().BoolVar(&f.chosen.ReadOptimized, "read-optimized", false, "read base files only, without the changes in logs")
	command.Flags().Var(timeFlag{&f.chosen.AsOf}, "as-of", "read the table as it stood at `T`, an instant or an RFC 3339 time")
	f.rowFlags.register(command)
}

func (f *queryFlags) registerRange(command *cobra.Command) {
	command.Flags().Var(timeFlag{&f.chosen.Since}, "since", "take the commits after `T`: an instant, an RFC 3339 time or \"earliest\"")
	command.Flags().Var(timeFlag{&f.chosen.Until}, "until", "and up to `T`, inclusive")
}

func (f *queryFlags) registerChoice(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.columns, "columns", nil, "`COLUMNS` to print; a path such as details.tip reaches inside")
	flags.Var(filterFlag{&f.chosen.Where}, "where", "keep the rows for which `EXPR` is true")
	flags.BoolVar(&f.chosen.Meta, "meta", false, "print Hudi's five meta columns too")
}

func (f *queryFlags) query() table.Query {
	query := f.chosen
	for _, list := range f.columns {
		query.Columns = append(query.Columns, splitPaths(list)...)
	}
	return query
}

// splitPaths splits at the commas that are not inside quotes.
func splitPaths(list string) []string {
	var paths []string
	start, quote := 0, rune(0)
	for i, r := range list {
		switch {
		case r == quote:
			quote = 0
		case quote == 0 && strings.ContainsRune("\"'`", r):
			quote = r
		case quote == 0 && r == ',':
			paths, start = append(paths, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(paths, strings.TrimSpace(list[start:]))
}

// filterFlag refuses a second value. Keeping only the last would widen a delete.
type filterFlag struct{ text *string }

func (f filterFlag) String() string { return *f.text }
func (f filterFlag) Type() string   { return "string" }

func (f filterFlag) Set(text string) error {
	if *f.text != "" {
		return errors.New("it is given twice; join the filters with AND or OR")
	}
	*f.text = text
	return nil
}

// timeFlag refuses an empty value, such as an unset shell variable, which would read the present.
type timeFlag struct{ text *string }

func (f timeFlag) String() string { return *f.text }
func (f timeFlag) Type() string   { return "string" }

func (f timeFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty; give an instant or a time")
	}
	*f.text = text
	return nil
}
