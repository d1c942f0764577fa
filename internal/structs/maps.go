package structs

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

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
