package input

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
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
	// spellings goes with headers. The survey sets it.
	spellings []spelling
}

// indexColumn names an unnamed first column, which is how pandas and R write row labels.
const indexColumn = "column_1"

// rows calls visit for each row of a chunk that is not blank. count tells how
// many rows have been seen since the last piece.
func (f *csvFormat) rows(c chunk, count func() int, visit func(cells []cell, line int64) error) error {
	scanner := csvScanner{dialect: f.dialect, text: c.text, line: c.line}
	for scanner.more() {
		if err := scanner.scan(); err != nil {
			if len(scanner.cells) < len(f.headers) {
				err.Column = f.headers[len(scanner.cells)]
			}
			return placed(err, count(), scanner.rowLine)
		}
		if scanner.blank() {
			continue
		}
		if len(scanner.cells) != len(f.headers) {
			if err := f.checkWidth(len(scanner.cells)); err != nil {
				return placed(err, count(), scanner.rowLine)
			}
			scanner.cells = append(scanner.cells, make([]cell, len(f.headers)-len(scanner.cells))...)
		}
		if err := visit(scanner.cells, scanner.rowLine); err != nil {
			return err
		}
	}
	return nil
}

// checkWidth lets a row lack only cells that have no name.
func (f *csvFormat) checkWidth(width int) *errs.InputError {
	err := &errs.InputError{Cause: fmt.Sprintf("the row has %s and the header has %d", plural(width, "cell"), len(f.headers))}
	switch {
	case width > len(f.headers) && len(f.headers) == 1:
		err.Remedy = "remove any title above the header, and quote cells that hold a separator"
	case width > len(f.headers):
		err.Remedy = fmt.Sprintf("put quotes around cells that hold %q", string(f.dialect.separator))
	case slices.ContainsFunc(f.headers[width:], func(header string) bool { return header != "" }):
		err.Column, err.Remedy = f.headers[width], "give every row a cell for each column, and check that the file is complete"
	default:
		return nil
	}
	return err
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func (f *csvFormat) survey(context.Context) iter.Seq[task] {
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		shapes, rows := make([]shape, len(f.headers)), 0
		var respelled []byte
		err := f.rows(c, func() int { return rows }, func(cells []cell, line int64) error {
			for i, c := range cells {
				if i > 0 && f.headers[i] == "" && text.Trim(c.text) != "" {
					return placed(unnamedColumn(i), rows, line)
				}
				if spelling := f.spellings[i]; spelling.notation != 0 {
					spelling.observe(&shapes[i], c, f.source.options.Null, &respelled)
				} else {
					shapes[i].observeCell(c, f.source.options.Null)
				}
			}
			rows++
			return nil
		})
		if err != nil {
			return err
		}
		columns := new(members)
		for i := range shapes {
			if name := f.nameOf(i); name != "" && (f.headers[i] != "" || shapes[i].seen != 0) {
				columns.add(name, &shapes[i])
			}
		}
		return emit(piece{rows: rows, columns: columns})
	})
}

func (f *csvFormat) nameOf(i int) string {
	if i == 0 && f.headers[0] == "" {
		return indexColumn
	}
	return f.headers[i]
}

func unnamedColumn(i int) *errs.InputError {
	return &errs.InputError{
		Cause:  fmt.Sprintf("cell %d has a value, but the header gives it no name", i+1),
		Remedy: "name every column in one header row, with nothing above it",
	}
}

// csvColumn is how one cell of each row is read.
type csvColumn struct {
	cell, output int
	kind         schema.Kind
	spelling
}

func (f *csvFormat) columns(p *plan) (columns []csvColumn) {
	for i := range f.headers {
		if output, wanted := p.outputs[f.nameOf(i)]; wanted {
			column := csvColumn{cell: i, output: output, kind: p.schema.Fields[output].Type.Kind}
			if parsed(column.kind) {
				column.spelling = f.spellings[i]
			}
			columns = append(columns, column)
		}
	}
	return columns
}

func (f *csvFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	columns, nulls := f.columns(p), f.nullWords(p)
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		out := newBatcher(p, c, f.layout.newline, emit)
		var respelled []byte
		err := f.rows(c, out.rows, func(cells []cell, line int64) error {
			builders := out.builders()
			for _, column := range columns {
				var err *errs.InputError
				switch c, builder := cells[column.cell], builders[column.output]; {
				case nulls.isNull(c, column.kind):
					err = builder.AppendNull()
				case column.notation == 0:
					err = builder.AppendText(c.text)
				default:
					err = column.appendLocal(builder, c.text, &respelled)
				}
				if err != nil {
					return refuseCell(err, p.schema.Fields[column.output].Name, cells[column.cell], out.rows(), line)
				}
			}
			return out.endRow(line)
		})
		if err != nil {
			return err
		}
		return out.flush()
	})
}

func (s spelling) appendLocal(builder *text.Builder, cell string, buffer *[]byte) *errs.InputError {
	if s.doubtful {
		if err := s.doubt(cell); err != nil {
			return err
		}
	}
	return builder.AppendText(s.respell(cell, buffer))
}

func refuseCell(err *errs.InputError, column string, c cell, row int, line int64) error {
	if err.Column = cmp.Or(err.Column, column); !utf8.ValidString(c.text) {
		err.Remedy = encodingRemedy
	}
	return placed(err, row, line)
}
