package text

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

var errShape = errors.New("it is another kind of value")

// nested is the state of a Builder that reads JSON.
type nested struct {
	// members finds the children of a struct, and keys holds those seen in one map.
	members map[string]int
	keys    map[string]struct{}
	// scanner walks JSON that came as text.
	scanner       Scanner
	encoder       *variant.Encoder
	numbersAsText bool
	anyAsText     bool
	notJSON       int
	elementWidth  int64
}

func (b *Builder) addChildren() {
	switch t, parts := b.field.Type, b.out.Parts; t.Kind {
	case schema.Variant:
		b.encoder = new(variant.Encoder)
	case schema.Struct:
		b.members = make(map[string]int, len(t.Fields))
		for i, field := range t.Fields {
			b.members[field.Name] = i
			b.children = append(b.children, builderOver(parts[i], field, JoinPath(b.path, field.Name), b.room))
		}
	case schema.Map:
		b.keys = map[string]struct{}{}
		fallthrough
	case schema.Array:
		b.children = []*Builder{builderOver(parts[len(parts)-1], *t.Elem, b.path, b.room)}
		b.elementWidth = leastWidth(*t.Elem)
	}
}

// TakeNumbersAsText lets strings, at any depth, hold JSON's numbers and booleans as they are written.
func (b *Builder) TakeNumbersAsText() {
	b.numbersAsText = true
	for _, child := range b.children {
		child.TakeNumbersAsText()
	}
}

// TakeAnyAsText lets a string column hold any other JSON as it is written.
func (b *Builder) TakeAnyAsText() { b.anyAsText, b.numbersAsText = true, true }

// NotJSON counts the texts that a VARIANT holds as strings because they were not JSON.
func (b *Builder) NotJSON() int { return b.notJSON }

// SyntaxRefusal explains the fault that a Scanner met.
func SyntaxRefusal(column string, s *Scanner) *errs.InputError {
	return &errs.InputError{Column: column, Cause: "broken JSON: " + s.Fault(), Remedy: "correct the JSON"}
}

// RepeatRefusal explains that an object has a key twice.
func RepeatRefusal(column, key string) *errs.InputError {
	return &errs.InputError{Column: column, Cause: "the key " + Quote(key) + " appears twice", Remedy: "keep one of them"}
}

// AppendJSON adds the scanner's next value. JSON's null is SQL null, unless the
// column is a VARIANT that allows none.
func (b *Builder) AppendJSON(s *Scanner) *errs.InputError {
	err := b.appendValue(s)
	if s.fault != "" {
		return SyntaxRefusal(b.path, s)
	}
	return err
}

func (b *Builder) appendJSONText(text string) *errs.InputError {
	s := &b.scanner
	s.Reset(text)
	if s.Peek() == '"' {
		return Refusal(b.path, Quote(text), b.field.Type, errShape)
	}
	err := b.appendValue(s)
	if err == nil && !s.Done() {
		s.Expected("the end")
	}
	if s.fault != "" {
		return Refusal(b.path, Quote(text), b.field.Type, errors.New("it is not JSON, as "+s.fault))
	}
	return err
}

func (b *Builder) appendValue(s *Scanner) *errs.InputError {
	switch c, kind := s.Peek(), b.field.Type.Kind; {
	case kind == schema.Variant && (c != 'n' || !b.field.Nullable):
		if value, end, err := b.encoder.EncodeFirst(bytesOf(s.text[s.at:])); err == nil {
			s.at += end
			return b.AppendVariant(value)
		}
		return b.appendVariantJSON(s.Skip()) // which explains
	case c == '"':
		return b.AppendText(s.Text())
	case c == 'n':
		s.Literal()
		return b.AppendNull()
	case c != '{' && c != '[':
		return b.appendLiteral(s.Literal())
	case b.anyAsText:
		return b.AppendText(s.Skip())
	case c == '{' && kind == schema.Struct:
		return b.appendStruct(s)
	case c == '{' && kind == schema.Map:
		return b.appendMap(s)
	case c == '[' && kind == schema.Array:
		return b.appendArray(s)
	case c == '[' && kind == schema.Vector:
		return b.appendVector(s)
	case c == '{':
		return Refusal(b.path, "an object", b.field.Type, errShape)
	default:
		return Refusal(b.path, "an array", b.field.Type, errShape)
	}
}

