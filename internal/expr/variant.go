package expr

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

// follow returns a reader of the path's part within a VARIANT column. It gives
// the zero Value where the row is null or the path is missing.
func (p *path) follow(values arrow.Array) func(row int) (variant.Value, error) {
	parts := values.(*array.Struct)
	metadata, data := parts.Field(0).(*array.Binary), parts.Field(1).(*array.Binary)
	return func(row int) (variant.Value, error) {
		if parts.IsNull(row) {
			return variant.Value{}, nil
		}
		value := variant.Value{Metadata: metadata.Value(row), Data: data.Value(row)}
		for _, next := range p.inside {
			inner, ok := next.within(value)
			if !ok {
				// Damage looks like absence, and must not satisfy IS NULL.
				return variant.Value{}, value.Validate()
			}
			value = inner
		}
		return value, nil
	}
}

func (s step) within(value variant.Value) (variant.Value, bool) {
	if s.named {
		return value.Field(s.name)
	}
	return value.Index(s.index)
}

func (p *path) damaged(cause string) error {
	return errs.New(errs.ErrCorrupt, "column %q: %s", p.column.Name, cause)
}

// variants returns the values at the end of the path, as a VARIANT column.
func (p *path) variants(values arrow.Array) (arrow.Array, error) {
	found, read := text.NewBuilder(p.field, values.Len()), p.follow(values)
	for row := range values.Len() {
		switch value, err := read(row); {
		case err != nil:
			return nil, p.damaged(err.Error())
		case value.IsZero():
			found.AppendEmpty()
		default:
			_ = found.AppendVariant(value) // a part fits wherever the whole did
		}
	}
	return found.Array(), nil
}

// variantCells gives a cell of damagedClass, with the cause as its text, for a malformed value.
func (p *path) variantCells(values arrow.Array) func(row int) cell {
	read := p.follow(values)
	return func(row int) cell {
		value, err := read(row)
		switch {
		case err != nil:
			return cell{class: damagedClass, text: err.Error()}
		case value.IsZero():
			return cell{}
		}
		if found, ok := variantCell(value); ok {
			return found
		}
		return cell{class: damagedClass, text: "a VARIANT holds a malformed " + value.Kind().String()}
	}
}

func variantCell(value variant.Value) (cell, bool) {
	switch value.Kind() {
	case variant.KindNull:
		return cell{class: jsonNullClass}, true
	case variant.KindBool:
		truth, ok := value.Bool()
		return booleanCell(truth), ok
	case variant.KindInt:
		n, ok := value.Int()
		return cell{class: integerClass, n: n}, ok
	case variant.KindDecimal:
		d, ok := value.Decimal()
		if !ok || d.Scale > schema.MaxPrecision {
			return cell{}, false
		}
		return decimalCell(decimal128.New(d.High, d.Low), d.Scale), true
	case variant.KindFloat:
		const doubleSize = 1 + 8
		float, ok := value.Float()
		if len(value.Data) < doubleSize {
			return floatCell(floatClass, float), ok
		}
		return floatCell(doubleClass, float), ok
	case variant.KindString:
		content, ok := value.Bytes()
		return bytesCell(textClass, content), ok
	case variant.KindBinary:
		content, ok := value.Bytes()
		return bytesCell(bytesClass, content), ok
	case variant.KindUUID:
		content, _ := value.Bytes()
		id, err := uuid.FromBytes(content)
		return cell{class: textClass, text: id.String()}, err == nil
	case variant.KindDate, variant.KindTimestamp, variant.KindLocalTimestamp:
		instant, ok := value.Time()
		return timeCell(instantClass, instant), ok
	case variant.KindTime:
		clock, ok := value.Time()
		return timeCell(clockClass, clock), ok
	default:
		return cell{class: compoundClass}, value.Kind() != variant.KindInvalid
	}
}
