package merge

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// Ranker returns the rank of a row of one batch.
type Ranker func(row int) Rank

// Unranked is the Ranker of rows that have no ordering values.
func Unranked(int) Rank { return Rank{} }

// Ranks returns a Ranker over values, which holds one array for each ordering
// field. An array may be of the type in which a delete block wraps that field.
// It returns false if the values cannot be compared with the fields'.
func Ranks(fields []schema.Field, values []arrow.Array) (Ranker, bool) {
	if len(fields) != len(values) {
		return nil, false
	}
	parts := make([]Ranker, len(fields))
	for i, f := range fields {
		if parts[i] = columnRanks(f.Type, values[i]); parts[i] == nil {
			return nil, false
		}
		if values[i].NullN() > 0 {
			parts[i] = nullAsZero(parts[i], values[i])
		}
	}
	switch len(parts) {
	case 0:
		return Unranked, true
	case 1:
		return parts[0], true
	default:
		return joined(parts), true
	}
}

func columnRanks(t schema.Type, values arrow.Array) Ranker {
	switch t.Kind {
	case schema.String, schema.Enum:
		if text, ok := values.(*array.String); ok {
			return func(row int) Rank { return Rank{text: text.Value(row)} }
		}
	case schema.Float, schema.Double:
		return floatRanks(values)
	case schema.Decimal:
		if decimals, ok := values.(*array.Decimal128); ok {
			return decimalRanks(t, decimals)
		}
	default:
		if integer := columns.Integers(values); integer != nil {
			return func(row int) Rank { return Rank{number: integer(row)} }
		}
	}
	return nil
}

// floatRanks orders as Java's Double.compare does: -0 below 0, and NaN above all.
func floatRanks(values arrow.Array) Ranker {
	rank := func(f float64) Rank {
		if math.IsNaN(f) {
			return Rank{number: math.MaxInt64}
		}
		bits := int64(math.Float64bits(f))
		return Rank{number: bits ^ int64(uint64(bits>>63)>>1)}
	}
	switch floats := values.(type) {
	case *array.Float64:
		return func(row int) Rank { return rank(floats.Value(row)) }
	case *array.Float32:
		return func(row int) Rank { return rank(float64(floats.Value(row))) }
	}
	if integer := columns.Integers(values); integer != nil {
		return func(row int) Rank { return rank(float64(integer(row))) }
	}
	return nil
}

const digitsInInt64 = 18

func decimalRanks(t schema.Type, values *array.Decimal128) Ranker {
	shift := int32(t.Scale) - values.DataType().(*arrow.Decimal128Type).Scale
	return func(row int) Rank {
		value := values.Value(row)
		if shift > 0 {
			value = value.IncreaseScaleBy(shift)
		} else if shift < 0 {
			value = value.ReduceScaleBy(-shift, false)
		}
		if t.Precision <= digitsInInt64 {
			return Rank{number: int64(value.LowBits())}
		}
		var low [8]byte
		binary.BigEndian.PutUint64(low[:], value.LowBits())
		return Rank{number: value.HighBits(), text: string(low[:])}
	}
}

// BinlogRanks orders MySQL's positions, "file.offset", by both numbers.
func BinlogRanks(values arrow.Array) (Ranker, bool) {
	positions, ok := values.(*array.String)
	return func(row int) Rank {
		file, offset, _ := strings.Cut(positions.Value(row), ".")
		number, _ := strconv.ParseInt(file, 10, 64)
		offset = strings.TrimLeft(offset, "0")
		return Rank{number: number, text: string(rune(len(offset))) + offset}
	}, ok
}

// nullAsZero ranks a stored null as Hudi does. Parka writes none.
func nullAsZero(ranker Ranker, values arrow.Array) Ranker {
	return func(row int) Rank {
		if values.IsNull(row) {
			return Rank{}
		}
		return ranker(row)
	}
}

// joined spells several ranks as one text that compares left to right.
func joined(parts []Ranker) Ranker {
	return func(row int) Rank {
		text := make([]byte, 0, 64)
		for _, part := range parts {
			rank := part(row)
			text = binary.BigEndian.AppendUint64(text, uint64(rank.number)^1<<63)
			for _, c := range []byte(rank.text) {
				if text = append(text, c); c == 0 {
					text = append(text, 1)
				}
			}
			text = append(text, 0, 0) // below every continuation, so that a prefix sorts first
		}
		return Rank{text: string(text)}
	}
}
