package input

import (
	"context"
	"iter"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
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

// seek returns the place of a key, trying first the one after its predecessor's. It is -1 for a new key.
func (m *members) seek(key string, previous int) int {
	if next := previous + 1; next < len(m.names) && m.names[next] == key {
		return next
	}
	if i, ok := m.index[key]; ok {
		return i
	}
	return -1
}

func (f *jsonFormat) survey(context.Context) iter.Seq[task] {
	declarations := newMatcher(f.source.options.Declared)
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		rows, columns, count := f.rows(c), new(members), 0
		for ; rows.next(); count++ {
			known, line := len(columns.shapes), rows.currentLine()
			if column, err := observeRow(&rows.Scanner, columns, count+1, declarations); err != nil || rows.Fault() != "" {
				return rows.refuse(err, column, count)
			}
			for _, column := range columns.shapes[known:] {
				column.row, column.line = int64(count+1), line
			}
		}
		if err := rows.refuse(nil, "", count); err != nil {
			return err
		}
		return emit(piece{rows: count, columns: columns})
	})
}

// observeRow returns the column in which it stopped, if it did.
func observeRow(s *text.Scanner, columns *members, row int, declarations matcher) (string, *errs.InputError) {
	i := -1
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.Key()
		if s.Fault() != "" {
			break
		}
		if i = columns.seek(key, i); i < 0 {
			if i = len(columns.names); i == maxColumns {
				return "", tooManyColumns()
			}
			if columns.add(strings.Clone(key), new(shape)); declarations.find(key) >= 0 {
				// Its type is known, so its values need only be passed over.
				columns.shapes[i].seen = seenIrregular
			}
		}
		column := columns.shapes[i]
		if column.lastSeen == row {
			return "", text.RepeatRefusal(columns.names[i], key)
		}
		column.lastSeen = row
		if column.observeJSON(s, column, 0); s.Fault() != "" {
			return columns.names[i], nil
		}
	}
	return "", nil
}

// observeJSON takes a value of s, which is a column or a part of one.
func (s *shape) observeJSON(scanner *text.Scanner, column *shape, depth int) {
	switch c := scanner.Peek(); {
	case column.seen&seenIrregular != 0:
		scanner.Skip()
	case c == '"':
		s.seen |= sightOfText(scanner.Text(), false)
	case c != '{' && c != '[':
		s.observeLiteral(scanner.Literal())
	case depth >= maxStructDepth:
		column.seen |= seenIrregular
		scanner.Skip()
	case c == '{':
		s.observeObject(scanner, column, depth)
	default:
		if s.seen |= seenArray; s.element == nil {
			s.element = new(shape)
		}
		for more := scanner.Enter(']'); more; more = scanner.Next(']') {
			s.element.observeJSON(scanner, column, depth+1)
		}
	}
}

func (s *shape) observeLiteral(literal string) {
	switch {
	case literal == "" || literal[0] == 'n':
	case literal[0] == 't' || literal[0] == 'f':
		s.seen |= seenLiteral | seenBoolean
	case s.observeNumber(literal):
		s.seen |= seenLiteral
	default:
		s.seen |= seenLiteral | seenNonFinite
	}
}

func (s *shape) observeObject(scanner *text.Scanner, column *shape, depth int) {
	s.seen |= seenObject
	s.objects++
	i := -1
	for more := scanner.Enter('}'); more; more = scanner.Next('}') {
		key := scanner.Key()
		if i = s.members.seek(key, i); i < 0 {
			if column.keys++; column.keys > maxMembers || !schema.ValidName(key) {
				column.seen |= seenIrregular
				scanner.Skip()
				continue
			}
			i = len(s.members.names)
			s.members.add(strings.Clone(key), new(shape))
		}
		s.entries++
		s.members.shapes[i].observeJSON(scanner, column, depth+1)
	}
}

func (f *jsonFormat) read(_ context.Context, p *plan) iter.Seq[task] {
	outputs := make([]int, len(f.file.columns.names))
	for i, key := range f.file.columns.names {
		var wanted bool
		if outputs[i], wanted = p.outputs[key]; !wanted {
			outputs[i] = -1
		}
	}
	return f.file.chunks(f.layout, func(c chunk, emit func(piece) error) error {
		rows, out := f.rows(c), newBatcher(p, c, f.layout.newline, emit)
		for rows.next() {
			line := rows.currentLine()
			if err := f.readRow(&rows.Scanner, outputs, out); err != nil || rows.Fault() != "" {
				return rows.refuse(err, "", out.rows())
			}
			if err := out.endRow(line); err != nil {
				return err
			}
		}
		if err := rows.refuse(nil, "", out.rows()); err != nil {
			return err
		}
		return out.flush()
	})
}

func (f *jsonFormat) readRow(s *text.Scanner, outputs []int, out *batcher) *errs.InputError {
	builders, row, filled, i := out.builders(), out.rows(), 0, -1
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.Key()
		switch i = f.file.columns.seek(key, i); {
		case i < 0:
			return f.file.changed()
		case outputs[i] < 0:
			s.Skip()
		case builders[outputs[i]].Len() > row:
			return text.RepeatRefusal(out.plan.schema.Fields[outputs[i]].Name, key)
		default:
			if err := builders[outputs[i]].AppendJSON(s); err != nil {
				return err
			}
			filled++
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
