// Package stats works out the column statistics that Hudi's metadata table keeps
// for a data file, and says how far stored ones can be trusted.
package stats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// Column is a column that is indexed, or a scalar inside one.
type Column struct {
	// Name has dots between the steps of a path.
	Name string
	Type schema.Type
	// Typed is false for the statistics of table versions 6 and 8, which do not record their type.
	Typed bool
	// Listed means that Hudi's readers use it today, and not only after Hudi's next write.
	Listed bool

	top schema.Field
	// steps lead from top to the scalar, each as the index of a child array.
	steps []int
}

// Definition is what the table says of its column statistics.
type Definition struct {
	Columns []string
	// All means that every top-level column is indexed too, as Hudi 0.15 expects.
	All   bool
	Typed bool
}

// defaultCount is how many columns Hudi indexes unless it is told which.
const defaultCount = 32

// Of returns the columns to index in stored rows: those defined, and those that
// Hudi's next write would add, since it does not go back to older files.
func (d Definition) Of(stored *schema.Schema) []Column {
	names := append(slices.Clone(d.Columns), schema.CommitTime, schema.PartitionPath, schema.RecordKey)
	count := 0
	for _, f := range stored.Fields {
		if d.All || !schema.IsMeta(f.Name) && count < defaultCount && d.hudiIndexes(f.Type) {
			names = append(names, f.Name)
			if !isAmbiguous(f.Type) || d.Typed {
				count++
			}
		}
	}
	slices.Sort(names)
	var columns []Column
	for _, name := range slices.Compact(names) {
		if column, ok := d.Column(stored, name); ok {
			columns = append(columns, column)
		}
	}
	return columns
}

func (d Definition) hudiIndexes(t schema.Type) bool {
	const digits = 15 // on either side of the point, in an untyped decimal
	fits := t.Kind != schema.Decimal || d.Typed || t.Scale <= digits && t.Precision-t.Scale <= digits
	return t.Scalar() && t.Kind != schema.Enum && fits
}

// isAmbiguous reports the types whose untyped statistics only some of Hudi's writers keep.
func isAmbiguous(t schema.Type) bool {
	return t.Kind == schema.Bytes || t.Kind == schema.Fixed || t.Kind == schema.Decimal
}

// Column finds the scalar that a name leads to.
func (d Definition) Column(stored *schema.Schema, name string) (Column, bool) {
	path := strings.Split(name, ".")
	top, ok := stored.Field(path[0])
	c := Column{Name: name, Type: top.Type, Typed: d.Typed, Listed: slices.Contains(d.Columns, name), top: top}
	for path = path[1:]; ok && len(path) > 0; {
		switch rest := strings.Join(path[:min(2, len(path))], "."); {
		case c.Type.Kind == schema.Struct:
			at := (&schema.Schema{Fields: c.Type.Fields}).Index(path[0])
			if ok = at >= 0; ok {
				c.Type, c.steps, path = c.Type.Fields[at].Type, append(c.steps, at), path[1:]
			}
		case c.Type.Kind == schema.Array && rest == "list.element":
			c.Type, c.steps, path = c.Type.Elem.Type, append(c.steps, 0), path[2:]
		case c.Type.Kind == schema.Map && rest == "key_value.key":
			c.Type, c.steps, path = schema.Type{Kind: schema.String}, append(c.steps, 0, 0), path[2:]
		case c.Type.Kind == schema.Map && rest == "key_value.value":
			c.Type, c.steps, path = c.Type.Elem.Type, append(c.steps, 0, 1), path[2:]
		default:
			ok = false
		}
	}
	return c, ok && c.Type.Scalar()
}

// form is how Hudi stores the bounds of a type.
type form struct {
	wrapper record.Wrapper
	ordinal int32
}

var forms = map[schema.Kind]form{
	schema.Boolean: {record.Boolean, 2}, schema.Int: {record.Int, 3}, schema.Long: {record.Long, 4},
	schema.Float: {record.Float, 5}, schema.Double: {record.Double, 6}, schema.String: {record.String, 7}, schema.Enum: {record.String, 7},
	schema.Bytes: {record.Bytes, 8}, schema.Fixed: {record.Bytes, 9}, schema.Decimal: {record.Bytes, record.DecimalOrdinal},
	schema.Date: {record.Int, 12}, schema.Time: {record.Long, 14}, schema.Timestamp: {record.Long, 16}, schema.LocalTimestamp: {record.Long, 19},
}

// blank returns statistics of no rows, but for bounds that have the column's wrapper.
func (c Column) blank() *record.Stats {
	f := forms[c.Type.Kind]
	if c.inMillis() {
		f.ordinal--
	}
	switch {
	case c.Type.Kind == schema.Time && c.inMillis():
		f.wrapper = record.Int
	case c.Type.Kind == schema.Date && !c.Typed:
		f.wrapper = record.Date
	case c.Type.Kind == schema.Decimal && !c.Typed:
		f.wrapper = record.Decimal
	}
	s := &record.Stats{Column: c.Name, Min: record.Value{Wrapper: f.wrapper}, Max: record.Value{Wrapper: f.wrapper}}
	if c.Typed {
		s.Type.Ordinal = f.ordinal
		if c.Type.Kind == schema.Decimal {
			s.Type.Detail = fmt.Sprintf("%d,%d", c.Type.Precision, c.Type.Scale)
		}
	}
	return s
}

// Empty returns the statistics of no rows, for Widen to add to.
func (c Column) Empty(name string) *record.Stats {
	return &record.Stats{Name: name, Column: c.Name, Type: c.blank().Type}
}

func (c Column) inMillis() bool {
	return c.Type.Unit == schema.Millis && (c.Type.Kind == schema.Time || c.Type.Kind == schema.Timestamp || c.Type.Kind == schema.LocalTimestamp)
}

// unitIsUnsure reports whether Hudi's engines disagree on the unit of the column's bounds.
func (c Column) unitIsUnsure() bool { return !c.Typed && c.inMillis() && c.Type.Kind != schema.Time }

// Filterable is false for bytes, on which Spark's filters fail once they are indexed.
func (c Column) Filterable() bool { return c.Type.Kind != schema.Bytes && c.Type.Kind != schema.Fixed }
