package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/formats/input"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// inputFlags say how users' files are read.
type inputFlags struct {
	input.Options
	types []string
}

func (f *inputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Format, "format", "", "input `FORMAT`: jsonl, json, csv, tsv, parquet, arrow or avro")
	flags.StringArrayVar(&f.Null, "null", nil, "a `WORD` that means null in CSV; may be repeated")
	flags.StringVar(&f.Encoding, "encoding", "", "text encoding `NAME`, such as shift_jis")
	flags.StringVar(&f.DecimalMark, "decimal-mark", "", "the decimal `MARK` in CSV: . or ,")
	flags.StringVar(&f.DateOrder, "date-order", "", "`dmy|mdy`, for dates such as 03/04/2026")
	flags.StringVar(&f.SerialDates, "serial-dates", "", "`1900|1904`, for a spreadsheet's dates such as 46053")
	flags.StringVar(&f.Separator, "separator", "", "the `CHARACTER` between CSV cells, or tab")
	flags.IntVar(&f.HeaderLine, "header-line", 0, "take the CSV header from line `N`")
	flags.IntVar(&f.SkipFooter, "skip-footer", 0, "leave out the last `N` lines of CSV")
	flags.StringSliceVar(&f.Drop, "drop-columns", nil, "leave out these `COLUMNS` of the input")
	flags.StringArrayVar(&f.types, "column-types", nil, "`TYPES` of new columns, as in zip:string,day:date")
}

// open opens files whose columns the settings may declare a type for.
func (f *inputFlags) open(ctx context.Context, a *app, paths []string, settings config.Settings) (*input.Source, error) {
	declarations, err := settings.Declarations()
	if err != nil {
		return nil, err
	}
	typed, err := f.columnTypes()
	if err != nil {
		return nil, err
	}
	options := f.Options
	options.Stdin, options.Threads, options.Logger = a.stdin, a.threads, a.logger()
	options.Declared = append(options.Declared, typed...)
	options.PlainTypes = options.PlainTypes || settings.PlainTypes()
	if options.Separator == "tab" || options.Separator == `\t` {
		options.Separator = "\t"
	}
	for _, d := range declarations {
		options.Declared = append(options.Declared, d.Field)
		if d.ElementOpen {
			options.ElementFromInput = append(options.ElementFromInput, d.Name)
		}
	}
	return input.Open(ctx, paths, options)
}

// mapHeaders lets the flags that name columns do so as the input's header does.
func mapHeaders(settings config.Settings) {
	for _, key := range []string{config.KeyRecordKey, config.KeyOrdering, config.KeyPartition} {
		names := strings.Split(settings[key], ",")
		for i, name := range names {
			// A path into a struct, and Hudi's NAME:TYPE, stay as they are.
			if name != "" && !schema.ValidName(strings.NewReplacer(".", "_", ":", "_").Replace(name)) {
				names[i] = input.ColumnName(name)
				settings[key] = strings.Join(names, ",")
			}
		}
	}
}

func (f *inputFlags) columnTypes() (fields []schema.Field, err error) {
	entry := ""
	for part := range strings.SplitSeq(strings.Join(f.types, ","), ",") {
		if entry += part; strings.Count(entry, "(") > strings.Count(entry, ")") {
			entry += ","
			continue
		}
		colon := strings.LastIndexByte(entry, ':')
		if colon <= 0 {
			break
		}
		field := schema.Field{Name: strings.TrimSpace(entry[:colon]), Nullable: true}
		if field.Type, err = text.ParseType(entry[colon+1:]); err != nil {
			return nil, usageError("--column-types %s: %v", entry, err)
		}
		fields, entry = append(fields, field), ""
	}
	if entry != "" {
		return nil, usageError("--column-types %s: write NAME:TYPE, as in zip:string,price:decimal(10,2)", entry)
	}
	return fields, nil
}

// agrees refuses a type for a column that has another already.
func (f *inputFlags) agrees(columns *schema.Schema) error {
	typed, err := f.columnTypes()
	for _, asked := range typed {
		for _, has := range columns.Fields {
			if strings.EqualFold(has.Name, asked.Name) && has.Type.String() != asked.Type.String() {
				return usageError("--column-types: column %q is %s, not %s; leave it out, or promote it with --schema", has.Name, has.Type, asked.Type)
			}
		}
	}
	return err
}
