package structs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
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

// dictionary converts a map. Its values have no addresses, so they pass through a slice.
func dictionary(goType reflect.Type, value converter, here site) converter {
	t, key := schema.MapOf(value.t), str(here)
	encode := func(from places) (arrow.ArrayData, *fault) {
		from = without(from, func(header unsafe.Pointer) bool { return header == nil })
		offsets, bad := offsetsOf(from, here, func(at unsafe.Pointer) int { return reflect.NewAt(goType, at).Elem().Len() })
		if bad != nil {
			return nil, bad
		}
		keys, values := entriesOf(goType, from, int(offsets[from.count]))
		children := make([]arrow.ArrayData, 2)
		if children[0], bad = key.encode(keys); bad == nil {
			children[1], bad = value.encode(values)
		}
		if bad != nil {
			return nil, bad.inParent(offsets)
		}
		dataType := t.Arrow().(*arrow.MapType)
		entries := newData(dataType.Elem(), places{count: keys.count}, children)
		return newData(dataType, from, []arrow.ArrayData{entries}, arrow.GetBytes(offsets)), nil
	}
	return converter{t, encode, func(values arrow.Array, stored schema.Type, into places) *fault {
		if stored.Kind != schema.Map {
			return here.misfit(stored)
		}
		return decodeMaps(goType, key, value, values.(*array.Map), stored.Elem.Type, present(values, into))
	}}
}

func newSlice(element reflect.Type, count int) reflect.Value {
	return reflect.MakeSlice(reflect.SliceOf(element), count, count)
}

// entriesOf copies out the entries of maps, each in the order of its keys so that equal rows give equal bytes.
func entriesOf(goType reflect.Type, from places, count int) (keys, values places) {
	keySlice, valueSlice := newSlice(goType.Key(), count), newSlice(goType.Elem(), count)
	keys, values = placesIn(keySlice), placesIn(valueSlice)
	order := make([]int, 0, count)
	var entries reflect.MapIter
	for _, at := range from.list {
		if at == nil {
			continue
		}
		start := len(order)
		for entries.Reset(reflect.NewAt(goType, at).Elem()); entries.Next(); order = append(order, len(order)) {
			keySlice.Index(len(order)).SetIterKey(&entries)
			valueSlice.Index(len(order)).SetIterValue(&entries)
		}
		slices.SortFunc(order[start:], func(a, b int) int { return strings.Compare(*(*string)(keys.at(a)), *(*string)(keys.at(b))) })
	}
	sorted := func(p places) places {
		return p.mapped(func(i int, _ unsafe.Pointer) unsafe.Pointer { return p.at(order[i]) })
	}
	return sorted(keys), sorted(values)
}

func decodeMaps(goType reflect.Type, key, value converter, maps *array.Map, stored schema.Type, into places) *fault {
	low, high := elementRange(maps)
	keys, values := newSlice(goType.Key(), int(high-low)), newSlice(goType.Elem(), int(high-low))
	// Entries under a null may hold anything, and are not decoded.
	all, wanted := placesIn(values), make([]unsafe.Pointer, high-low)
	for row := range into.count {
		for i, end := maps.ValueOffsets(row); i < end && into.at(row) != nil; i++ {
			wanted[i-low] = all.at(int(i - low))
		}
	}
	if bad := key.decode(array.NewSlice(maps.Keys(), low, high), key.t, placesIn(keys)); bad != nil {
		return bad
	}
	if bad := value.decode(array.NewSlice(maps.Items(), low, high), stored, listed(wanted)); bad != nil {
		return bad
	}
	for row := range into.count {
		if at := into.at(row); at != nil {
			start, end := maps.ValueOffsets(row)
			entries := reflect.MakeMapWithSize(goType, int(end-start))
			for i := int(start - low); i < int(end-low); i++ {
				entries.SetMapIndex(keys.Index(i), values.Index(i))
			}
			reflect.NewAt(goType, at).Elem().Set(entries)
		}
	}
	return nil
}
