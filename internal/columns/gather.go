// Package columns holds the kernels that move Arrow data in bulk.
//
// Arrays made here live on the Go heap and need no Release. The kernels take
// the Arrow forms of package schema, and no others.
package columns

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// ErrTooLarge means that gathered values outgrow Arrow's 32-bit offsets.
var ErrTooLarge = errors.New("a column of one batch would exceed 2 GiB")

// GatherBatch returns the selected rows of batches that share one schema.
func GatherBatch(sources []arrow.RecordBatch, selection Selection) (arrow.RecordBatch, error) {
	return gatherColumns(sources, selection, Gather)
}

// GatherBatch is CopyBatch, except that a single span shares memory with its source.
func (a *Arena) GatherBatch(sources []arrow.RecordBatch, selection Selection) (arrow.RecordBatch, error) {
	if len(selection.Spans) == 1 {
		return GatherBatch(sources, selection)
	}
	return a.CopyBatch(sources, selection)
}

// CopyBatch is GatherBatch into the arena. The result never shares its sources' memory.
func (a *Arena) CopyBatch(sources []arrow.RecordBatch, selection Selection) (arrow.RecordBatch, error) {
	return gatherColumns(sources, selection, a.Copy)
}

func gatherColumns(sources []arrow.RecordBatch, selection Selection, each func([]arrow.Array, Selection) (arrow.Array, error)) (arrow.RecordBatch, error) {
	gathered := make([]arrow.Array, sources[0].NumCols())
	column := make([]arrow.Array, len(sources))
	for c := range gathered {
		if c > 0 && !slices.ContainsFunc(sources, func(source arrow.RecordBatch) bool { return source.Column(c) != source.Column(0) }) {
			gathered[c] = gathered[0] // as a record key is its column, where that is text
			continue
		}
		for i, source := range sources {
			column[i] = source.Column(c)
		}
		var err error
		if gathered[c], err = each(column, selection); err != nil {
			return nil, fmt.Errorf("column %q: %w", sources[0].ColumnName(c), err)
		}
	}
	return array.NewRecordBatch(sources[0].Schema(), gathered, int64(selection.Rows)), nil
}

// Gather returns the selected rows of arrays that share one type. A selection
// of a single span shares memory with its source.
func Gather(sources []arrow.Array, selection Selection) (arrow.Array, error) {
	if len(selection.Spans) == 1 {
		span := selection.Spans[0]
		return array.NewSlice(sources[span.Source], int64(span.Start), int64(span.Start+span.Len)), nil
	}
	return (*Arena)(nil).Copy(sources, selection)
}

// Copy is Gather into the arena. The result never shares its sources' memory.
func (a *Arena) Copy(sources []arrow.Array, selection Selection) (arrow.Array, error) {
	data := make([]arrow.ArrayData, len(sources))
	for i, source := range sources {
		data[i] = source.Data()
	}
	gathered, err := a.gather(data, selection)
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(gathered), nil
}

func (a *Arena) gather(sources []arrow.ArrayData, selection Selection) (arrow.ArrayData, error) {
	validity, nulls := gatherValidity(sources, selection)
	buffers := []*memory.Buffer{validity}
	var (
		children Selection
		err      error
	)
	switch t := sources[0].DataType().(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, memory.NewBufferBytes(gatherBits(sources, 1, selection)))
	case *arrow.StringType, *arrow.BinaryType:
		var offsets, values []byte
		offsets, values, err = a.gatherBinary(sources, selection)
		buffers = append(buffers, memory.NewBufferBytes(offsets), memory.NewBufferBytes(values))
	case *arrow.ListType, *arrow.MapType:
		var offsets []byte
		offsets, children, err = a.gatherLists(sources, selection)
		buffers = append(buffers, memory.NewBufferBytes(offsets))
	case *arrow.FixedSizeListType:
		children, err = childRows(sources, selection, int(t.Len()))
	case *arrow.StructType:
		children, err = childRows(sources, selection, 1)
	case arrow.FixedWidthDataType:
		buffers = append(buffers, memory.NewBufferBytes(a.gatherFixed(sources, selection, t.BitWidth()/8)))
	default:
		err = fmt.Errorf("cannot gather values of Arrow type %s", t)
	}
	if err != nil {
		return nil, err
	}
	gathered, err := a.gatherChildren(sources, children)
	if err != nil {
		return nil, err
	}
	return array.NewData(sources[0].DataType(), selection.Rows, buffers, gathered, nulls, 0), nil
}

func (a *Arena) gatherChildren(parents []arrow.ArrayData, selection Selection) ([]arrow.ArrayData, error) {
	gathered := make([]arrow.ArrayData, len(parents[0].Children()))
	for c := range gathered {
		sources := make([]arrow.ArrayData, len(parents))
		for i, parent := range parents {
			sources[i] = parent.Children()[c]
		}
		var err error
		if gathered[c], err = a.gather(sources, selection); err != nil {
			return nil, err
		}
	}
	return gathered, nil
}

// childRows selects from children that hold perRow values for each row of their parent.
func childRows(parents []arrow.ArrayData, selection Selection, perRow int) (Selection, error) {
	if selection.Rows*perRow > math.MaxInt32 {
		return Selection{}, ErrTooLarge
	}
	children := Selection{Spans: make([]Span, 0, len(selection.Spans))}
	for _, span := range selection.Spans {
		start := parents[span.Source].Offset() + int(span.Start)
		children.AddRun(int(span.Source), start*perRow, int(span.Len)*perRow)
	}
	return children, nil
}

// BufferBytes returns the bytes of one of an array's buffers, or nil if it has none there.
func BufferBytes(data arrow.ArrayData, index int) []byte {
	if buffer := data.Buffers()[index]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}
