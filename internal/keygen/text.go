package keygen

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/text"
)

// An appender appends the text that Hudi makes of a row's value, which is not null.
type appender func(dst []byte, row int) []byte

func appenderOf(values arrow.Array) appender {
	switch values := values.(type) {
	case *array.String:
		return func(dst []byte, row int) []byte { return append(dst, values.Value(row)...) }
	case *array.Binary:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(dst, values.Value(row)) }
	case *array.FixedSizeBinary:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(dst, values.Value(row)) }
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, values.Value(row)) }
	case *array.Float32:
		return func(dst []byte, row int) []byte { return text.AppendJavaFloat(dst, float64(values.Value(row)), 32) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return text.AppendJavaFloat(dst, values.Value(row), 64) }
	case *array.Date32:
		return func(dst []byte, row int) []byte { return appendJavaDate(dst, int64(values.Value(row))) }
	case *array.Decimal128:
		scale := int(values.DataType().(*arrow.Decimal128Type).Scale)
		return func(dst []byte, row int) []byte {
			return appendJavaDecimal(dst, values.Value(row).BigInt().String(), scale)
		}
	default:
		integer := columns.Integers(values)
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, integer(row), 10) }
	}
}

// folderAppenderOf spells a timestamp as java.sql.Timestamp does, like Spark's bulk
// insert. Spark cannot read a table whose folders have the number that keys have.
func folderAppenderOf(values arrow.Array) appender {
	times, ok := values.(*array.Timestamp)
	if !ok {
		return appenderOf(values)
	}
	unit := times.DataType().(*arrow.TimestampType).Unit
	return func(dst []byte, row int) []byte {
		moment := times.Value(row).ToTime(unit)
		if moment.Nanosecond() == 0 {
			return moment.AppendFormat(dst, time.DateTime+".0")
		}
		return moment.AppendFormat(dst, time.DateTime+".999999")
	}
}

// appendJavaDecimal follows BigDecimal.toString.
func appendJavaDecimal(dst []byte, unscaled string, scale int) []byte {
	digits, negative := strings.CutPrefix(unscaled, "-")
	if negative {
		dst = append(dst, '-')
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	case whole > -6:
		return append(append(dst, "0.00000"[:2-whole]...), digits...)
	}
	if dst = append(dst, digits[0]); len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	return strconv.AppendInt(append(dst, 'E'), int64(whole-1), 10)
}

// appendJavaDate follows LocalDate.toString.
func appendJavaDate(dst []byte, days int64) []byte {
	date := time.Unix(days*24*60*60, 0).UTC()
	if date.Year() > 9999 {
		dst = append(dst, '+')
	}
	return date.AppendFormat(dst, time.DateOnly)
}
