package structs

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

// through returns a converter that finds the places of inner's values from its own.
func through(inner converter, source func(places) places, target func(arrow.Array, places) places) converter {
	return converter{
		t:      inner.t,
		encode: func(from places) (arrow.ArrayData, *fault) { return inner.encode(source(from)) },
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			return inner.decode(values, stored, target(values, into))
		},
	}
}

func atOffset(inner converter, offset uintptr) converter {
	return through(inner,
		func(from places) places { return from.shifted(offset) },
		func(_ arrow.Array, into places) places { return into.shifted(offset) })
}

// behindPointer keeps a pointer that is set already, since the fields of an embedded struct share one.
func behindPointer(inner converter, pointee reflect.Type) converter {
	return through(inner,
		func(from places) places {
			return from.mapped(func(_ int, at unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(at) })
		},
		func(values arrow.Array, into places) places {
			return into.mapped(func(row int, at unsafe.Pointer) unsafe.Pointer {
				if values.IsNull(row) {
					return nil
				}
				pointer := (*unsafe.Pointer)(at)
				if *pointer == nil {
					*pointer = reflect.New(pointee).UnsafePointer()
				}
				return *pointer
			})
		})
}

// besideFlag converts a value that is null unless the bool at the given offset from it is true.
func besideFlag(inner converter, flag uintptr) converter {
	return through(inner,
		func(from places) places {
			return from.mapped(func(_ int, at unsafe.Pointer) unsafe.Pointer {
				if *(*bool)(unsafe.Add(at, flag)) {
					return at
				}
				return nil
			})
		},
		func(values arrow.Array, into places) places {
			for row := range into.count {
				if at := into.at(row); at != nil {
					*(*bool)(unsafe.Add(at, flag)) = values.IsValid(row)
				}
			}
			return into
		})
}

func record(members []member, here site) converter {
	t := schema.StructOf(fieldsOf(members)...)
	return converter{
		t: t,
		encode: func(from places) (arrow.ArrayData, *fault) {
			children := make([]arrow.ArrayData, len(members))
			for i, m := range members {
				var bad *fault
				if children[i], bad = m.encode(from); bad != nil {
					return nil, bad
				}
			}
			return newData(t.Arrow(), from, children), nil
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			if stored.Kind != schema.Struct {
				return here.misfit(stored)
			}
			return decodeMembers(members, stored.Fields, values.(*array.Struct).Field, present(values, into))
		},
	}
}

func decodeMembers(members []member, stored []schema.Field, column func(int) arrow.Array, into places) *fault {
	for _, m := range members {
		if i := slices.IndexFunc(stored, func(f schema.Field) bool { return f.Name == m.name }); i >= 0 {
			if bad := m.decode(column(i), stored[i].Type, into); bad != nil {
				return bad
			}
		}
	}
	return nil
}
