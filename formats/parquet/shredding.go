package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// shredding describes a group of value and typed_value, as Parquet's
// VariantShredding.md defines it.
type shredding struct {
	// value and typed are positions in the group, or -1.
	value, typed int

	// typed_value is one of a primitive, an array and an object.
	primitive primitiveWriter
	element   *shredding
	names     []string
	fields    []*shredding
}

// primitiveWriter writes a value from the bytes that Parquet stores for it.
type primitiveWriter func(b *variant.Builder, stored []byte) error

func planShredding(group *column) (s *shredding, err error) {
	s = &shredding{value: group.child(valueName), typed: group.child(typedName)}
	if group.field.Type.Kind != schema.Struct || s.value < 0 && s.typed < 0 ||
		s.value >= 0 && group.children[s.value].field.Type.Kind != schema.Bytes {
		return nil, corrupt("column %q: part of a VARIANT is not a group of value and typed_value", group.path)
	}
	if s.typed < 0 {
		return s, nil
	}
	switch typed := group.children[s.typed]; typed.field.Type.Kind {
	case schema.Array:
		s.element, err = planShredding(typed.children[0])
	case schema.Struct:
		for _, member := range typed.children {
			field, err := planShredding(member)
			if err != nil {
				return nil, err
			}
			s.names, s.fields = append(s.names, member.field.Name), append(s.fields, field)
		}
	default:
		if s.primitive = primitiveWriterOf(typed.node); s.primitive == nil {
			err = errs.New(errs.ErrUnsupported, "column %q: a VARIANT cannot be shredded as %s", typed.path, typed.node.describe())
		}
	}
	return s, err
}

func present(groups *array.Struct, member, i int) bool {
	return member >= 0 && groups.IsValid(i) && groups.Field(member).IsValid(i)
}

// write writes one value. One that is missing becomes the variant null.
func (r *rebuilder) write(s *shredding, groups *array.Struct, i int) (err error) {
	var rest variant.Value
	hasRest := present(groups, s.value, i)
	if hasRest {
		if rest, err = r.decode(groups.Field(s.value).(*array.Binary).Value(i)); err != nil {
			return err
		}
	}
	if !present(groups, s.typed, i) {
		rest.Write(&r.Builder)
		return nil
	}
	if hasRest && (s.fields == nil || rest.Basic() != variant.BasicObject) {
		return errors.New("it has both a value and a typed_value, and they are not both objects")
	}
	switch typed := groups.Field(s.typed).(type) {
	case *array.Struct:
		return r.writeObject(s, typed, i, rest.ObjectValue().Fields)
	case *array.List:
		r.BeginArray()
		for at, end := typed.ValueOffsets(i); at < end && err == nil; at++ {
			err = r.write(s.element, typed.ListValues().(*array.Struct), int(at))
		}
		r.EndArray()
		return err
	default:
		return s.primitive(&r.Builder, typed.(interface{ Value(int) []byte }).Value(i))
	}
}

func (r *rebuilder) writeObject(s *shredding, typed *array.Struct, i int, rest []variant.Field) error {
	r.BeginObject()
	for f, field := range s.fields {
		if groups := typed.Field(f).(*array.Struct); present(groups, field.value, i) || present(groups, field.typed, i) {
			r.Field(s.names[f])
			if err := r.write(field, groups, i); err != nil {
				return err
			}
		}
	}
	for _, field := range rest {
		if slices.Contains(s.names, field.Name) {
			return fmt.Errorf("field %q is shredded, and is in the value too", field.Name)
		}
		r.Field(field.Name)
		field.Value.Write(&r.Builder)
	}
	r.EndObject()
	return nil
}

