package text

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

var errBase64 = errors.New("it is not Base64")

// Builder parses text or JSON straight into the Arrow buffers of one column.
// Its errors name the column but no row. After one, only [Rows.Undo] makes it usable again.
type Builder struct {
	field schema.Field
	path  string
	out   *columns.Buffer
	// children are a struct's members, or the one for the elements of an array or the values of a map.
	children []*Builder
	room     *room

	nested
}

// NewBuilder makes room for about rows values.
func NewBuilder(field schema.Field, rows int) *Builder {
	return builderOver(columns.NewBuffer(field.Arrow(), rows), field, field.Name, fullRoom())
}

func builderOver(out *columns.Buffer, field schema.Field, path string, room *room) *Builder {
	b := &Builder{field: field, path: path, out: out, room: room}
	b.addChildren()
	return b
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.out.Rows }

// AppendNull adds a null, if the column allows it.
func (b *Builder) AppendNull() *errs.InputError {
	if !b.field.Nullable {
		return NullRefusal(b.path)
	}
	b.AppendEmpty()
	return nil
}

// AppendEmpty adds a row that nobody will read, such as one under a null
// parent. It is null if the column allows that, and otherwise zero.
func (b *Builder) AppendEmpty() { b.out.AddEmpty() }

// AppendText adds the value that text spells. For a type with parts that is JSON.
func (b *Builder) AppendText(text string) *errs.InputError {
	var reason error
	switch b.field.Type.Kind {
	case schema.String, schema.Enum:
		reason = b.appendString(text)
	case schema.Array, schema.Map, schema.Struct, schema.Vector:
		return b.appendJSONText(text)
	case schema.Variant:
		return b.appendVariantText(text)
	default:
		reason = b.appendScalar(Trim(text))
	}
	if reason != nil {
		return Refusal(b.path, Quote(text), b.field.Type, reason)
	}
	b.out.Rows++
	return nil
}

func (b *Builder) appendString(text string) error {
	switch {
	case !utf8.ValidString(text):
		return ErrEncoding
	case b.field.Type.Kind == schema.Enum && !slices.Contains(b.field.Type.Symbols, text):
		return ErrSymbol
	case !b.fits(b.out, len(text)):
		return columns.ErrTooLarge
	}
	b.out.PutBytes(text)
	return nil
}

func (b *Builder) appendScalar(text string) error {
	switch t := &b.field.Type; t.Kind {
	case schema.Int, schema.Long:
		return b.appendInt(text, b.out.Width)
	case schema.Float, schema.Double:
		return b.appendFloat(text, b.out.Width)
	case schema.Boolean:
		value, err := ParseBool(text)
		if b.out.Values = append(b.out.Values, 0); value {
			b.out.Values[b.out.Rows] = 1
		}
		return err
	case schema.Decimal:
		value, err := ParseDecimal(text, t.Precision, t.Scale)
		b.out.Put(int64(value.LowBits()), 8)
		b.out.Put(value.HighBits(), 8)
		return err
	case schema.Date:
		value, err := ParseDate(text)
		b.out.Put(int64(value), b.out.Width)
		return err
	case schema.Time:
		value, err := ParseTime(text, t.Unit)
		b.out.Put(value, b.out.Width)
		return err
	case schema.Timestamp, schema.LocalTimestamp:
		value, err := ParseTimestamp(text, *t)
		b.out.Put(value, b.out.Width)
		return err
	default:
		return b.appendBase64(text)
	}
}

func (b *Builder) appendInt(text string, width int) error {
	value, err := ParseInt(text)
	if unused := 64 - 8*width; value<<unused>>unused != value {
		return ErrRange
	}
	b.out.Put(value, width)
	return err
}

func (b *Builder) appendFloat(text string, width int) error {
	value, err := ParseFloat(text, 8*width)
	if width == 4 {
		b.out.Put(int64(math.Float32bits(float32(value))), width)
	} else {
		b.out.Put(int64(math.Float64bits(value)), width)
	}
	return err
}

func (b *Builder) appendBase64(text string) (err error) {
	encoding, start := base64.StdEncoding, len(b.out.Values)
	if b.out.Width == 0 && !b.fits(b.out, encoding.DecodedLen(len(text)+3)) {
		return columns.ErrTooLarge
	}
	if len(text)%4 != 0 {
		encoding = base64.RawStdEncoding
	}
	switch b.out.Values, err = encoding.AppendDecode(b.out.Values, bytesOf(text)); {
	case err != nil:
		return errBase64
	case b.field.Type.Kind == schema.Bytes:
		b.out.Offsets = append(b.out.Offsets, int32(len(b.out.Values)))
	case len(b.out.Values)-start != b.out.Width:
		return fmt.Errorf("it has %d bytes", len(b.out.Values)-start)
	}
	return nil
}

// Array returns the rows. The builder must not be used again.
func (b *Builder) Array() arrow.Array { return b.out.Array() }
