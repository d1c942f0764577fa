package columns

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Integers returns a reader of an array that is stored as integers: ints, longs,
// dates, times, timestamps, and booleans as 0 and 1. For others it returns nil.
func Integers(values arrow.Array) func(row int) int64 {
	switch values := values.(type) {
	case *array.Int32:
		return widened(values.Values())
	case *array.Int64:
		return widened(values.Values())
	case *array.Date32:
		return widened(values.Values())
	case *array.Time32:
		return widened(values.Values())
	case *array.Time64:
		return widened(values.Values())
	case *array.Timestamp:
		return widened(values.Values())
	case *array.Boolean:
		return func(row int) int64 {
			if values.Value(row) {
				return 1
			}
			return 0
		}
	default:
		return nil
	}
}

func widened[T ~int32 | ~int64](values []T) func(int) int64 {
	return func(row int) int64 { return int64(values[row]) }
}

// Named returns a batch's column of that name, or nil.
func Named(batch arrow.RecordBatch, name string) arrow.Array {
	if indices := batch.Schema().FieldIndices(name); len(indices) > 0 {
		return batch.Column(indices[0])
	}
	return nil
}

// AllNamed returns a batch's columns of those names, or nil if it lacks one.
func AllNamed(batch arrow.RecordBatch, names []string) []arrow.Array {
	found := make([]arrow.Array, len(names))
	for i, name := range names {
		if found[i] = Named(batch, name); found[i] == nil {
			return nil
		}
	}
	return found
}

// Project returns the batch's columns that target names. The batch has them all.
func Project(batch arrow.RecordBatch, target *arrow.Schema) arrow.RecordBatch {
	projected := make([]arrow.Array, target.NumFields())
	for i := range projected {
		projected[i] = Named(batch, target.Field(i).Name)
	}
	return array.NewRecordBatch(target, projected, batch.NumRows())
}

// Batch joins arrays of one length into a batch whose columns have no names.
func Batch(values ...arrow.Array) arrow.RecordBatch {
	fields := make([]arrow.Field, len(values))
	for i, column := range values {
		fields[i] = arrow.Field{Type: column.DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), values, int64(values[0].Len()))
}

// Bytes returns about how many bytes the values of a batch, of any Arrow types, take.
func Bytes(batch arrow.RecordBatch) int64 {
	var size int64
	for _, column := range batch.Columns() {
		size += valueBytes(column.Data(), 0, column.Len())
	}
	return size
}

func valueBytes(data arrow.ArrayData, start, count int) int64 {
	if count == 0 {
		return 0
	}
	start += data.Offset()
	var size int64
	switch t := data.DataType().(type) {
	case *arrow.DictionaryType: // as the rows will be once they are looked up
		values := data.Dictionary()
		return int64(count) * max(int64(t.BitWidth())/8, valueBytes(values, 0, values.Len())/int64(max(1, values.Len())))
	case arrow.FixedWidthDataType:
		return int64(count) * int64(t.BitWidth()) / 8
	case *arrow.FixedSizeListType:
		start, count = start*int(t.Len()), count*int(t.Len())
	case *arrow.StructType:
	case *arrow.StringType, *arrow.BinaryType, *arrow.ListType, *arrow.MapType:
		offsets := arrow.GetData[int32](BufferBytes(data, 1))
		size, start, count = 4*int64(count), int(offsets[start]), int(offsets[start+count]-offsets[start])
		if len(data.Children()) == 0 {
			return size + int64(count)
		}
	default:
		return int64(data.SizeInBytes())
	}
	for _, child := range data.Children() {
		size += valueBytes(child, start, count)
	}
	return size
}

// UsualBytes guesses at the size of a row from its types alone.
func UsualBytes(fields ...arrow.Field) (size int64) {
	const unknown = 32
	for _, f := range fields {
		switch t := f.Type.(type) {
		case arrow.FixedWidthDataType:
			size += int64(t.BitWidth()+7) / 8
		case *arrow.FixedSizeListType:
			size += int64(t.Len()) * UsualBytes(t.ElemField())
		case *arrow.StructType:
			size += UsualBytes(t.Fields()...)
		default:
			size += unknown
		}
	}
	return size
}

// Borrow returns a batch of any Arrow types over the same memory, but outside its
// reference counts, so that what is made from it needs no Release. It is valid
// for as long as the original.
func Borrow(batch arrow.RecordBatch) arrow.RecordBatch {
	borrowed := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		borrowed[i] = array.MakeFromData(borrowData(column.Data()))
	}
	return array.NewRecordBatch(batch.Schema(), borrowed, batch.NumRows())
}

func borrowData(data arrow.ArrayData) *array.Data {
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(buffer.Bytes())
		}
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = borrowData(child)
	}
	borrowed := array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
	if dictionary, ok := data.Dictionary().(*array.Data); ok && dictionary != nil {
		borrowed.SetDictionary(borrowData(dictionary))
	}
	return borrowed
}

// Empty returns a batch without rows.
func Empty(s *arrow.Schema) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, s)
	return builder.NewRecordBatch()
}

// Longs returns a column over the memory of values.
func Longs(values []int64) *array.Int64 {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}
	return array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, len(values), buffers, nil, 0, 0))
}

// Flags returns a column of the given values.
func Flags(values []bool) *array.Boolean {
	builder := array.NewBooleanBuilder(memory.DefaultAllocator)
	builder.AppendValues(values, nil)
	return builder.NewBooleanArray()
}
