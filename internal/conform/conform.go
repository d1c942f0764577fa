// Package conform gives Arrow batches the exact types of a table's schema.
//
// [Input] is for users' rows: it takes any Arrow type, checks every value and
// loses nothing. [Stored] is for rows from a table's own files: it trusts the
// values, and follows Hudi's rules for a schema that has evolved. Both share
// memory with their argument where they can.
package conform

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// Input returns users' rows in the Arrow form of target. Columns go by name: a
// missing one is null, and one that target lacks is left out. A value that does
// not fit is an *errs.InputError whose Row counts from 1 within the batch.
func Input(batch arrow.RecordBatch, target *schema.Schema) (arrow.RecordBatch, error) {
	return InputNoting(batch, target, func(string) {})
}

// InputNoting is Input, and calls notJSON with each VARIANT column that took
// some text as a string because it was not JSON.
func InputNoting(batch arrow.RecordBatch, target *schema.Schema, notJSON func(column string)) (arrow.RecordBatch, error) {
	converted, err := convertBatch(batch, target, column{notJSON: notJSON})
	if err != nil {
		return nil, err
	}
	return converted, nil
}

// Stored returns rows from a table's files in the Arrow form of target. A
// field that they lack, at any depth, is null; one that target lacks is left
// out. A change of type that Hudi does not allow is errs.ErrUnsupported.
func Stored(batch arrow.RecordBatch, target *schema.Schema) (arrow.RecordBatch, error) {
	converted, err := convertBatch(batch, target, column{stored: true})
	if err != nil {
		return nil, errs.New(errs.ErrUnsupported, "a data file does not match the table's schema in column %q: %s", err.Column, err.Cause)
	}
	return converted, nil
}

// column is where values are going. Row in its errors counts within those values.
type column struct {
	schema.Field
	path   string
	stored bool
	// sound means that the values are variants that need no check.
	sound   bool
	notJSON func(column string)
	// hidden reports whether a row lies under a null, where anything may stand. It may be nil.
	hidden func(row int) bool
}

func convertBatch(batch arrow.RecordBatch, target *schema.Schema, root column) (arrow.RecordBatch, *errs.InputError) {
	source, result := batch.Schema(), target.Arrow()
	converted := make([]arrow.Array, len(target.Fields))
	for i, field := range target.Fields {
		c := root.part(field, nil)
		var err *errs.InputError
		switch found := source.FieldIndices(field.Name); {
		case len(found) == 0:
			converted[i], err = c.missing(int(batch.NumRows()))
		case len(found) > 1:
			err = c.repeated()
		case root.stored && arrow.TypeEqual(batch.Column(found[0]).DataType(), result.Field(i).Type):
			converted[i] = batch.Column(found[0])
		default:
			// Any other column may be bytes that only look like a variant.
			c.sound = c.sound && field.Type.Kind == schema.Variant && source.Field(found[0]).Metadata.Equal(result.Field(i).Metadata)
			converted[i], err = c.convert(batch.Column(found[0]))
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(result, converted, batch.NumRows()), nil
}

// part returns the column for a member or, if the field has no name, for the elements.
func (c column) part(field schema.Field, hidden func(row int) bool) column {
	if field.Name != "" {
		c.path = text.JoinPath(c.path, field.Name)
	}
	c.Field, c.hidden = field, hidden
	return c
}

func (c column) hides(row int) bool { return c.hidden != nil && c.hidden(row) }

// counts reports whether a row holds a value that anyone will read.
func (c column) counts(values arrow.Array, row int) bool { return values.IsValid(row) && !c.hides(row) }

func (c column) convert(values arrow.Array) (arrow.Array, *errs.InputError) {
	switch v := values.(type) {
	case *array.Null:
		return c.missing(v.Len())
	case *array.Dictionary:
		return c.fromDictionary(v)
	case *array.RunEndEncoded:
		return c.fromRuns(v)
	case array.ExtensionArray:
		return c.fromExtension(v)
	}
	if values.NullN() == values.Len() {
		return c.missing(values.Len())
	}
	converted, err := c.convertPlain(values)
	if err != nil || c.Nullable || c.stored || converted.NullN() == 0 {
		return converted, err
	}
	for row := range converted.Len() {
		if converted.IsNull(row) && !c.hides(row) {
			return nil, at(row, text.NullRefusal(c.path))
		}
	}
	return withoutNulls(converted), nil
}

func (c column) convertPlain(values arrow.Array) (arrow.Array, *errs.InputError) {
	if value := textOf(values); value != nil {
		return c.fromText(values, value)
	}
	switch c.Type.Kind {
	case schema.Struct:
		return c.toStruct(values)
	case schema.Array:
		return c.toArray(values)
	case schema.Map:
		return c.toMap(values)
	case schema.Vector:
		return c.toVector(values)
	case schema.Variant:
		return c.toVariant(values)
	}
	if value := bytesOf(values); value != nil {
		return c.fromBytes(values, value)
	}
	if c.stored {
		return c.promote(values)
	}
	return c.toScalar(values)
}

// missing stands in for values that are absent or all null.
func (c column) missing(rows int) (arrow.Array, *errs.InputError) {
	field := c.Field
	field.Nullable = field.Nullable || c.stored
	for row := 0; row < rows && !field.Nullable; row++ {
		if !c.hides(row) {
			return nil, at(row, text.NullRefusal(c.path))
		}
	}
	return empty(field, rows), nil
}

func at(row int, err *errs.InputError) *errs.InputError {
	err.Row = int64(row) + 1
	return err
}

func (c column) repeated() *errs.InputError {
	return &errs.InputError{Column: c.path, Cause: "the input has two columns of this name", Remedy: "rename or drop one"}
}

func (c column) refuse(values arrow.Array, row int, reason error) *errs.InputError {
	shown := values.ValueStr(row)
	if value := textOf(values); value != nil {
		shown = text.Quote(value(row))
	} else if len(shown) > 60 {
		shown = text.Quote(shown)
	}
	return at(row, text.Refusal(c.path, shown, c.Type, reason))
}

// mismatch refuses a type that never converts, unless no row counts.
func (c column) mismatch(values arrow.Array) (arrow.Array, *errs.InputError) {
	for row := range values.Len() {
		if !c.counts(values, row) {
			continue
		}
		if _, nested := values.DataType().(arrow.NestedType); c.Type.Kind == schema.String && !nested && !c.stored {
			return nil, c.refuse(values, row, text.ErrNotText)
		}
		return nil, at(row, &errs.InputError{
			Column: c.path,
			Cause:  fmt.Sprintf("Arrow's %s does not convert to %s", values.DataType(), c.Type),
			Remedy: "cast the column, or use one whose type holds it",
		})
	}
	return c.missing(values.Len())
}

func indexOf(fields []schema.Field, name string) int {
	return slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name })
}
