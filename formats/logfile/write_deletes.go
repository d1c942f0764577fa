package logfile

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// firstOrdering is the column that follows the record key and the partition path.
const firstOrdering = 2

// WriteDeletes writes a batch as one delete block. Its columns, whatever their
// names, are the record key, the partition path, and the ordering values in the
// table's own types. None may hold a null.
//
// With no ordering column the deletes are unconditional. So, in Hudi's format, is
// one whose only ordering value is the int 0 or the date 1970-01-01. A decimal
// must have no more than 15 digits on either side of the point.
func (w *Writer) WriteDeletes(batch arrow.RecordBatch) error {
	return w.writeBlock(Delete, func(dst []byte) ([]byte, error) {
		encoder, wrappers, err := newDeleteEncoder(batch)
		if err != nil {
			return dst, err
		}
		dst = binary.BigEndian.AppendUint32(dst, 0)
		start := len(dst)
		if batch.NumRows() > 0 {
			dst = avrocodec.AppendLong(dst, batch.NumRows())
		}
		for row := range int(batch.NumRows()) {
			dst = appendDelete(withRoom(dst), encoder, wrappers, row)
		}
		dst = append(dst, 0)
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		return dst, encoder.Err()
	})
}

func appendDelete(dst []byte, encoder *avrocodec.Encoder, wrappers []wrapper, row int) []byte {
	const notNull = 1
	for column := range firstOrdering {
		dst = encoder.AppendValue(avrocodec.AppendLong(dst, notNull), column, row)
	}
	if len(wrappers) == 0 {
		return append(avrocodec.AppendLong(dst, int64(wrapInt)), 0)
	}
	if len(wrappers) > 1 {
		dst = avrocodec.AppendLong(avrocodec.AppendLong(dst, int64(wrapArray)), notNull)
		dst = avrocodec.AppendLong(dst, int64(len(wrappers)))
	}
	for i, w := range wrappers {
		dst = encoder.AppendValue(avrocodec.AppendLong(dst, int64(w)), firstOrdering+i, row)
	}
	if len(wrappers) > 1 {
		dst = append(dst, 0)
	}
	return dst
}

// newDeleteEncoder returns an encoder of each column as its wrapper holds it.
func newDeleteEncoder(batch arrow.RecordBatch) (*avrocodec.Encoder, []wrapper, error) {
	s, err := schema.FromArrow(batch.Schema())
	if err != nil {
		return nil, nil, err
	}
	if len(s.Fields) < firstOrdering || s.Fields[0].Type.Kind != schema.String || s.Fields[1].Type.Kind != schema.String {
		return nil, nil, errs.New(errs.ErrInvalid, "deletes must begin with a record key and a partition path, not %s", s)
	}
	wrappers, columns := make([]wrapper, len(s.Fields)), make([]arrow.Array, len(s.Fields))
	fields := batch.Schema().Fields()
	for i, f := range s.Fields {
		if columns[i], f.Type, err = asWrapped(batch.Column(i), f); err != nil {
			return nil, nil, err
		}
		var ok bool
		if wrappers[i], ok = wrapperFor(f.Type); !ok {
			return nil, nil, errs.New(errs.ErrUnsupported, "column %q: a delete cannot be ordered by a %s", f.Name, f.Type)
		}
		s.Fields[i], fields[i].Type = schema.Field{Name: f.Name, Type: f.Type}, columns[i].DataType()
	}
	codec, err := avrocodec.Compile(s)
	if err != nil {
		return nil, nil, err
	}
	encoder, err := codec.NewEncoder(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows()))
	return encoder, wrappers[firstOrdering:], err
}

// asWrapped converts the types whose wrappers hold them in another form.
func asWrapped(column arrow.Array, f schema.Field) (arrow.Array, schema.Type, error) {
	switch column := column.(type) {
	case *array.Decimal128:
		rescaled, err := rescale(column, f)
		return rescaled, wrappedTypes[wrapDecimal], err
	case *array.FixedSizeBinary:
		builder := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
		for row := range column.Len() {
			if column.IsNull(row) {
				builder.AppendNull()
			} else {
				builder.Append(column.Value(row))
			}
		}
		return builder.NewArray(), wrappedTypes[wrapBytes], nil
	default:
		return column, f.Type, nil
	}
}

func rescale(column *array.Decimal128, f schema.Field) (arrow.Array, error) {
	builder := array.NewDecimal128Builder(memory.DefaultAllocator, wrappedTypes[wrapDecimal].Arrow().(*arrow.Decimal128Type))
	for row := range column.Len() {
		if column.IsNull(row) {
			builder.AppendNull()
			continue
		}
		value, exact := toWrappedScale(column.Value(row), f.Type.Scale)
		if !exact {
			return nil, &errs.InputError{
				Row: int64(row) + 1, Column: f.Name,
				Cause: fmt.Sprintf("Hudi keeps only %d digits on either side of the point in a delete's ordering value, and %s has more",
					wrappedScale, column.Value(row).ToString(int32(f.Type.Scale))),
				Remedy: "delete the row without an ordering value",
			}
		}
		builder.Append(value)
	}
	return builder.NewArray(), nil
}

func toWrappedScale(value decimal128.Num, scale int) (_ decimal128.Num, exact bool) {
	if scale <= wrappedScale {
		fits := value.FitsInPrecision(int32(wrappedPrecision - wrappedScale + scale))
		return value.Mul(decimal128.GetScaleMultiplier(wrappedScale - scale)), fits
	}
	quotient, remainder := value.Div(decimal128.GetScaleMultiplier(scale - wrappedScale))
	return quotient, remainder.Sign() == 0 && quotient.FitsInPrecision(wrappedPrecision)
}
