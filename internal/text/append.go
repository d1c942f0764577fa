package text

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/schema"
)

// Appender returns a function that appends the text of a row that is not null,
// without quotes or escapes. The values are in the Arrow form of t. It returns
// nil if t is not a scalar.
func Appender(values arrow.Array, t schema.Type) func(dst []byte, row int) []byte {
	switch v := values.(type) {
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, v.Value(row)) }
	case *array.Int8:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(v.Value(row)), 10) }
	case *array.Int32:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(v.Value(row)), 10) }
	case *array.Int64:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, v.Value(row), 10) }
	case *array.Float32:
		return func(dst []byte, row int) []byte { return AppendFloat(dst, float64(v.Value(row)), 32) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return AppendFloat(dst, v.Value(row), 64) }
	case *array.String:
		return func(dst []byte, row int) []byte { return append(dst, v.Value(row)...) }
	case *array.Binary:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, v.Value(row)) }
	case *array.FixedSizeBinary:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, v.Value(row)) }
	case *array.Decimal128:
		return func(dst []byte, row int) []byte { return AppendDecimal(dst, v.Value(row), t.Scale) }
	case *array.Date32:
		return func(dst []byte, row int) []byte { return AppendDate(dst, int64(v.Value(row))) }
	case *array.Time32:
		return func(dst []byte, row int) []byte { return AppendTime(dst, int64(v.Value(row))*int64(time.Millisecond)) }
	case *array.Time64:
		return func(dst []byte, row int) []byte { return AppendTime(dst, int64(v.Value(row))*int64(time.Microsecond)) }
	case *array.Timestamp:
		unit, zoned := NanosIn(t.Unit), t.Kind == schema.Timestamp
		return func(dst []byte, row int) []byte { return AppendTimestamp(dst, int64(v.Value(row)), unit, zoned) }
	default:
		return nil
	}
}

// AppendFloat appends the shortest text that reads back as the same float of 32
// or 64 bits. A whole value ends in ".0", so that it is inferred as a double again.
func AppendFloat(dst []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	case value == math.Trunc(value):
		return append(strconv.AppendFloat(dst, value, 'f', -1, bits), ".0"...)
	default:
		return strconv.AppendFloat(dst, value, 'f', -1, bits)
	}
}

// AppendDecimal appends a count of the scale's units, with all the scale's digits.
func AppendDecimal(dst []byte, value decimal128.Num, scale int) []byte {
	if value.Sign() < 0 {
		dst, value = append(dst, '-'), value.Negate()
	}
	start := len(dst)
	if value.HighBits() == 0 {
		dst = strconv.AppendUint(dst, value.LowBits(), 10)
	} else {
		wide := value.BigInt()
		dst = wide.Abs(wide).Append(dst, 10)
	}
	if scale <= 0 {
		return dst
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// AppendDate appends days since 1970 as 2026-01-31. A year outside 0 to 9999 has a sign.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	switch {
	case year < 0:
		dst, year = append(dst, '-'), -year
	case year > 9999:
		dst = append(dst, '+')
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = appendPair(appendPair(dst, year/100%100), year%100)
	return appendPair(append(appendPair(append(dst, '-'), int(month)), '-'), day)
}

func appendPair(dst []byte, value int) []byte {
	return append(dst, byte('0'+value/10), byte('0'+value%10))
}

// AppendTime appends nanoseconds since midnight as 13:45:00, and then any
// fraction in 3, 6 or 9 digits.
func AppendTime(dst []byte, nanos int64) []byte {
	size := uint64(nanos)
	if nanos < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds, fraction := size/1e9, int(size%1e9)
	if seconds < 10*3600 {
		dst = append(dst, '0')
	}
	dst = append(strconv.AppendUint(dst, seconds/3600, 10), ':')
	dst = appendPair(append(appendPair(dst, int(seconds/60%60)), ':'), int(seconds%60))
	if fraction != 0 {
		dst = append(dst, '.')
	}
	for ; fraction != 0; fraction = fraction % 1e6 * 1e3 {
		dst = appendPair(append(dst, byte('0'+fraction/1e8)), fraction/1e6%100)
	}
	return dst
}

// AppendTimestamp appends a count since 1970, of units of so many nanoseconds, in RFC 3339.
func AppendTimestamp(dst []byte, count, unit int64, zoned bool) []byte {
	perDay := nanosPerDay / unit
	days, rest := count/perDay, count%perDay
	if rest < 0 {
		days, rest = days-1, rest+perDay
	}
	dst = AppendTime(append(AppendDate(dst, days), 'T'), rest*unit)
	if zoned {
		dst = append(dst, 'Z')
	}
	return dst
}
