package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/parkalake/parka/internal/inspect"
)

// sheet is labelled facts for people, aligned within each section.
type sheet struct {
	text strings.Builder
}

var oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`)

func (s *sheet) add(label string, value any) {
	fmt.Fprintf(&s.text, "%s\t%s\n", oneLine.Replace(label), oneLine.Replace(fmt.Sprint(value)))
}

func (s *sheet) section(title string) { fmt.Fprintf(&s.text, "\n%s\n", title) }

func (s *sheet) addColumns(columns []inspect.Column) {
	s.section("Columns")
	for _, column := range columns {
		if !column.Nullable {
			column.Type += " not null"
		}
		s.add("  "+column.Name, column.Type)
	}
}

func (s *sheet) print(to io.Writer) error {
	aligned := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, printable(s.text.String())); err != nil {
		return err
	}
	return aligned.Flush()
}
