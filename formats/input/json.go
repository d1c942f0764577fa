package input

import (
	"context"
	"iter"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// jsonFormat reads JSON Lines and JSON arrays.
type jsonFormat struct {
	source  *Source
	file    *file
	framing framing
	layout  layout
}

func newJSONFormat(s *Source, f *file, head sample) *jsonFormat {
	format := &jsonFormat{source: s, file: f, framing: framingOf(head)}
	format.layout = layout{skip: head.start, line: 1, newline: head.newline(), cut: format.cut}
	return format
}

// jsonColumn is how the values of one key are read.
type jsonColumn struct {
	// output is -1 if they are not wanted.
	output int
	reading
}

func (f *jsonFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	columns, settler := make([]jsonColumn, len(f.file.columns.names)), newSettler(&f.source.options, &f.file.columns, 0)
	for i, key := range f.file.columns.names {
		output, wanted := p.outputs[key]
		if columns[i].output = output; !wanted {
			columns[i].output = -1
		} else if kind, seen := p.schema.Fields[output].Type.Kind, f.file.columns.shapes[i]; isDated(kind) {
			columns[i].reading = readingOf(kind, seen, settler.settle(seen))
		}
	}
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		rows, out := f.rows(c), newBatcher(p, c, f.layout.newline, emit)
		err := rows.each(out.refuse, func(s *text.Scanner, line int64, row string) error {
			err := f.readRow(s, columns, out)
			switch {
			case err == nil && s.Fault() == "":
				return out.keep(line, row)
			case !out.rejecting:
				line = rows.currentLine()
			}
			return out.refuse(blame(s, err, ""), line, row)
		})
		if err != nil {
			return err
		}
		return out.flush()
	})
}

// appendDate takes a value that is a date in any of the ways in which CSV writes one.
func (f *jsonFormat) appendDate(s *text.Scanner, column jsonColumn, out *batcher) (err *errs.InputError) {
	switch c, builder := s.Peek(), out.builders()[column.output]; {
	case c == '"':
		err = column.append(builder, s.Text(), &f.source.options, &out.respelled)
	case c-'0' <= 9:
		err = column.append(builder, s.Literal(), &f.source.options, &out.respelled)
	default:
		err = builder.AppendJSON(s)
	}
	if err != nil {
		err.Column = out.plan.schema.Fields[column.output].Name
	}
	return err
}

func (f *jsonFormat) readRow(s *text.Scanner, columns []jsonColumn, out *batcher) *errs.InputError {
	builders, row, filled, i := out.builders(), out.kept(), 0, -1
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.Key()
		if i = f.file.columns.seek(key, i); i < 0 {
			return f.file.changed()
		}
		var err *errs.InputError
		switch column := columns[i]; {
		case column.output < 0:
			s.Skip()
			continue
		case builders[column.output].Len() > row:
			err = text.RepeatRefusal(out.plan.schema.Fields[column.output].Name, key)
		case column.reading == reading{}:
			err = builders[column.output].AppendJSON(s)
		default:
			err = f.appendDate(s, column, out)
		}
		if filled++; err != nil {
			return err
		}
	}
	for i := 0; filled < len(builders); i++ {
		if builders[i].Len() == row {
			if err := builders[i].AppendNull(); err != nil {
				return err
			}
			if f.source.options.NoteAbsent {
				out.noteAbsent(i)
			}
			filled++
		}
	}
	return nil
}
