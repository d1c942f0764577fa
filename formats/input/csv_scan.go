package input

import (
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// dialect is how a CSV file marks its cells. A quote is special only at the
// start of a cell, so that 5" needs no escape.
type dialect struct {
	separator, newline byte
	// padded means that spaces follow the separators, and are not part of the cells.
	padded bool
}

// cut returns the length of the whole rows that start text.
func (d dialect) cut(text string, _ bool) int {
	end := 0
	for at := 0; ; {
		outside := text[at:]
		quote := strings.IndexByte(outside, '"')
		if quote >= 0 {
			outside = outside[:quote]
		}
		if newline := strings.LastIndexByte(outside, d.newline); newline >= 0 {
			end = at + newline + 1
		}
		if quote < 0 {
			return end
		}
		if at += quote + 1; d.startsCell(text[:at-1]) {
			closer, _ := closingQuote(text[at:])
			if closer < 0 {
				return end
			}
			at += closer + 1
		}
	}
}

// startsCell reports whether a cell starts after the given text.
func (d dialect) startsCell(before string) bool {
	if d.padded {
		before = strings.TrimRight(before, " ")
	}
	return before == "" || before[len(before)-1] == d.separator || before[len(before)-1] == d.newline
}

// closingQuote finds the first quote that is not doubled, or gives -1.
func closingQuote(text string) (at int, doubled bool) {
	for ; ; at, doubled = at+2, true {
		quote := strings.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1, doubled
		}
		if at += quote; at+1 == len(text) || text[at+1] != '"' {
			return at, doubled
		}
	}
}

type cell struct {
	text   string
	quoted bool
}

func (c cell) blank() bool { return !c.quoted && text.Trim(c.text) == "" }

// csvScanner splits text into rows of cells. Unlike encoding/csv it tells a
// quoted cell from a bare one, and copies nothing.
type csvScanner struct {
	dialect
	text string
	at   int
	// line is where the next row starts, and rowLine where the current one did.
	line, rowLine int64
	// cells are good until the next row.
	cells    []cell
	unquoted []byte
}

func (s *csvScanner) more() bool { return s.at < len(s.text) }

// blank reports whether the row holds nothing but separators and spaces.
func (s *csvScanner) blank() bool {
	for _, c := range s.cells {
		if !c.blank() {
			return false
		}
	}
	return true
}

// scan reads the next row. After a fault it stands at the line after that on which the bad cell starts.
func (s *csvScanner) scan() *errs.InputError {
	s.cells, s.unquoted, s.rowLine = s.cells[:0], s.unquoted[:0], s.line
	all, at, separator, newline := s.text, s.at, s.separator, s.newline
	for ended := false; !ended; at++ {
		if len(s.cells) > maxColumns {
			s.skipLine(at)
			return tooManyColumns()
		}
		for s.padded && at < len(all) && all[at] == ' ' {
			at++
		}
		start := at
		if at < len(all) && all[at] == '"' {
			var err *errs.InputError
			if at, err = s.scanQuoted(at + 1); err != nil {
				s.skipLine(start)
				return err
			}
		} else {
			for at < len(all) && all[at] != separator && all[at] != newline {
				at++
			}
			s.cells = append(s.cells, cell{text: all[start:at]})
		}
		ended = at == len(all) || all[at] == newline
	}
	if last := &s.cells[len(s.cells)-1]; !last.quoted {
		last.text = strings.TrimRight(last.text, "\r")
	}
	s.at, s.line = min(at, len(all)), s.line+1
	return nil
}

func (s *csvScanner) skipLine(from int) {
	_, rest, _ := strings.Cut(s.text[from:], string(s.newline))
	s.at, s.line = len(s.text)-len(rest), s.line+1
}

// scanQuoted reads a cell from after its opening quote, and returns where it ends.
func (s *csvScanner) scanQuoted(at int) (int, *errs.InputError) {
	const remedy = `put the whole cell in quotes, and write each quote inside it as ""`
	closer, doubled := closingQuote(s.text[at:])
	if closer < 0 {
		return 0, &errs.InputError{Cause: "a quote is opened and never closed", Remedy: remedy}
	}
	content := s.text[at : at+closer]
	if doubled {
		content = s.undouble(content)
	}
	for at += closer + 1; at < len(s.text) && s.text[at] != s.separator && s.text[at] != s.newline; at++ {
		if s.text[at] != ' ' && s.text[at] != '\r' {
			return 0, &errs.InputError{Cause: "text follows the closing quote of " + text.Quote(content), Remedy: remedy}
		}
	}
	s.line += int64(strings.Count(content, string(s.newline)))
	s.cells = append(s.cells, cell{text: content, quoted: true})
	return at, nil
}

func (s *csvScanner) undouble(content string) string {
	start := len(s.unquoted)
	for i := 0; i < len(content); i++ {
		if s.unquoted = append(s.unquoted, content[i]); content[i] == '"' {
			i++
		}
	}
	return text.View(s.unquoted[start:])
}
