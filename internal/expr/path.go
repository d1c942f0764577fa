package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// step goes to a field or key by name, or to an element by index.
// Into a struct, index is the position of the named field.
type step struct {
	named bool
	name  string
	index int
}

// path is a column, or a place inside one.
type path struct {
	column    schema.Field
	arrowType arrow.DataType // of the column
	steps     []step         // through structs, arrays, maps and vectors
	inside    []step         // on from there, within a variant
	field     schema.Field   // where the path ends, named by the whole path
}

func newPath(column schema.Field) *path {
	return &path{column: column, arrowType: column.Type.Arrow(), field: column}
}

func (p *path) isColumn() bool { return len(p.steps)+len(p.inside) == 0 }

func (p *path) isVariant() bool { return p.field.Type.Kind == schema.Variant }

// String describes the path in messages, as in "fare (double)".
func (p *path) String() string { return fmt.Sprintf("%s (%s)", p.field.Name, p.field.Type.Kind) }

// findField matches a name exactly, or else the one name that differs only in case.
func findField(fields []schema.Field, name string) (index int, ok bool) {
	matches := 0
	for i, f := range fields {
		if f.Name == name {
			return i, true
		}
		if strings.EqualFold(f.Name, name) {
			index, matches = i, matches+1
		}
	}
	return index, matches == 1
}

func (p *path) descend(next step) error {
	t := p.field.Type
	switch {
	case t.Kind == schema.Variant:
	case t.Kind == schema.Struct && next.named:
		var ok bool
		if next.index, ok = findField(t.Fields, next.name); !ok {
			names := (&schema.Schema{Fields: t.Fields}).Names()
			return fmt.Errorf("%s has no field %q; %s", p.field.Name, next.name, suggest.Name(next.name, "fields", names))
		}
		t = t.Fields[next.index].Type
	case t.Kind == schema.Map && next.named, t.Kind == schema.Array && !next.named:
		t = t.Elem.Type
	case t.Kind == schema.Vector && !next.named:
		t = conform.ElementType(t)
	case t.Scalar():
		return fmt.Errorf("%s has no parts; a path reaches into a struct, array, map or VARIANT", p)
	case next.named:
		return fmt.Errorf("%s takes an index, as in %s[0]", p, p.field.Name)
	default:
		return fmt.Errorf("%s takes a name, as in %s.name", p, p.field.Name)
	}
	if p.isVariant() {
		p.inside = append(p.inside, next)
	} else {
		p.steps = append(p.steps, next)
	}
	name := p.field.Name + "." + next.name
	if !next.named {
		name = fmt.Sprintf("%s[%d]", p.field.Name, next.index)
	}
	p.field = schema.Field{Name: name, Type: t, Nullable: true}
	return nil
}

// reach returns a value for each row, null where the path is missing. It stops at a VARIANT.
func (p *path) reach(batch arrow.RecordBatch) (arrow.Array, error) {
	found := batch.Schema().FieldIndices(p.column.Name)
	if len(found) == 0 {
		return nil, errs.New(errs.ErrInvalid, "the rows lack column %q", p.column.Name)
	}
	values := batch.Column(found[0])
	if !arrow.TypeEqual(values.DataType(), p.arrowType) {
		return nil, errs.New(errs.ErrInvalid, "column %q holds %s, not %s", p.column.Name, values.DataType(), p.arrowType)
	}
	if len(p.steps) == 0 {
		return values, nil
	}
	rows := make([]int, values.Len())
	for i := range rows {
		rows[i] = i
	}
	for _, next := range p.steps {
		child, locate := next.into(values)
		for i, row := range rows {
			if rows[i] = missing; row != missing && values.IsValid(row) {
				rows[i] = locate(row)
			}
		}
		values = child
	}
	return take(values, rows)
}

const missing = -1

// into returns the child of values, and where in it the step leads from a row that is not null.
func (s step) into(values arrow.Array) (arrow.Array, func(row int) int) {
	switch values := values.(type) {
	case *array.Struct:
		return values.Field(s.index), func(row int) int { return row }
	case *array.Map:
		keys := values.Keys().(*array.String)
		return values.Items(), func(row int) int {
			start, end := values.ValueOffsets(row)
			// Of repeated keys the last counts, as it does when a map is decoded.
			for at := int(end) - 1; at >= int(start); at-- {
				if keys.Value(at) == s.name {
					return at
				}
			}
			return missing
		}
	default:
		list := values.(array.ListLike)
		return list.ListValues(), func(row int) int {
			if start, end := list.ValueOffsets(row); int64(s.index) < end-start {
				return int(start) + s.index
			}
			return missing
		}
	}
}

func take(values arrow.Array, rows []int) (arrow.Array, error) {
	if small, ok := values.(*array.Int8); ok {
		return takeAsInts(small, rows), nil
	}
	var selection columns.Selection
	for _, row := range rows {
		if row == missing {
			selection.Add(1, 0)
		} else {
			selection.Add(0, row)
		}
	}
	return columns.Gather([]arrow.Array{values, array.MakeFromData(blank(values.DataType(), 1, true))}, selection)
}

// takeAsInts serves INT8 vectors, whose elements have no column type of their own.
func takeAsInts(values *array.Int8, rows []int) arrow.Array {
	ints := array.NewInt32Builder(memory.DefaultAllocator)
	ints.Reserve(len(rows))
	for _, row := range rows {
		if row == missing {
			ints.AppendNull()
		} else {
			ints.Append(int32(values.Value(row)))
		}
	}
	return ints.NewArray()
}

// blank returns no row or one row of zeros, which is null if asked.
func blank(t arrow.DataType, rows int, null bool) arrow.ArrayData {
	size := 8 // two offsets
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		size = max(size, fixed.Bytes())
	}
	buffers := slices.Repeat([]*memory.Buffer{memory.NewBufferBytes(make([]byte, size))}, len(t.Layout().Buffers))
	nulls := rows
	if !null {
		buffers[0], nulls = nil, 0
	}
	var children []arrow.ArrayData
	if nested, ok := t.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			children = append(children, blank(f.Type, rows*int(bit(t.ID() == arrow.STRUCT)), f.Nullable))
		}
	}
	return array.NewData(t, rows, buffers, children, nulls, 0)
}

// cells returns a reader of what reach gave.
func (p *path) cells(values arrow.Array) func(row int) cell {
	if p.isVariant() {
		return p.variantCells(values)
	}
	return cellsOf(values, p.field.Type)
}

// summary is what statistics tell of a path.
type summary struct {
	someNull, someValue bool // whether there may be such rows
	bounded             bool
	low, high           cell
}

func (s summary) single() bool { return s.bounded && s.low == s.high }

func (p *path) summarize(stats func(column string) Stats) summary {
	known := stats(p.column.Name)
	result := summary{someNull: !p.isColumn() || !known.noneNull(), someValue: !known.allNull()}
	bounds := known.MinMax
	if p.column.Type.Scalar() && bounds != nil && bounds.Len() == 2 && arrow.TypeEqual(bounds.DataType(), p.arrowType) {
		read := cellsOf(bounds, p.column.Type)
		result.low, result.high = read(0), read(1)
		result.bounded = result.low.compare(result.high)&(less|equal) != 0
	}
	return result
}
