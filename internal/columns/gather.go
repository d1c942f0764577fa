// Package columns holds the kernels that move Arrow data in bulk.
//
// Arrays made here live on the Go heap and need no Release. The kernels take
// the Arrow forms of package schema, and no others.
package columns

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// ErrTooLarge means that gathered values outgrow Arrow's 32-bit offsets.
var ErrTooLarge = errors.New("a column of one batch would exceed 2 GiB")

// GatherBatch returns the selected rows of batches that share one schema.
func GatherBatch(sources []arrow.RecordBatch, selection Selection) (arrow.RecordBatch, error) {
	gathered := make([]arrow.Array, sources[0].NumCols())
	column := make([]arrow.Array, len(sources))
	for c := range gathered {
		for i, source := range sources {
			column[i] = source.Column(c)
		}
		var err error
		if gathered[c], err = Gather(column, selection); err != nil {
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
	data := make([]arrow.ArrayData, len(sources))
	for i, source := range sources {
		data[i] = source.Data()
	}
	gathered, err := gather(data, selection)
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(gathered), nil
}

func gather(sources []arrow.ArrayData, selection Selection) (arrow.ArrayData, error) {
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
		offsets, values, err = gatherBinary(sources, selection)
		buffers = append(buffers, memory.NewBufferBytes(offsets), memory.NewBufferBytes(values))
	case *arrow.ListType, *arrow.MapType:
		var offsets []byte
		offsets, children, err = gatherLists(sources, selection)
		buffers = append(buffers, memory.NewBufferBytes(offsets))
	case *arrow.FixedSizeListType:
		children, err = childRows(sources, selection, int(t.Len()))
	case *arrow.StructType:
		children, err = childRows(sources, selection, 1)
	case arrow.FixedWidthDataType:
		buffers = append(buffers, memory.NewBufferBytes(gatherFixed(sources, selection, t.BitWidth()/8)))
	default:
		err = fmt.Errorf("cannot gather values of Arrow type %s", t)
	}
	if err != nil {
		return nil, err
	}
	gathered, err := gatherChildren(sources, children)
	if err != nil {
		return nil, err
	}
	return array.NewData(sources[0].DataType(), selection.Rows, buffers, gathered, nulls, 0), nil
}

func gatherChildren(parents []arrow.ArrayData, selection Selection) ([]arrow.ArrayData, error) {
	gathered := make([]arrow.ArrayData, len(parents[0].Children()))
	for c := range gathered {
		sources := make([]arrow.ArrayData, len(parents))
		for i, parent := range parents {
			sources[i] = parent.Children()[c]
		}
		var err error
		if gathered[c], err = gather(sources, selection); err != nil {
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

func gatherValidity(sources []arrow.ArrayData, selection Selection) (*memory.Buffer, int) {
	for _, source := range sources {
		if source.NullN() != 0 && len(bufferBytes(source, 0)) > 0 {
			bits := gatherBits(sources, 0, selection)
			return memory.NewBufferBytes(bits), selection.Rows - bitutil.CountSetBits(bits, 0, selection.Rows)
		}
	}
	return nil, 0
}

// gatherBits takes a missing bitmap as all ones, as Arrow does for validity.
func gatherBits(sources []arrow.ArrayData, buffer int, selection Selection) []byte {
	bitmaps, offsets := make([][]byte, len(sources)), make([]int, len(sources))
	for i, source := range sources {
		bitmaps[i], offsets[i] = bufferBytes(source, buffer), source.Offset()
	}
	out := make([]byte, bitutil.BytesForBits(int64(selection.Rows)))
	at := 0
	for _, span := range selection.Spans {
		bits, from, count := bitmaps[span.Source], offsets[span.Source]+int(span.Start), int(span.Len)
		switch {
		case len(bits) == 0:
			bitutil.SetBitsTo(out, int64(at), int64(count), true)
		case count > 128:
			bitutil.CopyBitmap(bits, from, count, out, at)
		default:
			for i := range count {
				out[(at+i)>>3] |= (bits[(from+i)>>3] >> ((from + i) & 7) & 1) << ((at + i) & 7)
			}
		}
		at += count
	}
	return out
}

func gatherFixed(sources []arrow.ArrayData, selection Selection, width int) []byte {
	values := make([][]byte, len(sources))
	for i, source := range sources {
		if source.Len() > 0 {
			values[i] = bufferBytes(source, 1)[source.Offset()*width:]
		}
	}
	out := make([]byte, selection.Rows*width)
	at := 0
	for _, span := range selection.Spans {
		from := values[span.Source][int(span.Start)*width:]
		// Scattered rows are the usual case, and a fixed-size move beats a call to copy.
		switch size := int(span.Len) * width; size {
		case 4:
			*(*[4]byte)(out[at:]) = [4]byte(from)
		case 8:
			*(*[8]byte)(out[at:]) = [8]byte(from)
		default:
			copy(out[at:at+size], from)
		}
		at += int(span.Len) * width
	}
	return out
}

func gatherBinary(sources []arrow.ArrayData, selection Selection) (offsets, values []byte, err error) {
	offsets, runs, err := gatherLists(sources, selection)
	if err != nil {
		return nil, nil, err
	}
	data := make([][]byte, len(sources))
	for i, source := range sources {
		data[i] = bufferBytes(source, 2)
	}
	values = make([]byte, runs.Rows)
	at := 0
	for _, run := range runs.Spans {
		at += copy(values[at:], data[run.Source][run.Start:run.Start+run.Len])
	}
	return offsets, values, nil
}

// gatherLists returns the offsets of the selected rows and the selection of their elements.
func gatherLists(sources []arrow.ArrayData, selection Selection) ([]byte, Selection, error) {
	offsets := make([][]int32, len(sources))
	for i, source := range sources {
		if source.Len() > 0 {
			offsets[i] = arrow.GetData[int32](bufferBytes(source, 1))[source.Offset():]
		}
	}
	out := make([]int32, 1, selection.Rows+1)
	elements := Selection{Spans: make([]Span, 0, len(selection.Spans))}
	for _, span := range selection.Spans {
		bounds := offsets[span.Source][span.Start : span.Start+span.Len+1]
		shift := int32(elements.Rows) - bounds[0]
		for _, end := range bounds[1:] {
			out = append(out, end+shift)
		}
		elements.AddRun(int(span.Source), int(bounds[0]), int(bounds[span.Len]-bounds[0]))
		if elements.Rows > math.MaxInt32 {
			return nil, Selection{}, ErrTooLarge
		}
	}
	return arrow.GetBytes(out), elements, nil
}

func bufferBytes(data arrow.ArrayData, index int) []byte {
	if buffer := data.Buffers()[index]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}