// primitiveWriterOf returns nil for a type that no variant has.
func primitiveWriterOf(n *node) primitiveWriter {
	if _, known := scalarOf(n); !n.isLeaf || !known {
		return nil
	}
	switch logical := n.logical().(type) {
	case nil:
		return unannotatedWriters[n.column.Type]
	case *format.NullType:
		return func(*variant.Builder, []byte) error { return errors.New("a typed_value of the null type has a value") }
	case *format.StringType:
		return infallible(func(b *variant.Builder, v []byte) { b.String(string(v)) })
	case *format.UUIDType:
		return infallible(func(b *variant.Builder, v []byte) { b.UUID([16]byte(v)) })
	case *format.DateType:
		return integerWriter((*variant.Builder).Date)
	case *format.DecimalType:
		return decimalWriter(n.column.Type, byte(logical.Scale))
	case *format.IntType:
		if logical.IsSigned && (n.column.Type == format.Int32 || n.column.Type == format.Int64) {
			return signedWriters[logical.BitWidth]
		}
	case *format.TimeType:
		if logical.Unit.String() == micros.String() {
			return integerWriter((*variant.Builder).Time)
		}
	case *format.TimestampType:
		return timestampWriters[timestampKind{logical.Unit.String(), logical.IsAdjustedToUTC}]
	}
	return nil
}

type timestampKind struct {
	unit string
	utc  bool
}

var (
	timestampWriters = map[timestampKind]primitiveWriter{
		{"MICROS", true}:  integerWriter((*variant.Builder).Timestamp),
		{"MICROS", false}: integerWriter((*variant.Builder).TimestampNTZ),
		{"NANOS", true}:   integerWriter((*variant.Builder).TimestampNanos),
		{"NANOS", false}:  integerWriter((*variant.Builder).TimestampNTZNanos),
	}
	signedWriters = map[int8]primitiveWriter{
		8:  integerWriter((*variant.Builder).Int8),
		16: integerWriter((*variant.Builder).Int16),
		32: integerWriter((*variant.Builder).Int32),
		64: integerWriter((*variant.Builder).Int64),
	}
	unannotatedWriters = map[format.Type]primitiveWriter{
		format.Boolean:   infallible(func(b *variant.Builder, v []byte) { b.Bool(v[0] != 0) }),
		format.Int32:     signedWriters[32],
		format.Int64:     signedWriters[64],
		format.Float:     integerWriter(func(b *variant.Builder, bits int32) { b.Float(math.Float32frombits(uint32(bits))) }),
		format.Double:    integerWriter(func(b *variant.Builder, bits int64) { b.Double(math.Float64frombits(uint64(bits))) }),
		format.ByteArray: infallible((*variant.Builder).Binary),
	}
)

var errOverflow = errors.New("a number overflows its type")

func infallible(write func(*variant.Builder, []byte)) primitiveWriter {
	return func(b *variant.Builder, stored []byte) error {
		write(b, stored)
		return nil
	}
}

func integerWriter[T int8 | int16 | int32 | int64](write func(*variant.Builder, T)) primitiveWriter {
	return func(b *variant.Builder, stored []byte) error {
		value := int64(int32(binary.LittleEndian.Uint32(stored)))
		if len(stored) == 8 {
			value = int64(binary.LittleEndian.Uint64(stored))
		}
		if int64(T(value)) != value {
			return errOverflow
		}
		write(b, T(value))
		return nil
	}
}

func decimalWriter(physical format.Type, scale byte) primitiveWriter {
	switch physical {
	case format.Int32:
		return integerWriter(func(b *variant.Builder, unscaled int32) { b.Decimal4(unscaled, scale) })
	case format.Int64:
		return integerWriter(func(b *variant.Builder, unscaled int64) { b.Decimal8(unscaled, scale) })
	}
	return func(b *variant.Builder, stored []byte) error {
		low, high, ok := columns.BigEndian128(stored)
		if !ok {
			return errOverflow
		}
		var unscaled [16]byte
		binary.LittleEndian.PutUint64(unscaled[:], low)
		binary.LittleEndian.PutUint64(unscaled[8:], high)
		b.Decimal16(unscaled, scale)
		return nil
	}
}
