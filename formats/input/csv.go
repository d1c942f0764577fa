package input

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// csvFormat reads CSV and TSV.
type csvFormat struct {
	source  *Source
	file    *file
	dialect dialect
	layout  layout
	// headers has a name for each cell of a row, which is empty if the file gives none.
	headers []string
	// unnamed lists such cells, but for the first.
	unnamed []int
	// spellings goes with headers. The survey sets it.
	spellings []spelling
	// nested lists the cells that are known to hold JSON, for a survey to look into.
	nested []int
}

// indexColumn names an unnamed first column, which is how pandas and R write row labels.
const indexColumn = "column_1"

// refuser takes a bad row. It returns nil if the next may be read.
type refuser func(err *errs.InputError, line int64, row string) error

// rows calls visit for each row of a chunk that has a cell for each header.
func (f *csvFormat) rows(c chunk, refuse refuser, visit func(cells []cell, line int64, row string) error) (odd oddRows, err error) {
	scanner := csvScanner{dialect: f.dialect, text: c.text, line: c.line}
	for err == nil && scanner.more() {
		start := scanner.at
		bad := scanner.scan()
		switch {
		case bad != nil && len(scanner.cells) < len(f.headers):
			bad.Column = f.headers[len(scanner.cells)]
		case bad != nil:
		case scanner.blank():
			if len(scanner.cells) > 1 {
				odd.merge(oddRows{separators: 1, firstSeparator: scanner.rowLine}, false)
			}
			continue
		case len(scanner.cells) != len(f.headers) || f.unnamed != nil:
			bad = f.fit(&scanner)
		}
		if row := c.text[start:scanner.at]; bad != nil {
			err = refuse(bad, scanner.rowLine, row)
		} else {
			err = visit(scanner.cells, scanner.rowLine, row)
		}
	}
	return odd, err
}

// fit lets a row lack only cells that have no name, and have no value in those.
func (f *csvFormat) fit(s *csvScanner) *errs.InputError {
	if width := len(s.cells); width != len(f.headers) {
		if err := f.checkWidth(width); err != nil {
			return err
		}
		s.cells = append(s.cells, make([]cell, len(f.headers)-width)...)
	}
	for _, i := range f.unnamed {
		if text.Trim(s.cells[i].text) != "" {
			return &errs.InputError{
				Cause:  fmt.Sprintf("cell %d has a value, but the header gives it no name", i+1),
				Remedy: "name every column in one header row; if that is not the first, give --header-line",
			}
		}
	}
	return nil
}

func (f *csvFormat) checkWidth(width int) *errs.InputError {
	if width < len(f.headers) && !slices.ContainsFunc(f.headers[width:], func(header string) bool { return header != "" }) {
		return nil
	}
	err := &errs.InputError{Cause: fmt.Sprintf("the row has %s and the header has %d", plural.Of(width, "cell"), len(f.headers))}
	switch {
	case width > len(f.headers) && len(f.headers) == 1:
		err.Remedy = "quote cells that hold a separator, or give --header-line if a title comes first, or --separator"
	case width > len(f.headers):
		err.Remedy = fmt.Sprintf("put quotes around cells that hold %q, or give --header-line if a title comes first", string(f.dialect.separator))
	default:
		err.Column, err.Remedy = f.headers[width], "give every row a cell for each column, and check that the file is complete; --skip-footer leaves out closing lines"
	}
	return err
}

func (f *csvFormat) survey(context.Context) iter.Seq[task] {
	nulls := f.source.options.Null
	return f.file.surveyChunks(f.layout, func(c chunk, emit func(piece) error) error {
		shapes, count := make([]shape, len(f.headers)), tally{rejecting: f.source.options.Reject != nil}
		var (
			respelled        []byte
			lastLine, header int64
			lastRow          string
		)
		odd, err := f.rows(c, count.refuse, func(cells []cell, line int64, row string) error {
			for i, c := range cells {
				if spelling := f.spellings[i]; spelling.notation != 0 {
					spelling.observe(&shapes[i], c, nulls, &respelled)
				} else {
					shapes[i].observeCell(c, nulls)
				}
			}
			for _, i := range f.nested {
				shapes[i].observeInside(cells[i].text)
			}
			if header == 0 && f.isHeader(cells) {
				header = line
			}
			count.rows, lastLine, lastRow = count.rows+1, line, row
			return nil
		})
		if err != nil {
			return err
		}
		if odd.header = header; totalsRow.MatchString(lastRow) {
			odd.totals = lastLine
		}
		columns := new(members)
		for i := range shapes {
			if name := f.nameOf(i); name != "" && (f.headers[i] != "" || shapes[i].seen != 0) {
				columns.add(name, &shapes[i])
			}
		}
		return emit(piece{rows: count.rows, columns: columns, odd: odd})
	})
}

// isHeader lets the first cell have more, since a joined file may bring its byte-order mark.
func (f *csvFormat) isHeader(cells []cell) bool {
	return len(cells) > 1 && f.headers[1] != "" && slices.EqualFunc(cells[1:], f.headers[1:], func(c cell, name string) bool { return c.text == name }) &&
		strings.Contains(cells[0].text, f.headers[0])
}

// settleSpellings reports whether any column's is not the plain one.
func (f *csvFormat) settleSpellings() bool {
	settler := newSettler(&f.source.options, &f.file.columns, f.dialect.separator)
	for i := range f.spellings {
		f.spellings[i] = settler.settle(f.file.columns.find(f.nameOf(i)))
	}
	return slices.ContainsFunc(f.spellings, func(s spelling) bool { return s.notation != 0 })
}

func (f *csvFormat) nameOf(i int) string {
	if i == 0 && f.headers[0] == "" {
		return indexColumn
	}
	return f.headers[i]
}

// csvColumn is how one cell of each row is read.
type csvColumn struct {
	cell, output int
	kind         schema.Kind
	reading
}

func (f *csvFormat) columns(p *plan) (columns []csvColumn) {
	for i := range f.headers {
		if output, wanted := p.outputs[f.nameOf(i)]; wanted {
			kind := p.schema.Fields[output].Type.Kind
			columns = append(columns, csvColumn{i, output, kind, readingOf(kind, f.file.columns.find(f.nameOf(i)), f.spellings[i])})
		}
	}
	return columns
}

func (f *csvFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	columns, nulls := f.columns(p), f.nullWords(p)
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		out := newBatcher(p, c, f.layout.newline, emit)
		_, err := f.rows(c, out.refuse, func(cells []cell, line int64, row string) error {
			builders := out.builders()
			for _, column := range columns {
				var err *errs.InputError
				switch c, builder := cells[column.cell], builders[column.output]; {
				case nulls.isNull(c, column.kind):
					err = builder.AppendNull()
				case column.reading == reading{}:
					err = builder.AppendText(c.text)
				default:
					err = column.append(builder, c.text, &f.source.options, &out.respelled)
				}
				if err != nil {
					return out.refuse(inCell(err, p.schema.Fields[column.output].Name, cells[column.cell]), line, row)
				}
			}
			return out.keep(line, row)
		})
		if err != nil {
			return err
		}
		return out.flush()
	})
}

func inCell(err *errs.InputError, column string, c cell) *errs.InputError {
	if err.Column = cmp.Or(err.Column, column); !utf8.ValidString(c.text) {
		err.Remedy = encodingRemedy
	}
	return err
}
