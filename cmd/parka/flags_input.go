package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/formats/input"
	"github.com/parkalake/parka/internal/config"
)

// inputFlags say how users' files are read.
type inputFlags struct {
	input.Options
}

func (f *inputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Format, "format", "", "input `FORMAT`: jsonl, json, csv, tsv, parquet or arrow")
	flags.StringArrayVar(&f.Null, "null", nil, "a `WORD` that means null in CSV; may be repeated")
	flags.StringVar(&f.Encoding, "encoding", "", "text encoding `NAME`, such as windows-1252 (default UTF-8)")
	flags.StringVar(&f.DecimalMark, "decimal-mark", "", "the decimal `MARK` in CSV: . or ,")
	flags.StringVar(&f.DateOrder, "date-order", "", "`dmy|mdy`, for CSV dates such as 03/04/2026")
}

// open opens files whose columns the settings may declare a type for.
func (f *inputFlags) open(ctx context.Context, a *app, paths []string, settings config.Settings) (*input.Source, error) {
	declarations, err := settings.Declarations()
	if err != nil {
		return nil, err
	}
	options := f.Options
	options.Stdin, options.Threads, options.Logger = a.stdin, a.threads, a.logger()
	for _, d := range declarations {
		options.Declared = append(options.Declared, d.Field)
		if d.ElementOpen {
			options.ElementFromInput = append(options.ElementFromInput, d.Name)
		}
	}
	return input.Open(ctx, paths, options)
}
