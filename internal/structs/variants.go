package structs

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

var variantType = schema.Type{Kind: schema.Variant}

func variantValue(here site) converter {
	return converter{
		t: variantType,
		encode: func(from places) (arrow.ArrayData, *fault) {
			for row := range from.count {
				if at := from.at(row); at != nil {
					if err := (*variant.Value)(at).Validate(); err != nil {
						return nil, here.refuse(row, err)
					}
				}
			}
			return encodeVariants(from, here)
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			if stored.Kind != schema.Variant {
				return here.misfit(stored)
			}
			var memory arena
			parts := values.(*array.Struct)
			metadata, data := bytesOf(parts.Field(0)), bytesOf(parts.Field(1))
			return fill(values, into, here, func(row int) (variant.Value, bool) {
				return variant.Value{Metadata: memory.clone(metadata(row)), Data: memory.clone(data(row))}, true
			})
		},
	}
}

func encodeVariants(from places, here site) (arrow.ArrayData, *fault) {
	var parts []arrow.ArrayData
	// The parts are never null: under a null they are empty.
	filled := make([]variant.Value, from.count)
	from = from.mapped(func(row int, at unsafe.Pointer) unsafe.Pointer {
		if filled[row] = *(*variant.Value)(at); filled[row].IsZero() {
			return nil
		}
		return at
	})
	for _, offset := range []uintptr{unsafe.Offsetof(variant.Value{}.Metadata), unsafe.Offsetof(variant.Value{}.Data)} {
		part, bad := encodeBinary[[]byte](arrow.BinaryTypes.Binary, placesOf(filled).shifted(offset), here)
		if bad != nil {
			return nil, bad
		}
		parts = append(parts, part)
	}
	return newData(variantType.Arrow(), from, parts), nil
}

// marshalled keeps any Go value in a VARIANT.
func marshalled(t reflect.Type, here site) converter {
	return converter{
		t: variantType,
		encode: func(from places) (arrow.ArrayData, *fault) {
			values := make([]variant.Value, from.count)
			for row := range values {
				at := from.at(row)
				if at == nil || isNil(reflect.NewAt(t, at).Elem()) {
					continue
				}
				var err error
				if values[row], err = variant.Of(reflect.NewAt(t, at).Interface()); err != nil {
					return nil, here.refuse(row, err)
				}
			}
			return encodeVariants(placesOf(values), here)
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			decoded := make([]variant.Value, into.count)
			if bad := variantValue(here).decode(values, stored, placesOf(decoded)); bad != nil {
				return bad
			}
			for row, value := range decoded {
				if at := into.at(row); at != nil && !value.IsZero() {
					if err := value.Decode(reflect.NewAt(t, at).Interface()); err != nil {
						return here.misfit(fmt.Sprintf("a stored VARIANT (%v)", err))
					}
				}
			}
			return nil
		},
	}
}

func isNil(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice:
		return value.IsNil()
	default:
		return false
	}
}
