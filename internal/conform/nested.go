package conform

import (
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func (c column) toStruct(values arrow.Array) (arrow.Array, *errs.InputError) {
	source, ok := values.(*array.Struct)
	if !ok {
		return c.mismatch(values)
	}
	given := make([]arrow.Array, len(c.Type.Fields))
	for i, field := range source.DataType().(*arrow.StructType).Fields() {
		switch member := indexOf(c.Type.Fields, field.Name); {
		case member < 0 && !c.stored:
			return nil, text.MemberRefusal(c.path, field.Name)
		case member >= 0 && given[member] != nil:
			return nil, c.part(c.Type.Fields[member], nil).repeated()
		case member >= 0:
			given[member] = source.Field(i)
		}
	}
	hidden := func(row int) bool { return !c.counts(values, row) }
	for i, field := range c.Type.Fields {
		if given[i] == nil {
			given[i] = array.NewNull(values.Len())
		}
		var err *errs.InputError
		if given[i], err = c.part(field, hidden).convert(given[i]); err != nil {
			return nil, err
		}
	}
	return assemble(c.Type.Arrow(), values, nil, given...), nil
}

// lists is any kind of list array, seen as offsets from 0 into its elements.
type lists struct {
	values  array.ListLike
	offsets []int32
	// The elements are a run from first on, unless picks lists them.
	first int64
	picks []int
}

func (c column) listsOf(values array.ListLike) (lists, *errs.InputError) {
	l := lists{values: values, offsets: make([]int32, values.Len()+1)}
	l.first, _ = values.ValueOffsets(0)
	id := values.DataType().ID()
	scattered, total := id == arrow.LIST_VIEW || id == arrow.LARGE_LIST_VIEW, int64(0)
	for row := range values.Len() {
		start, end := values.ValueOffsets(row)
		if scattered && values.IsNull(row) {
			end = start
		}
		if total += end - start; total > math.MaxInt32 {
			return l, c.tooLarge()
		}
		l.offsets[row+1] = int32(total)
		for ; scattered && start < end; start++ {
			l.picks = append(l.picks, int(start))
		}
	}
	return l, nil
}

func (l lists) rowOf(element int) int {
	return sort.Search(l.values.Len(), func(row int) bool { return int(l.offsets[row+1]) > element })
}

// convertElements converts those of all, the lists' values or a member of them, that the lists hold.
func (c column) convertElements(l lists, all arrow.Array, field schema.Field) (converted arrow.Array, err *errs.InputError) {
	field.Name = ""
	elements := c.part(field, nil)
	if c.hidden != nil || l.values.NullN() > 0 {
		// Elements are asked about in order, so the last answer usually holds.
		row, hidden := 0, !c.counts(l.values, 0)
		elements.hidden = func(element int) bool {
			if element < int(l.offsets[row]) || element >= int(l.offsets[row+1]) {
				row = l.rowOf(element)
				hidden = !c.counts(l.values, row)
			}
			return hidden
		}
	}
	switch total := int64(l.offsets[l.values.Len()]); {
	case total == 0:
		converted, err = elements.convert(array.NewSlice(all, 0, 0))
	case l.picks != nil:
		converted, err = elements.pick(all, l.picks)
	default:
		converted, err = elements.convert(array.NewSlice(all, l.first, l.first+total))
	}
	if err != nil && err.Row > 0 {
		err = at(l.rowOf(int(err.Row-1)), err)
	}
	return converted, err
}

func (c column) toArray(values arrow.Array) (arrow.Array, *errs.InputError) {
	source, ok := values.(array.ListLike)
	if !ok {
		return c.mismatch(values)
	}
	l, err := c.listsOf(source)
	if err != nil {
		return nil, err
	}
	elements, err := c.convertElements(l, source.ListValues(), *c.Type.Elem)
	if err != nil {
		return nil, err
	}
	return assemble(c.Type.Arrow(), values, [][]byte{arrow.GetBytes(l.offsets)}, elements), nil
}

func (c column) toMap(values arrow.Array) (arrow.Array, *errs.InputError) {
	source, ok := values.(*array.Map)
	if !ok {
		return c.mismatch(values)
	}
	l, err := c.listsOf(source)
	if err != nil {
		return nil, err
	}
	entries := source.ListValues().(*array.Struct)
	keys, err := c.convertElements(l, entries.Field(0), schema.Field{Type: schema.Type{Kind: schema.String}})
	if err == nil && !c.stored {
		err = c.checkKeys(l, keys.(*array.String))
	}
	if err != nil {
		return nil, err
	}
	items, err := c.convertElements(l, entries.Field(1), *c.Type.Elem)
	if err != nil {
		return nil, err
	}
	t := c.Type.Arrow().(*arrow.MapType)
	pairs := array.NewData(t.Elem(), keys.Len(), []*memory.Buffer{nil}, []arrow.ArrayData{keys.Data(), items.Data()}, 0, 0)
	return assemble(t, values, [][]byte{arrow.GetBytes(l.offsets)}, array.MakeFromData(pairs)), nil
}

// checkKeys refuses a repeated key, of which Hudi would keep one value.
func (c column) checkKeys(l lists, keys *array.String) *errs.InputError {
	seen := map[string]struct{}{}
	for row := range l.values.Len() {
		start, end := int(l.offsets[row]), int(l.offsets[row+1])
		if end-start < 2 || !c.counts(l.values, row) {
			continue
		}
		clear(seen)
		for i := start; i < end; i++ {
			if seen[keys.Value(i)] = struct{}{}; len(seen) <= i-start {
				return at(row, text.RepeatRefusal(c.path, keys.Value(i)))
			}
		}
	}
	return nil
}
