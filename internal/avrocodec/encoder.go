package avrocodec

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
)

// Encoder writes the rows of one batch as Avro records.
type Encoder struct {
	sources []source
	problem *errs.InputError
}

// source is the Arrow buffers of one node.
type source struct {
	step
	offset   int
	validity []byte // nil if there is no null
	data     []byte
	offsets  []int32
	children []source
	node     *node
}

// NewEncoder returns an encoder of a batch, which must be in the schema's Arrow form.
func (c *Codec) NewEncoder(batch arrow.RecordBatch) (*Encoder, error) {
	if int(batch.NumCols()) != len(c.fields) {
		return nil, errs.New(errs.ErrInvalid, "the batch has %d columns, and its schema %d", batch.NumCols(), len(c.fields))
	}
	e := &Encoder{sources: make([]source, len(c.fields))}
	for i := range c.fields {
		field, column := &c.fields[i], batch.Column(i)
		if batch.ColumnName(i) != field.path || !arrow.TypeEqual(column.DataType(), field.dataType) {
			return nil, errs.New(errs.ErrInvalid, "the batch has column %q of type %s where its schema has %q of type %s",
				batch.ColumnName(i), column.DataType(), field.path, field.dataType)
		}
		e.sources[i] = newSource(field, column.Data())
	}
	return e, nil
}

func newSource(n *node, data arrow.ArrayData) source {
	s := source{step: n.step, node: n, offset: data.Offset(), children: make([]source, len(n.children))}
	if validity := buffer(data, 0); data.NullN() != 0 && len(validity) > 0 {
		s.validity = validity
	}
	switch vector, isVector := n.dataType.(*arrow.FixedSizeListType); {
	case isVector:
		elements := data.Children()[0]
		s.data = buffer(elements, 1)
		s.data = s.data[min(elements.Offset()*n.size/int(vector.Len()), len(s.data)):]
	case n.op == opBytes || n.op == opEnum || n.op == opList:
		s.offsets, s.data = arrow.GetData[int32](buffer(data, 1)), buffer(data, 2)
	default:
		s.data = buffer(data, 1)
	}
	for i := range n.children {
		s.children[i] = newSource(&n.children[i], data.Children()[n.children[i].position])
	}
	return s
}

func buffer(data arrow.ArrayData, i int) []byte {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// AppendRow appends a whole record. Call Err before using it.
func (e *Encoder) AppendRow(dst []byte, row int) []byte {
	return e.located(e.write(dst, e.sources, row), row)
}

// AppendValue appends one field of a record. Call Err before using it.
func (e *Encoder) AppendValue(dst []byte, column, row int) []byte {
	return e.located(e.write(dst, e.sources[column:column+1], row), row)
}

func (e *Encoder) located(dst []byte, row int) []byte {
	if e.problem != nil && e.problem.Row == 0 {
		e.problem.Row = int64(row) + 1
	}
	return dst
}

// Err returns an *errs.InputError for the first value that the schema could not hold.
func (e *Encoder) Err() error {
	if e.problem == nil {
		return nil
	}
	return e.problem
}

func (e *Encoder) fail(s *source, cause string) {
	if e.problem == nil {
		e.problem = &errs.InputError{Column: s.node.path, Cause: cause}
	}
}

// write appends one value from each source.
func (e *Encoder) write(dst []byte, sources []source, row int) []byte {
	for k := range sources {
		s := &sources[k]
		i := s.offset + row
		if s.validity != nil && s.validity[i>>3]>>(i&7)&1 == 0 {
			if dst = append(dst, s.nullTag); !s.nullable {
				e.fail(s, "the value is null, but is required")
			}
			continue
		}
		if s.nullable {
			dst = append(dst, s.valueTag)
		}
		switch s.op {
		case opBytes:
			start, end := int(s.offsets[i]), int(s.offsets[i+1])
			dst = appendPrefix(AppendLong(dst, int64(end-start)), s.data[start:], end-start)
		case opLong:
			dst = AppendLong(dst, int64(binary.LittleEndian.Uint64(s.data[8*i:])))
		case opInt:
			dst = AppendLong(dst, int64(int32(binary.LittleEndian.Uint32(s.data[4*i:]))))
		case opFixed:
			if s.size == 8 {
				dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(s.data[8*i:]))
			} else {
				dst = append(dst, s.data[i*s.size:(i+1)*s.size]...)
			}
		case opBool:
			dst = append(dst, s.data[i>>3]>>(i&7)&1)
		case opDecimal:
			dst = e.writeDecimal(dst, s, i)
		case opEnum:
			dst = e.writeEnum(dst, s, i)
		case opList:
			dst = e.writeList(dst, s, i)
		case opStruct:
			dst = e.write(dst, s.children, i)
		}
	}
	return dst
}

// appendPrefix appends src[:n]. For a short value it moves a fixed number of bytes
// if both sides have them, which takes no call and no branch on the length.
func appendPrefix(dst, src []byte, n int) []byte {
	const short = 48
	if n <= short && len(src) >= short && cap(dst)-len(dst) >= short {
		moved := [short]byte(src)
		*(*[short]byte)(dst[len(dst):cap(dst)]) = moved
		return dst[:len(dst)+n]
	}
	return append(dst, src[:n]...)
}

func (e *Encoder) writeDecimal(dst []byte, s *source, i int) []byte {
	dst, ok := appendAvroDecimal(dst, s.data[i*decimalWidth:], s.size)
	if !ok {
		e.fail(s, fmt.Sprintf("the value has too many digits for %s", s.node.dataType))
	}
	return dst
}

func (e *Encoder) writeEnum(dst []byte, s *source, i int) []byte {
	symbol := s.data[s.offsets[i]:s.offsets[i+1]]
	index, ok := s.node.indexes[string(symbol)]
	if !ok {
		e.fail(s, fmt.Sprintf("%q is not one of the enum's symbols", symbol))
	}
	return AppendLong(dst, int64(index))
}

func (e *Encoder) writeList(dst []byte, s *source, i int) []byte {
	start, end := int(s.offsets[i]), int(s.offsets[i+1])
	if start < end {
		dst = AppendLong(dst, int64(end-start))
	}
	for element := start; element < end; element++ {
		dst = e.write(dst, s.children, element)
	}
	return append(dst, 0)
}