func (b *Builder) appendLiteral(literal string) *errs.InputError {
	reason := errShape
	switch kind := b.field.Type.Kind; kind {
	case schema.Int, schema.Long, schema.Float, schema.Double, schema.Decimal, schema.Timestamp, schema.LocalTimestamp:
		reason = b.appendScalar(literal)
	case schema.Boolean:
		if literal == "true" || literal == "false" {
			reason = b.appendScalar(literal)
		}
	case schema.String:
		if reason = ErrNotText; b.numbersAsText {
			reason = b.appendString(literal)
		}
	}
	if reason != nil {
		return Refusal(b.path, strings.ReplaceAll(Quote(literal), `"`, ""), b.field.Type, reason)
	}
	b.out.Rows++
	return nil
}

func (b *Builder) appendStruct(s *Scanner) *errs.InputError {
	next := 0
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.Key()
		// Members usually come in order, which saves a lookup.
		if next >= len(b.children) || b.children[next].field.Name != key {
			var known bool
			if next, known = b.members[key]; !known {
				return MemberRefusal(b.path, key)
			}
		}
		member := b.children[next]
		if member.out.Rows > b.out.Rows {
			return RepeatRefusal(b.path, key)
		}
		if err := member.appendValue(s); err != nil {
			return err
		}
		next++
	}
	b.out.Rows++
	for _, member := range b.children {
		if member.out.Rows < b.out.Rows {
			if err := member.AppendNull(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Builder) appendMap(s *Scanner) *errs.InputError {
	keys, values := b.out.Parts[0], b.children[0]
	clear(b.keys)
	for more := s.Enter('}'); more; more = s.Next('}') {
		start, key := len(keys.Values), s.Key()
		if !b.fits(keys, len(key)) {
			return Refusal(b.path, Quote(key), b.field.Type, columns.ErrTooLarge)
		}
		if err := b.addElement(); err != nil {
			return err
		}
		keys.AddBytes(key)
		key = View(keys.Values[start:])
		if _, seen := b.keys[key]; seen {
			return RepeatRefusal(b.path, key)
		}
		b.keys[key] = struct{}{}
		if err := values.appendValue(s); err != nil {
			return err
		}
	}
	b.out.EndList()
	return nil
}

func (b *Builder) appendArray(s *Scanner) *errs.InputError {
	elements := b.children[0]
	for more := s.Enter(']'); more; more = s.Next(']') {
		if err := b.addElement(); err != nil {
			return err
		}
		if err := elements.appendValue(s); err != nil {
			return err
		}
	}
	b.out.EndList()
	return nil
}

func (b *Builder) appendVector(s *Scanner) *errs.InputError {
	t, count := b.field.Type, 0
	appendElement := b.appendFloat
	if t.Element == schema.Int8 {
		appendElement = b.appendInt
	}
	for more := s.Enter(']'); more; more = s.Next(']') {
		if count++; count > t.Dimension {
			s.Skip()
			continue
		}
		var element string
		switch s.Peek() {
		case 'n':
			s.Literal()
			return VectorRefusal(b.path, t, fmt.Sprintf("a null as element %d", count))
		case '"':
			element = s.Text()
		default:
			element = s.Skip()
		}
		if reason := appendElement(element, t.Element.Width()); reason != nil {
			return Refusal(b.path, fmt.Sprintf("element %d, %s,", count, Quote(element)), t, reason)
		}
	}
	if count != t.Dimension {
		return VectorRefusal(b.path, t, fmt.Sprintf("length %d", count))
	}
	b.out.Rows++
	return nil
}
