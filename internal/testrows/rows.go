package testrows

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Rows returns one exact text per row, such as `id="a" tags=[1 null] at={x=0.5}`.
//
// NaN equals NaN, -0 differs from 0, and what lies under a null does not show.
// Dates and times are their stored integers, a decimal is its digits and exponent
// (125e-2), and bytes are hexadecimal. Compare types separately.
func Rows(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for row := range rows {
		rows[row] = joined(int(batch.NumCols()), func(i int) string {
			return batch.ColumnName(i) + "=" + cell(batch.Column(i), row)
		})
	}
	return rows
}

func joined(count int, part func(i int) string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, " ")
}

func cell(column arrow.Array, row int) string {
	if extension, ok := column.(array.ExtensionArray); ok {
		column = extension.Storage()
	}
	if column.IsNull(row) {
		return "null"
	}
	switch a := column.(type) {
	case *array.Struct:
		fields := a.DataType().(*arrow.StructType)
		return "{" + joined(a.NumField(), func(i int) string { return fields.Field(i).Name + "=" + cell(a.Field(i), row) }) + "}"
	case *array.Map:
		start, end := a.ValueOffsets(row)
		entries := a.ListValues().(*array.Struct)
		return "{" + joined(int(end-start), func(i int) string {
			return cell(entries.Field(0), int(start)+i) + ":" + cell(entries.Field(1), int(start)+i)
		}) + "}"
	case array.ListLike:
		start, end := a.ValueOffsets(row)
		return "[" + joined(int(end-start), func(i int) string { return cell(a.ListValues(), int(start)+i) }) + "]"
	default:
		return scalarCell(column, row)
	}
}

func scalarCell(column arrow.Array, row int) string {
	switch a := column.(type) {
	case interface{ Value(int) string }:
		return strconv.Quote(a.Value(row))
	case interface{ Value(int) []byte }:
		return fmt.Sprintf("0x%x", a.Value(row))
	case *array.Float32:
		return strconv.FormatFloat(float64(a.Value(row)), 'g', -1, 32)
	case *array.Float64:
		return strconv.FormatFloat(a.Value(row), 'g', -1, 64)
	case *array.Decimal128:
		return fmt.Sprintf("%se%d", a.Value(row).BigInt(), -a.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Date32:
		return fmt.Sprint(int32(a.Value(row)))
	case *array.Time32:
		return fmt.Sprint(int32(a.Value(row)))
	case *array.Time64:
		return fmt.Sprint(int64(a.Value(row)))
	case *array.Timestamp:
		return fmt.Sprint(int64(a.Value(row)))
	default:
		return column.ValueStr(row)
	}
}
