// Package structs converts between slices of Go structs and Arrow batches.
//
// A field's tag is `parka:"name,option,..."`. Without a name the column takes
// the field's in snake_case, and "-" leaves the field out. The options are:
//
//	key, ordering, partition  the column's role; ignored inside a nested struct
//	vector=384                a VECTOR, from a slice or array of float32, float64 or int8
//	decimal=12:2              a decimal of that precision and scale, from a string; "" is null
//	date, local               a date or a local timestamp, from the clock reading of a time.Time
//	millis                    a timestamp in milliseconds, not microseconds
//	variant                   a VARIANT, from anything that encoding/json can marshal
//
// Every column, member and element is nullable, as Spark would make it. Nil is
// null, and null leaves the zero value.
//
// Reflection runs once per type and yields closures, each of which converts one
// whole column through the addresses of its values.
package structs

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Codec converts rows of type T. It is shared and safe for concurrent use; do not change it.
type Codec[T any] struct {
	Schema *schema.Schema
	// Key, Ordering and Partition name the columns with those tags, in order.
	Key, Ordering, Partition []string

	members []member
}

var codecs sync.Map // from reflect.Type to *Codec of it

// For returns the codec of a struct type, or an ErrInvalid that names the field at fault.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	if cached, ok := codecs.Load(t); ok {
		return cached.(*Codec[T]), nil
	}
	if t.Kind() != reflect.Struct {
		return nil, errs.New(errs.ErrInvalid, "a row must be a struct, and %s is not", t)
	}
	members, err := membersOf(t, site{enclosing: []reflect.Type{t}})
	c := &Codec[T]{Schema: &schema.Schema{Fields: fieldsOf(members)}, members: members}
	if err == nil {
		err = c.Schema.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	for _, m := range members {
		if m.tag.key {
			c.Key = append(c.Key, m.name)
		}
		if m.tag.ordering {
			c.Ordering = append(c.Ordering, m.name)
		}
		if m.tag.partition {
			c.Partition = append(c.Partition, m.name)
		}
	}
	cached, _ := codecs.LoadOrStore(t, c)
	return cached.(*Codec[T]), nil
}

// Encode copies rows into a batch in the Arrow form of c.Schema. A value that
// its column cannot hold is an *errs.InputError.
func (c *Codec[T]) Encode(rows []T) (arrow.RecordBatch, error) { return encodeRows(rows, c.members) }

// EncodeColumns is Encode for the named columns alone, in the order given. It
// passes over repeats, and does not look at other fields.
func (c *Codec[T]) EncodeColumns(rows []T, names []string) (arrow.RecordBatch, error) {
	var members []member
	for i, name := range names {
		index := c.Schema.Index(name)
		if index < 0 {
			return nil, errs.New(errs.ErrInvalid, "%s has no field for column %q", reflect.TypeFor[T](), name)
		}
		if !slices.Contains(names[:i], name) {
			members = append(members, c.members[index])
		}
	}
	return encodeRows(rows, members)
}

func encodeRows[T any](rows []T, members []member) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(members))
	for i, m := range members {
		data, bad := m.encode(placesOf(rows))
		if bad != nil {
			return nil, &errs.InputError{Row: int64(bad.row) + 1, Column: bad.column, Cause: bad.cause, Remedy: bad.remedy}
		}
		arrays[i] = array.MakeFromData(data)
	}
	s := schema.Schema{Fields: fieldsOf(members)}
	return array.NewRecordBatch(s.Arrow(), arrays, int64(len(rows))), nil
}

// Decode copies a batch into rows, finding columns by name. A column may have
// any type whose values the field can hold; a value that it cannot is an
// ErrInvalid. Fields without a column stay zero.
func (c *Codec[T]) Decode(batch arrow.RecordBatch) ([]T, error) {
	stored, err := schema.FromArrow(batch.Schema())
	if err != nil {
		return nil, err
	}
	rows := make([]T, batch.NumRows())
	if bad := decodeMembers(c.members, stored.Fields, batch.Column, placesOf(rows)); bad != nil {
		return nil, errs.New(errs.ErrInvalid, "column %q: %s; %s", bad.column, bad.cause, bad.remedy)
	}
	return rows, nil
}

// places holds the address of each value of a column. A nil address is a null
// to encode, or a row not to decode.
type places struct {
	count int
	// Values lie stride bytes apart from base on, unless list has their addresses.
	base   unsafe.Pointer
	stride uintptr
	list   []unsafe.Pointer
	offset uintptr // added to each address
}

func placesOf[T any](values []T) places {
	return places{count: len(values), base: unsafe.Pointer(unsafe.SliceData(values)), stride: reflect.TypeFor[T]().Size()}
}

func placesIn(slice reflect.Value) places {
	return places{count: slice.Len(), base: slice.UnsafePointer(), stride: slice.Type().Elem().Size()}
}

func listed(addresses []unsafe.Pointer) places { return places{count: len(addresses), list: addresses} }

func (p *places) at(row int) unsafe.Pointer {
	if p.list == nil {
		return unsafe.Add(p.base, uintptr(row)*p.stride+p.offset)
	}
	if p.list[row] == nil {
		return nil
	}
	return unsafe.Add(p.list[row], p.offset)
}

func (p places) shifted(offset uintptr) places {
	p.offset += offset
	return p
}

// mapped returns the addresses that step gives for those that are not nil.
func (p places) mapped(step func(row int, at unsafe.Pointer) unsafe.Pointer) places {
	list := make([]unsafe.Pointer, p.count)
	for row := range list {
		if at := p.at(row); at != nil {
			list[row] = step(row, at)
		}
	}
	return listed(list)
}

// fault is a value that does not fit.
type fault struct {
	row                   int // from 0, among the places at hand
	column, cause, remedy string
}

// converter converts the values of one Go type.
type converter struct {
	t      schema.Type
	encode func(from places) (arrow.ArrayData, *fault)
	// decode fills zeroed places from values of the stored type.
	decode func(values arrow.Array, stored schema.Type, into places) *fault
}
