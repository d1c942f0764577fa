package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/schema"
)

// scalar says how a leaf's values become a type of Hudi's.
type scalar struct {
	schema.Type
	// convert is nil if the stored bytes are already Arrow's. It returns the
	// index of a value that has no exact conversion, or -1.
	convert func(values *chunk.Values, width int) int
}

func plain(kind schema.Kind) scalar { return scalar{Type: schema.Type{Kind: kind}} }

func scalarIf(valid bool, s scalar) (scalar, bool) { return s, valid }

// scalarOf maps types as schema.FromArrow does, and reports whether Hudi has one.
func scalarOf(n *node) (scalar, bool) {
	physical, width := n.column.Type, n.column.Width
	switch logical := n.logical().(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return scalarIf(physical == format.ByteArray, plain(schema.String))
	case *format.UUIDType:
		return scalarIf(width == 16, scalar{schema.Type{Kind: schema.String}, spellUUIDs})
	case *format.Float16Type:
		return scalarIf(width == 2, scalar{schema.Type{Kind: schema.Float}, widenHalves})
	case *format.DateType:
		return scalarIf(physical == format.Int32, plain(schema.Date))
	case *format.DecimalType:
		return decimalScalar(logical, physical)
	case *format.TimeType:
		s, ok := timeScalar(schema.Time, logical.Unit)
		return s, ok && physical == timeStorage(s.Unit)
	case *format.TimestampType:
		s, ok := timeScalar(schema.LocalTimestamp, logical.Unit)
		if logical.IsAdjustedToUTC {
			s.Kind = schema.Timestamp
		}
		return s, ok && physical == format.Int64
	case *format.IntType:
		switch {
		case logical.IsSigned || logical.BitWidth < 32:
		case physical == format.Int32:
			return scalar{schema.Type{Kind: schema.Long}, widenUnsigned}, true
		default:
			return scalarIf(physical == format.Int64, scalar{schema.DecimalOf(20, 0), toDecimals[uint64]})
		}
	}
	return scalarIf(!n.ConvertedType.Valid || n.ConvertedType.V != deprecated.Interval, physicalScalar(n.column))
}

func timeStorage(unit schema.Unit) format.Type {
	if unit == schema.Millis {
		return format.Int32
	}
	return format.Int64
}

func physicalScalar(column chunk.Column) scalar {
	switch column.Type {
	case format.Boolean:
		return plain(schema.Boolean)
	case format.Int32:
		return plain(schema.Int)
	case format.Int64:
		return plain(schema.Long)
	case format.Int96:
		return scalar{schema.Type{Kind: schema.Timestamp}, fromInt96}
	case format.Float:
		return plain(schema.Float)
	case format.Double:
		return plain(schema.Double)
	default:
		return rawScalar(column)
	}
}

func rawScalar(column chunk.Column) scalar {
	if column.Width == 0 {
		return plain(schema.Bytes)
	}
	return scalar{Type: schema.Type{Kind: schema.Fixed, Size: column.Width}}
}

func timeScalar(kind schema.Kind, unit format.TimeUnit) (scalar, bool) {
	s := plain(kind)
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		s.Unit = schema.Millis
	case *format.NanoSeconds:
		s.convert = fromNanos
	}
	return s, unit.Value != nil
}

func decimalScalar(t *format.DecimalType, physical format.Type) (scalar, bool) {
	s := scalar{Type: schema.DecimalOf(int(t.Precision), int(t.Scale))}
	switch physical {
	case format.Int32:
		s.convert = toDecimals[int32]
	case format.Int64:
		s.convert = toDecimals[int64]
	case format.FixedLenByteArray, format.ByteArray:
		s.convert = fromBigEndian
	}
	return s, s.convert != nil && 0 < t.Precision && t.Precision <= schema.MaxPrecision && 0 <= t.Scale && t.Scale <= t.Precision
}

func decimalWords(values *chunk.Values) []uint64 {
	return arrow.GetData[uint64](values.Memory.Bytes(arrow.Decimal128SizeBytes * values.Count))
}

func toDecimals[T int32 | int64 | uint64](values *chunk.Values, _ int) int {
	words := decimalWords(values)
	for i, value := range arrow.GetData[T](values.Data) {
		if words[2*i], words[2*i+1] = uint64(value), 0; value < 0 {
			words[2*i+1] = math.MaxUint64
		}
	}
	values.Data = arrow.GetBytes(words)
	return -1
}

func fromBigEndian(values *chunk.Values, width int) int {
	words, start := decimalWords(values), 0
	if 0 < width && width <= 8 {
		for shift := 64 - 8*width; start*width+8 <= len(values.Data); start++ {
			value := int64(binary.BigEndian.Uint64(values.Data[start*width:])) >> shift
			words[2*start], words[2*start+1] = uint64(value), uint64(value>>63)
		}
	}
	for i := start; i < values.Count; i++ {
		var ok bool
		if words[2*i], words[2*i+1], ok = columns.BigEndian128(values.At(i, width)); !ok {
			return i
		}
	}
	values.Data, values.Offsets = arrow.GetBytes(words), nil
	return -1
}

func fromNanos(values *chunk.Values, _ int) int {
	times := arrow.GetData[int64](values.Data)
	for i, nanos := range times {
		if times[i] = nanos / 1000; nanos%1000 != 0 {
			return i
		}
	}
	return -1
}

// fromInt96 reads the nanoseconds of a day, and then its Julian number.
func fromInt96(values *chunk.Values, width int) int {
	const epochDay, microsPerDay = 2440588, int64(24 * time.Hour / time.Microsecond)
	times := make([]int64, values.Count)
	for i := range times {
		value := values.At(i, width)
		nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
		if times[i] = (day-epochDay)*microsPerDay + nanos/1000; nanos%1000 != 0 {
			return i
		}
	}
	values.Data = arrow.GetBytes(times)
	return -1
}

func widenUnsigned(values *chunk.Values, _ int) int {
	wide := make([]int64, values.Count)
	for i, value := range arrow.GetData[uint32](values.Data) {
		wide[i] = int64(value)
	}
	values.Data = arrow.GetBytes(wide)
	return -1
}

func widenHalves(values *chunk.Values, _ int) int {
	wide := make([]float32, values.Count)
	for i, bits := range arrow.GetData[uint16](values.Data) {
		wide[i] = conform.WidenHalf(bits)
	}
	values.Data = arrow.GetBytes(wide)
	return -1
}

func spellUUIDs(values *chunk.Values, width int) int {
	text, offsets := make([]byte, 0, 36*values.Count), make([]int32, 1, values.Count+1)
	for i := range values.Count {
		id := values.At(i, width)
		text = hex.AppendEncode(text, id[:4])
		for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
			text = hex.AppendEncode(append(text, '-'), part)
		}
		offsets = append(offsets, int32(len(text)))
	}
	values.Data, values.Offsets = text, offsets
	return -1
}
