package input

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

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
	return f.file.surveyChunks(f.layout, func(c chunk, emit func(piece) error) error {
		rows, o := f.rows(c), observer{source: f.source, declarations: declarations, tally: tally{rejecting: f.source.options.Reject != nil}}
		err := rows.each(o.refuse, func(s *text.Scanner, line int64, _ string) error {
			known := len(o.columns.shapes)
			if column, err := o.observeRow(s); err != nil || s.Fault() != "" {
				return placed(blame(s, err, column), o.rows, rows.currentLine())
			}
			o.rows++
			for _, column := range o.columns.shapes[known:] {
				column.row, column.line = int64(o.rows), line
			}
			return nil
		})
		if err != nil {
			return err
		}
		return emit(piece{rows: o.rows, columns: &o.columns})
	})
}

// observer learns the columns of one chunk.
type observer struct {
	tally
	source       *Source
	declarations matcher
	columns      members
	parts        int
}

// observeRow returns the column in which it stopped, if it did.
func (o *observer) observeRow(s *text.Scanner) (string, *errs.InputError) {
	i := -1
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.Key()
		if s.Fault() != "" {
			break
		}
		if i = o.columns.seek(key, i); i < 0 {
			if err := o.add(key); err != nil {
				return "", err
			}
			i = len(o.columns.names) - 1
		}
		column := o.columns.shapes[i]
		if column.lastSeen > o.rows && !o.rejecting {
			return "", text.RepeatRefusal(o.columns.names[i], key)
		}
		column.lastSeen, o.parts = o.rows+1, o.parts-column.keys
		if column.observeJSON(s, column, 0); s.Fault() != "" {
			return o.columns.names[i], nil
		}
		if o.parts += column.keys; o.parts > maxParts {
			return "", tooManyParts()
		}
	}
	return "", nil
}

func (o *observer) add(key string) *errs.InputError {
	switch {
	case len(o.columns.names) == maxColumns:
		return tooManyColumns()
	case len(key) > maxName:
		return &errs.InputError{Cause: fmt.Sprintf("the key %s is longer than the limit of %d bytes", text.Quote(key), maxName), Remedy: "shorten it"}
	}
	column := new(shape)
	// Where the type is known the values need only be passed over, but dates may be spelled in many ways.
	if d := o.declarations.find(key); d >= 0 && !isDated(o.source.options.Declared[d].Type.Kind) {
		column.seen = seenIrregular
	}
	o.columns.add(strings.Clone(key), column)
	return nil
}

// observeJSON takes a value of s, which is a column or a part of one.
func (s *shape) observeJSON(scanner *text.Scanner, column *shape, depth int) {
	switch c := scanner.Peek(); {
	case column.seen&seenIrregular != 0:
		scanner.Skip()
	case c == '"':
		value := scanner.Text()
		sight := sightOfText(value, false)
		if s.seen |= sight; depth == 0 && value != "" {
			if s.values++; sight == seenText {
				s.observeText(value, false)
			}
		}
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
			if column.keys = min(column.keys+1, maxMembers+1); column.keys > maxMembers || len(key) > maxName || !schema.ValidName(key) {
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
