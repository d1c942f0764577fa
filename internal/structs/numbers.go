package structs

import (
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func boolean(here site) converter {
	return converter{
		t: schema.Type{Kind: schema.Boolean},
		encode: func(from places) (arrow.ArrayData, *fault) {
			bits := make([]byte, bitutil.BytesForBits(int64(from.count)))
			for row := range from.count {
				if at := from.at(row); at != nil && *(*bool)(at) {
					bitutil.SetBit(bits, row)
				}
			}
			return newData(arrow.FixedWidthTypes.Boolean, from, nil, bits), nil
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			truths, ok := values.(*array.Boolean)
			if !ok {
				return here.misfit(stored)
			}
			return fill(values, into, here, func(row int) (bool, bool) { return truths.Value(row), true })
		},
	}
}

type whole interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

func narrow[To, From whole](value From) (To, bool) {
	narrowed := To(value)
	return narrowed, From(narrowed) == value && (narrowed < 0) == (value < 0)
}

// integer stores Go's G as Arrow's A.
func integer[G whole, A int32 | int64](here site) converter {
	t := schema.Type{Kind: schema.Int}
	if unsafe.Sizeof(A(0)) == 8 {
		t.Kind = schema.Long
	}
	encode := encodeFixed(t, here, func(value G) (A, error) {
		narrowed, fits := narrow[A](value)
		if !fits {
			return 0, fmt.Errorf("%d is too large for a %s", value, t)
		}
		return narrowed, nil
	})
	return converter{t, encode, func(values arrow.Array, stored schema.Type, into places) *fault {
		var read func(row int) (G, bool)
		if wholes := wholesOf(values); wholes != nil {
			read = func(row int) (G, bool) { return narrow[G](wholes(row)) }
		} else if floats := floatsOf(values); floats != nil {
			read = func(row int) (G, bool) {
				value, fits := narrow[G](int64(floats(row)))
				return value, fits && float64(value) == floats(row) && floats(row) < 1<<63
			}
		} else if decimals, ok := values.(*array.Decimal128); ok {
			read = func(row int) (G, bool) { return wholeOfDecimal[G](decimals.Value(row), stored.Scale) }
		} else {
			return here.misfit(stored)
		}
		return fill(values, into, here, read)
	}}
}

func wholeOfDecimal[G whole](value decimal128.Num, scale int) (G, bool) {
	value, fraction := value.Div(decimal128.GetScaleMultiplier(scale))
	switch {
	case fraction.Sign() != 0:
		return 0, false
	case value.HighBits() == 0:
		return narrow[G](value.LowBits())
	case value == decimal128.FromI64(int64(value.LowBits())):
		return narrow[G](int64(value.LowBits()))
	default:
		return 0, false
	}
}

// wholesOf returns nil unless the values are integers.
func wholesOf(values arrow.Array) func(row int) int64 {
	switch values := values.(type) {
	case *array.Int8:
		return func(row int) int64 { return int64(values.Value(row)) }
	case *array.Int32:
		return func(row int) int64 { return int64(values.Value(row)) }
	case *array.Int64:
		return func(row int) int64 { return values.Value(row) }
	default:
		return nil
	}
}

// floatsOf returns nil unless the values are floats.
func floatsOf(values arrow.Array) func(row int) float64 {
	switch values := values.(type) {
	case *array.Float32:
		return func(row int) float64 { return float64(values.Value(row)) }
	case *array.Float64:
		return func(row int) float64 { return values.Value(row) }
	default:
		return nil
	}
}

func float[G float32 | float64](here site) converter {
	t, bits := schema.Type{Kind: schema.Float}, int(unsafe.Sizeof(G(0)))*8
	if bits == 64 {
		t.Kind = schema.Double
	}
	encode := encodeFixed(t, here, func(value G) (G, error) { return value, nil })
	return converter{t, encode, func(values arrow.Array, stored schema.Type, into places) *fault {
		var read func(row int) (G, bool)
		if floats := floatsOf(values); floats != nil {
			read = func(row int) (G, bool) {
				value := floats(row)
				return G(value), float64(G(value)) == value || math.IsNaN(value) || spells(strconv.FormatFloat(value, 'e', -1, 64), G(value))
			}
		} else if wholes := wholesOf(values); wholes != nil {
			read = func(row int) (G, bool) {
				value := G(wholes(row))
				return value, value < 1<<63 && int64(value) == wholes(row)
			}
		} else if stored.Kind == schema.Decimal {
			appendText := text.Appender(values, stored)
			read = func(row int) (G, bool) {
				digits := text.View(appendText(nil, row))
				value, err := strconv.ParseFloat(digits, bits)
				return G(value), err == nil && spells(digits, G(value))
			}
		} else {
			return here.misfit(stored)
		}
		return fill(values, into, here, read)
	}}
}

// spells reports whether value keeps all of the digits, as the float 0.1 keeps those of the double 0.1.
func spells[G float32 | float64](digits string, value G) bool {
	number, ok := text.SplitNumber(digits)
	return ok && number.SpelledBy(float64(value), int(unsafe.Sizeof(value))*8)
}

func decimal(t schema.Type, here site) converter {
	encode := encodeFixed(t, here, func(digits string) (decimal128.Num, error) {
		value, err := text.ParseDecimal(digits, t.Precision, t.Scale)
		if err != nil {
			return value, fmt.Errorf("cannot store %s as %s: %w", text.Quote(digits), t, err)
		}
		return value, nil
	})
	return converter{
		t: t,
		encode: func(from places) (arrow.ArrayData, *fault) {
			return encode(without(from, func(digits string) bool { return digits == "" }))
		},
		decode: str(here).decode,
	}
}
