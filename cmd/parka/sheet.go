package main

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/inspect"
	"github.com/parkalake/parka/internal/output"
)

// sheet is labelled facts for people, aligned within each section and wrapped to the page.
type sheet struct {
	// done is the text of the earlier sections.
	done  strings.Builder
	facts []fact
}

type fact struct {
	label, value string
	// whole keeps a path or a command on one line, so that it can be copied.
	whole bool
}

func (s *sheet) add(label string, value any) {
	s.facts = append(s.facts, fact{label: output.Visible(label), value: output.Visible(fmt.Sprint(value))})
}

func (s *sheet) addWhole(label, value string) {
	s.add(label, value)
	s.facts[len(s.facts)-1].whole = true
}

// addAdvice gives a line of its own to the command with which the text may end.
func (s *sheet) addAdvice(label, text string) {
	advice, command, found := strings.Cut(strings.ReplaceAll(text, "\n  ", " "), ": parka ")
	if !found {
		s.add(label, advice)
		return
	}
	s.add(label, advice+":")
	s.addWhole("", "parka "+command)
}

func (s *sheet) section(title string) {
	s.endSection()
	s.done.WriteString("\n" + printable(title) + "\n")
}

func (s *sheet) addColumns(columns []inspect.Column) {
	s.section("Columns")
	for _, column := range columns {
		if !column.Nullable {
			column.Type += " not null"
		}
		s.add("  "+column.Name, column.Type)
	}
}

func (s *sheet) endSection() {
	const gap = 2
	width := 0
	for _, f := range s.facts {
		width = max(width, utf8.RuneCountInString(f.label)+gap)
	}
	for _, f := range s.facts {
		if lead := fmt.Sprintf("%-*s", width, f.label); f.whole || width+len(f.value) <= pageWidth {
			s.done.WriteString(lead + f.value + "\n")
		} else {
			s.done.WriteString(wrap(f.value, lead, strings.Repeat(" ", width)))
		}
	}
	s.facts = nil
}

func (s *sheet) print(to io.Writer) error {
	s.endSection()
	_, err := io.WriteString(to, s.done.String())
	return err
}
