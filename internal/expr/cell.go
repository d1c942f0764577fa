package expr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// orders is a set of the ways in which one value can stand to another.
type orders uint8

const (
	less orders = 1 << iota
	equal
	greater
)

// orderOf converts the -1, 0 or 1 of a comparison.
func orderOf(sign int) orders { return 1 << (sign + 1) }

// mirrored returns the same relation, seen from the other value.
func (o orders) mirrored() orders { return o&equal | o&less<<2 | o&greater>>2 }

// between returns first, last and any order between them.
func between(first, last orders) orders { return (last<<1 - 1) &^ (first - 1) }

// judge tells whether values that stand in the possible orders pass o, or fail it.
func (o orders) judge(possible orders) outlook {
	return outlook{yes: possible&o != 0, no: possible&^o != 0}
}

// class groups the types whose values are held and ordered alike.
type class uint8

const (
	nullClass class = iota
	booleanClass
	integerClass
	decimalClass
	floatClass
	doubleClass
	textClass
	bytesClass
	instantClass // dates and timestamps; those without a zone count as UTC
	clockClass
	compoundClass // compares with nothing, like those below
	jsonNullClass
	damagedClass
	classCount
)

func (c class) ordered() bool { return booleanClass <= c && c <= clockClass }

func (c class) numeric() bool { return integerClass <= c && c <= doubleClass }

func (c class) comparesWith(other class) bool {
	return c == other && c.ordered() || c.numeric() && other.numeric()
}

var classes = map[schema.Kind]class{
	schema.Boolean: booleanClass, schema.Int: integerClass, schema.Long: integerClass, schema.Decimal: decimalClass,
	schema.Float: floatClass, schema.Double: doubleClass, schema.String: textClass, schema.Enum: textClass,
	schema.Bytes: bytesClass, schema.Fixed: bytesClass, schema.Time: clockClass,
	schema.Date: instantClass, schema.Timestamp: instantClass, schema.LocalTimestamp: instantClass,
}

func classOf(t schema.Type) class { return cmp.Or(classes[t.Kind], compoundClass) }

// cell is one value. Cells of a class sort by n, rest and text, and equal values have equal cells.
type cell struct {
	class class
	n     int64     // an integer, a floatKey, seconds, or the top of a decimal
	rest  [3]uint64 // nanoseconds, or the rest of a decimal
	text  string
}

func booleanCell(value bool) cell { return cell{class: booleanClass, n: int64(bit(value))} }

func timeCell(in class, value time.Time) cell {
	return cell{class: in, n: value.Unix(), rest: [3]uint64{uint64(value.Nanosecond())}}
}

// bytesCell shares the memory of value.
func bytesCell(in class, value []byte) cell {
	return cell{class: in, text: text.View(value)}
}

// compare returns how c stands to other, or 0 if they cannot be compared.
func (c cell) compare(other cell) orders {
	switch {
	case !c.class.comparesWith(other.class):
		return 0
	case c.class != other.class:
		return compareNumbers(c, other)
	default:
		return orderOf(sortCells(c, other))
	}
}

func sortCells(a, b cell) int {
	switch {
	case a.n != b.n:
		return cmp.Compare(a.n, b.n)
	case a.rest != b.rest:
		return slices.Compare(a.rest[:], b.rest[:])
	default:
		return strings.Compare(a.text, b.text)
	}
}

// cellsOf returns a reader of a column that is not a VARIANT.
func cellsOf(values arrow.Array, t schema.Type) func(row int) cell {
	read := validCells(values, t)
	if values.NullN() == 0 {
		return read
	}
	valid := validity(values)
	return func(row int) cell {
		if !valid.has(row) {
			return cell{}
		}
		return read(row)
	}
}

func validCells(values arrow.Array, t schema.Type) func(row int) cell {
	in := classOf(t)
	switch values := values.(type) {
	case *array.Boolean:
		return func(row int) cell { return booleanCell(values.Value(row)) }
	case *array.Int32:
		return func(row int) cell { return cell{class: in, n: int64(values.Value(row))} }
	case *array.Int64:
		return func(row int) cell { return cell{class: in, n: values.Value(row)} }
	case *array.Float32:
		return func(row int) cell { return floatCell(in, float64(values.Value(row))) }
	case *array.Float64:
		return func(row int) cell { return floatCell(in, values.Value(row)) }
	case *array.Decimal128:
		return func(row int) cell { return decimalCell(values.Value(row), t.Scale) }
	case *array.String:
		return func(row int) cell { return cell{class: in, text: values.Value(row)} }
	case interface{ Value(int) []byte }:
		return func(row int) cell { return bytesCell(in, values.Value(row)) }
	case *array.Date32:
		return func(row int) cell { return cell{class: in, n: int64(values.Value(row)) * secondsPerDay} }
	case *array.Time32:
		return func(row int) cell { return timeCell(in, time.UnixMilli(int64(values.Value(row)))) }
	case *array.Time64:
		return func(row int) cell { return timeCell(in, time.UnixMicro(int64(values.Value(row)))) }
	case *array.Timestamp:
		if t.Unit == schema.Millis {
			return func(row int) cell { return timeCell(in, time.UnixMilli(int64(values.Value(row)))) }
		}
		return func(row int) cell { return timeCell(in, time.UnixMicro(int64(values.Value(row)))) }
	default:
		return func(int) cell { return cell{class: in} }
	}
}

const secondsPerDay = 24 * 60 * 60

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
