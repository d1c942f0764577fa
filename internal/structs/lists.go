package structs

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/schema"
)

// sequence reaches the elements of a slice type or an array type.
type sequence struct {
	t     reflect.Type
	slice bool
	size  int // of an element
}

func sequenceOf(t reflect.Type) sequence {
	return sequence{t, t.Kind() == reflect.Slice, int(t.Elem().Size())}
}

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	first            unsafe.Pointer
	length, capacity int
}

// first returns nil for a nil slice.
func (s sequence) first(_ int, at unsafe.Pointer) unsafe.Pointer {
	if s.slice {
		return (*sliceHeader)(at).first
	}
	return at
}

func (s sequence) length(at unsafe.Pointer) int {
	if s.slice {
		return (*sliceHeader)(at).length
	}
	return s.t.Len()
}

// prepare makes room for count elements, and returns the first.
func (s sequence) prepare(at unsafe.Pointer, count int, here site) (unsafe.Pointer, *fault) {
	switch {
	case !s.slice && count != s.t.Len():
		return nil, here.misfit(fmt.Sprintf("%d elements", count))
	case s.slice && count == 0:
		*(*[]struct{})(at) = []struct{}{}
	case s.slice:
		reflect.NewAt(s.t, at).Elem().Grow(count)
		(*sliceHeader)(at).length = count
	}
	return s.first(0, at), nil
}

// inParent turns the fault's element into the row that holds it.
func (f *fault) inParent(offsets []int32) *fault {
	next, _ := slices.BinarySearch(offsets, int32(f.row)+1)
	f.row = next - 1
	return f
}

func list(goType reflect.Type, element converter, here site) converter {
	t, s := schema.ArrayOf(element.t), sequenceOf(goType)
	encode := func(from places) (arrow.ArrayData, *fault) {
		offsets, bad := offsetsOf(from, here, s.length)
		if bad != nil {
			return nil, bad
		}
		from = from.mapped(s.first)
		elements := make([]unsafe.Pointer, offsets[from.count])
		for row, first := range from.list {
			s.spread(first, elements[offsets[row]:offsets[row+1]])
		}
		child, bad := element.encode(listed(elements))
		if bad != nil {
			return nil, bad.inParent(offsets)
		}
		return newData(t.Arrow(), from, []arrow.ArrayData{child}, arrow.GetBytes(offsets)), nil
	}
	return converter{t, encode, func(values arrow.Array, stored schema.Type, into places) *fault {
		if stored.Kind != schema.Array && stored.Kind != schema.Vector {
			return here.misfit(stored)
		}
		lists := values.(array.ListLike)
		low, high := elementRange(lists)
		elements := make([]unsafe.Pointer, high-low)
		into = present(values, into)
		for row := range into.count {
			if at := into.at(row); at != nil {
				start, end := lists.ValueOffsets(row)
				first, bad := s.prepare(at, int(end-start), here)
				if bad != nil {
					return bad
				}
				s.spread(first, elements[start-low:end-low])
			}
		}
		return element.decode(array.NewSlice(lists.ListValues(), low, high), elementType(stored), listed(elements))
	}}
}

// spread lists the addresses of the elements from first on.
func (s sequence) spread(first unsafe.Pointer, addresses []unsafe.Pointer) {
	for i := range addresses {
		addresses[i] = unsafe.Add(first, i*s.size)
	}
}

func elementRange(lists array.ListLike) (low, high int64) {
	if lists.Len() > 0 {
		low, _ = lists.ValueOffsets(0)
		_, high = lists.ValueOffsets(lists.Len() - 1)
	}
	return low, high
}

func elementType(stored schema.Type) schema.Type {
	if stored.Kind != schema.Vector {
		return stored.Elem.Type
	}
	return conform.ElementType(stored)
}

var vectorElements = map[reflect.Kind]schema.Element{reflect.Float32: schema.Float32, reflect.Float64: schema.Float64, reflect.Int8: schema.Int8}

func vector(goType reflect.Type, dimension int, here site) (converter, error) {
	var element schema.Element
	ok := isSequence(goType)
	if ok {
		element, ok = vectorElements[goType.Elem().Kind()]
	}
	if !ok || goType.Kind() == reflect.Array && goType.Len() != dimension {
		return converter{}, here.invalid("vector=%[1]d is for a slice, or an array of %[1]d, of float32, float64 or int8, not %s", dimension, goType)
	}
	t, s := schema.VectorOf(dimension, element), sequenceOf(goType)
	size := dimension * s.size
	encode := func(from places) (arrow.ArrayData, *fault) {
		firsts := from.mapped(s.first)
		for row, first := range firsts.list {
			if first != nil && s.length(from.at(row)) != dimension {
				return nil, here.refuse(row, fmt.Errorf("the vector has %d elements, not %d", s.length(from.at(row)), dimension))
			}
		}
		dataType := t.Arrow().(*arrow.FixedSizeListType)
		child := newData(dataType.Elem(), places{count: from.count * dimension}, nil, packed(firsts, size))
		return newData(dataType, firsts, []arrow.ArrayData{child}), nil
	}
	plain, err := compilePlain(goType.Elem(), here)
	general := list(goType, plain, here)
	return converter{t, encode, func(values arrow.Array, stored schema.Type, into places) *fault {
		if !stored.Equal(t) || into.count == 0 {
			return general.decode(values, stored, into)
		}
		vectors := values.(*array.FixedSizeList)
		child := vectors.ListValues().Data()
		content := child.Buffers()[1].Bytes()[child.Offset()*s.size+vectors.Offset()*size:]
		into = present(values, into)
		for row := range into.count {
			if at := into.at(row); at != nil {
				first, _ := s.prepare(at, dimension, here)
				copy(bytesAt(first, size), content[row*size:])
			}
		}
		return nil
	}}, err
}

func newSlice(element reflect.Type, count int) reflect.Value {
	return reflect.MakeSlice(reflect.SliceOf(element), count, count)
}
