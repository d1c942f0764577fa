package rows

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/wire"
	"github.com/parkalake/parka/variant"
)

// converter adds values to columns.
type converter struct {
	*Rules
	// connect says whether Kafka Connect wrote the message at hand.
	connect bool
	// warnings has each once.
	warnings []Warning
	scratch  []byte
	decoded  []byte
	encoder  variant.Encoder
}

// Warning is something that a user should know of a column.
type Warning struct{ Column, Text string }

func (v *converter) warn(column, what string) {
	if w := (Warning{column, what}); len(v.warnings) < 100 && !slices.Contains(v.warnings, w) {
		v.warnings = append(v.warnings, w)
	}
}

var errShape = errors.New("it is another kind of value")

// add converts a value, which may be nil. After an error the column must be truncated.
func (v *converter) add(c *column, value wire.Tree) error {
	if value.IsNull() {
		if !c.Nullable {
			return text.NullRefusal(c.path)
		}
		c.AddEmpty()
		return nil
	}
	var reason error
	switch c.Type.Kind {
	case schema.Struct:
		reason = v.addStruct(c, value)
	case schema.Array:
		reason = v.addArray(c, value)
	case schema.Map:
		reason = v.addMap(c, value)
	case schema.Vector:
		reason = v.addVector(c, value)
	case schema.Variant:
		reason = v.addVariant(c, value)
	case schema.String, schema.Enum:
		reason = v.addString(c, value)
	case schema.Bytes, schema.Fixed:
		reason = v.addBinary(c, value)
	case schema.Decimal:
		reason = v.addDecimal(c, value)
	default:
		var bits int64
		bits, reason = v.fixed(c, value)
		c.AddFixed(bits)
	}
	if reason == nil || errors.Is(reason, errs.ErrBadInput) {
		return reason
	}
	refusal := text.Refusal(c.path, shown(value), c.Type, reason)
	if value[0].Type == nil && (errors.Is(reason, errShape) || errors.Is(reason, text.ErrNotText)) {
		refusal.Remedy = "correct the value, or make a column whose type varies a VARIANT"
	}
	return refusal
}

func shown(value wire.Tree) string {
	if value.Is(wire.String) || value.Is(wire.Raw) {
		return text.Quote(value[0].Text)
	}
	json, _ := appendJSON(nil, value) // a value that cannot be shown still has its reason
	if len(json) > 60 {
		return text.Quote(string(json))
	}
	return string(json)
}

func (v *converter) addStruct(c *column, value wire.Tree) error {
	if !value.Is(wire.Object) {
		return errShape
	}
	next := 0
	for member := range value.Children() {
		at := c.find(member[0].Name, &next, func(name string) int { return find(c.Type.Fields, name) })
		var err error
		switch {
		case at < 0:
			err = v.homeless(text.JoinPath(c.path, member[0].Name), member)
		case c.children[at].Rows > c.Rows:
			err = text.RepeatRefusal(c.path, member[0].Name)
		default:
			err = v.add(c.children[at], member)
		}
		if err != nil {
			return err
		}
	}
	c.Rows++
	for _, child := range c.children {
		if child.Rows < c.Rows {
			if err := v.add(child, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// homeless lets a value that has no column pass only if it says nothing, not even its type.
func (v *converter) homeless(path string, value wire.Tree) error {
	if value.IsNull() {
		return nil
	}
	if slices.ContainsFunc(value, func(part wire.Value) bool {
		return part.Kind != wire.Null && part.Kind != wire.Array && part.Kind != wire.Object
	}) {
		return &errs.InputError{Column: path, Cause: "the table has no such column", Remedy: "add it, or let the schema evolve"}
	}
	v.warn(path, "an empty array or object is stored as null until a value shows the column's type")
	return nil
}

func (v *converter) addArray(c *column, value wire.Tree) error {
	if !value.Is(wire.Array) {
		return errShape
	}
	for element := range value.Children() {
		if err := v.add(c.children[0], element); err != nil {
			return err
		}
	}
	c.EndList()
	return nil
}

func (v *converter) addMap(c *column, value wire.Tree) (err error) {
	if !value.Is(wire.Object) && !value.Is(wire.Array) {
		return errShape
	}
	for entry := range value.Children() {
		key := entry[0].Name
		if value.Is(wire.Array) {
			if v.scratch, entry, err = splitEntry(v.scratch[:0], entry); err != nil {
				return err
			}
			key = text.View(v.scratch)
		}
		if !utf8.ValidString(key) {
			return text.ErrEncoding
		}
		c.Parts[0].AddBytes(key)
		if err := v.add(c.children[0], entry); err != nil {
			return err
		}
	}
	c.EndList()
	return nil
}

// splitEntry appends the text of the key of a pair, or of an object of "key" and "value", and returns the value.
func splitEntry(dst []byte, entry wire.Tree) (key []byte, value wire.Tree, err error) {
	first := entry.First()
	if entry.Is(wire.Object) {
		first, value = entry.Member("key"), entry.Member("value")
	} else if entry.Len() == 2 {
		value = entry[1+len(first):]
	}
	if first.IsNull() || entry.Is(wire.Array) && value == nil {
		return dst, nil, errors.New("an entry of it is not a key and a value")
	}
	key, err = appendText(dst, first)
	return key, value, err
}

func (v *converter) addVector(c *column, value wire.Tree) error {
	t := c.Type
	if !value.Is(wire.Array) {
		return errShape
	}
	if count := value.Len(); count != t.Dimension {
		return text.VectorRefusal(c.path, t, fmt.Sprintf("length %d", count))
	}
	for element := range value.Children() {
		var bits int64
		var err error
		switch {
		case element.IsNull():
			return text.VectorRefusal(c.path, t, "a null element")
		case t.Element == schema.Int8:
			bits, err = v.integer(element, 1)
		default:
			bits, err = v.float(element, t.Element.Width())
		}
		if err != nil {
			return err
		}
		c.Put(bits, t.Element.Width())
	}
	c.Rows++
	return nil
}

func (v *converter) addString(c *column, value wire.Tree) (err error) {
	first := &value[0]
	content := first.Text
	if first.Kind != wire.String && first.Kind != wire.Raw {
		// An array or object is kept as JSON, but a bare number is taken for a mistake.
		if first.Type == nil && first.Kind != wire.Array && first.Kind != wire.Object {
			return text.ErrNotText
		}
		if v.scratch, err = appendText(v.scratch[:0], value); err != nil {
			return err
		}
		content = text.View(v.scratch)
	} else if ofAnyShape(first) {
		v.scratch = appendQuoted(v.scratch[:0], content)
		content = text.View(v.scratch)
	}
	switch {
	case !utf8.ValidString(content):
		return text.ErrEncoding
	case c.Type.Kind == schema.Enum && !slices.Contains(c.Type.Symbols, content):
		return text.ErrSymbol
	case len(c.Values)+len(content) > math.MaxInt32:
		return text.ErrRange
	}
	c.AddBytes(content)
	return nil
}

func (v *converter) addBinary(c *column, value wire.Tree) (err error) {
	content := value[0].Text
	switch value[0].Kind {
	case wire.Bytes, wire.Raw:
	case wire.String:
		if v.decoded, err = wire.AppendBase64(v.decoded[:0], content); err != nil {
			return errors.New("it is not Base64")
		}
		content = text.View(v.decoded)
	default:
		return errShape
	}
	switch {
	case c.Type.Kind == schema.Bytes:
		c.AddBytes(content)
	case len(content) != c.Width:
		return fmt.Errorf("it has %d bytes", len(content))
	default:
		c.Values = append(c.Values, content...)
		c.Rows++
	}
	return nil
}
