package input

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// typedColumn is a column whose file states its type.
type typedColumn struct {
	schema.Type
	// err says that Hudi has no such type, which matters only if it is to be inferred.
	err error
	// onlyNulls means that the type is a stand-in, to which any other is preferred.
	onlyNulls bool
	// element is what a vector made of this column would hold.
	element    schema.Element
	hasElement bool
}

var vectorElements = map[arrow.Type]schema.Element{
	arrow.FLOAT16: schema.Float32, arrow.FLOAT32: schema.Float32, arrow.FLOAT64: schema.Float64, arrow.INT8: schema.Int8,
}

func (c *typedColumn) findElement(t arrow.DataType) {
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	if list, ok := t.(arrow.ListLikeType); ok {
		c.element, c.hasElement = vectorElements[list.Elem().ID()]
	}
}

func (m *members) addTyped(name string, column *typedColumn) error {
	if m.find(name) != nil {
		return &errs.InputError{Column: name, Cause: "the file has two columns of this name", Remedy: "rename or drop one"}
	}
	m.add(name, &shape{typed: column})
	return nil
}

// readFooter reads a file that ends in a footer, its length and magic, as Parquet and Arrow do.
func readFooter(source *io.SectionReader, magic string) ([]byte, error) {
	trailer := make([]byte, 4+len(magic))
	end := max(source.Size()-int64(len(trailer)), 0)
	if _, err := source.ReadAt(trailer, end); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if string(trailer[4:]) != magic || length > end {
		return nil, errors.New("it does not end in a footer")
	}
	footer := make([]byte, length)
	_, err := source.ReadAt(footer, end-length)
	return footer, err
}

// emitTyped conforms a batch whose columns have the file's names.
func (p *plan) emitTyped(source arrow.RecordBatch, emit func(piece) error) error {
	var (
		fields []arrow.Field
		arrays []arrow.Array
	)
	for i, values := range source.Columns() {
		if output, wanted := p.outputs[source.ColumnName(i)]; wanted {
			fields = append(fields, arrow.Field{Name: p.schema.Fields[output].Name, Type: values.DataType(), Nullable: true})
			arrays = append(arrays, values)
		}
	}
	renamed := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, source.NumRows())
	if p.source.options.Reject != nil {
		return p.emitSifted(source, renamed, emit)
	}
	conformed, err := p.conform(renamed)
	if err != nil {
		return err
	}
	return emit(piece{rows: int(source.NumRows()), batch: conformed})
}

// emitSifted conforms the rows that it can, and rejects the rest.
func (p *plan) emitSifted(source, renamed arrow.RecordBatch, emit func(piece) error) error {
	var (
		runs      []arrow.RecordBatch
		selection columns.Selection
	)
	made := piece{rows: int(source.NumRows())}
	refused, err := sift(0, made.rows, func(start, end int) error {
		run, err := p.conform(renamed.NewSlice(int64(start), int64(end)))
		if err == nil {
			selection.AddRun(len(runs), 0, end-start)
			runs = append(runs, run)
		}
		return err
	})
	if err == nil && len(runs) > 0 {
		made.batch, err = columns.GatherBatch(runs, selection)
	}
	if err != nil {
		return err
	}
	made.numbers = without(consecutive(made.rows), refused)
	for _, r := range refused {
		made.rejected = append(made.rejected, rejection(r.InputError, int64(r.row)+1, 0, rowAsJSON(source, r.row)))
	}
	return emit(made)
}
