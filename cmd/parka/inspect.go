package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/inspect"
	"github.com/parkalake/parka/internal/plural"
)

func (a *app) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect FILE",
		Short: "Show what a base, log or timeline file holds",
		Long: `Show a base file's columns and footer keys, a log's blocks, an HFile's first keys,
or a timeline file's record. Long values are shortened, except with --json.`,
		Example: `  parka inspect "$(parka files lake/trips --json | jq -r .base_file | head -1)"`,
		Args:    arguments("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			report, err := inspect.File(command.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report)
			}
			if err := reportSheet(report).print(a.stdout); err != nil || report.Record == nil {
				return err
			}
			record, err := json.MarshalIndent(report.Record, "", "  ")
			if err == nil {
				_, err = fmt.Fprintf(a.stdout, "\n%s\n", printable(string(record)))
			}
			return err
		},
	}
}

func reportSheet(report *inspect.Report) *sheet {
	s := new(sheet)
	s.addWhole("File", report.File)
	s.add("Kind", report.Kind)
	s.add("Size", sizeText(report.Bytes))
	if report.Rows != nil {
		s.add("Rows", *report.Rows)
	}
	if len(report.Columns) > 0 {
		s.addColumns(report.Columns)
	}
	if len(report.Footer) > 0 {
		s.section("Footer")
		addShortened(s, report.Footer)
		addKeys(s, report.Keys)
	}
	for _, block := range report.Blocks {
		s.section(fmt.Sprintf("Block at offset %d: %s, %s, %s", block.Offset, block.Type, plural.Of(block.Records, "record"), sizeText(block.Bytes)))
		addShortened(s, block.Header)
		addKeys(s, block.Keys)
	}
	return s
}

func addKeys(s *sheet, keys []string) {
	if len(keys) > 0 {
		s.add("  First keys", fmt.Sprintf("%q", keys))
	}
}

func addShortened(s *sheet, entries map[string]string) {
	const longest, shown = 200, 32
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		if len(value) > longest {
			value = fmt.Sprintf("%.*s… (%s)", shown, value, sizeText(int64(len(value))))
		}
		s.add("  "+key, value)
	}
}
