package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

// site is where a Go type stands within a row.
type site struct {
	column, field string // paths, for messages
	goType        reflect.Type
	enclosing     []reflect.Type
}

func (s site) invalid(format string, args ...any) error {
	return errs.New(errs.ErrInvalid, "field %s: %s", s.field, fmt.Sprintf(format, args...))
}

// enter refuses a type that contains itself.
func (s site) enter(t reflect.Type) (site, error) {
	if slices.Contains(s.enclosing, t) {
		return s, s.invalid("%s contains itself, which no column can; tag it variant", t)
	}
	s.goType, s.enclosing = t, append(slices.Clip(s.enclosing), t)
	return s, nil
}

// refuse reports a Go value that its column cannot hold.
func (s site) refuse(row int, cause error) *fault {
	return &fault{row, s.column, cause.Error(), "correct field " + s.field}
}

// misfit reports a stored value or type that the field cannot hold.
func (s site) misfit(what any) *fault {
	cause := fmt.Sprintf("field %s (%s) cannot hold %v", s.field, s.goType, what)
	return &fault{column: s.column, cause: cause, remedy: "give the field a type that can"}
}

// member converts one field, given the places of the struct around it.
type member struct {
	converter
	name  string
	tag   tag
	depth int // of embedding
}

func fieldsOf(members []member) []schema.Field {
	fields := make([]schema.Field, len(members))
	for i, m := range members {
		fields[i] = schema.Field{Name: m.name, Type: m.t, Nullable: true}
	}
	return fields
}

// membersOf flattens embedded structs. As in Go, an outer field hides an embedded one.
func membersOf(t reflect.Type, parent site) ([]member, error) {
	var all []member
	for field := range t.Fields() {
		members, err := fieldMembers(field, parent)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			m.converter = atOffset(m.converter, field.Offset)
			all = append(all, m)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(m member) bool {
		return slices.ContainsFunc(all, func(outer member) bool { return outer.name == m.name && outer.depth < m.depth })
	}), nil
}

func fieldMembers(field reflect.StructField, parent site) ([]member, error) {
	source, here := field.Tag.Get("parka"), parent
	here.field = text.JoinPath(parent.field, field.Name)
	if source == "-" {
		return nil, nil
	}
	if field.Anonymous && source == "" && isRecord(pointee(field.Type)) {
		return embeddedMembers(field.Type, here)
	}
	if !field.IsExported() {
		if source != "" {
			return nil, here.invalid("it has a tag but is not exported")
		}
		return nil, nil
	}
	parsed, err := parseTag(source)
	if err != nil {
		return nil, here.invalid("%v", err)
	}
	name := cmp.Or(parsed.name, snakeCase(field.Name))
	here.column = text.JoinPath(parent.column, name)
	c, err := compile(field.Type, parsed.form, here)
	return []member{{converter: c, name: name, tag: parsed}}, err
}

func embeddedMembers(t reflect.Type, here site) ([]member, error) {
	here, err := here.enter(pointee(t))
	if err != nil {
		return nil, err
	}
	members, err := membersOf(pointee(t), here)
	for i := range members {
		members[i].depth++
		if t.Kind() == reflect.Pointer {
			members[i].converter = behindPointer(members[i].converter, t.Elem())
		}
	}
	return members, err
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func definedAs[T any](t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[T]())
}

// isSQLNull reports whether t is sql.NullString or its like: a value, and then Valid.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null") && t.Kind() == reflect.Struct && t.NumField() == 2
}

// isRecord reports whether t is a struct whose fields become columns.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !definedAs[time.Time](t) && !definedAs[variant.Value](t) && !isSQLNull(t)
}

func isSequence(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Array }

// compile passes a form on through pointers and containers to the values inside them.
func compile(t reflect.Type, f form, here site) (converter, error) {
	if f.variant && !definedAs[variant.Value](pointee(t)) && !isSQLNull(t) {
		here.goType = t
		return marshalled(t, here), nil
	}
	here, err := here.enter(t)
	if err != nil {
		return converter{}, err
	}
	switch {
	case t.Kind() == reflect.Pointer:
		inner, err := compile(t.Elem(), f, here)
		return behindPointer(inner, t.Elem()), err
	case isSQLNull(t):
		inner, err := compile(t.Field(0).Type, f, here)
		return besideFlag(inner, t.Field(1).Offset), err
	case f.dimension > 0:
		return vector(t, f.dimension, here)
	case isSequence(t) && t.Elem().Kind() != reflect.Uint8:
		inner, err := compile(t.Elem(), f, here)
		return list(t, inner, here), err
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		inner, err := compile(t.Elem(), f, here)
		return dictionary(t, inner, here), err
	case definedAs[time.Time](t) && f.precision == 0:
		return moment(f, here), nil
	case f.timed():
		return converter{}, here.invalid("date, local and millis are for a time.Time, not %s", t)
	case f.precision > 0 && t.Kind() != reflect.String:
		return converter{}, here.invalid("decimal is for a string, which is exact, not %s", t)
	case f.precision > 0:
		return decimal(schema.DecimalOf(f.precision, f.scale), here), nil
	default:
		return compilePlain(t, here)
	}
}

var scalars = map[reflect.Kind]func(site) converter{
	reflect.Bool: boolean, reflect.String: str, reflect.Float32: float[float32], reflect.Float64: float[float64],
	reflect.Int8: integer[int8, int32], reflect.Int16: integer[int16, int32], reflect.Int32: integer[int32, int32],
	reflect.Uint8: integer[uint8, int32], reflect.Uint16: integer[uint16, int32],
	reflect.Int: integer[int, int64], reflect.Int64: integer[int64, int64],
	reflect.Uint: integer[uint, int64], reflect.Uint32: integer[uint32, int64], reflect.Uint64: integer[uint64, int64],
	reflect.Slice: byteSlice, reflect.Array: byteArray,
}

func compilePlain(t reflect.Type, here site) (converter, error) {
	if scalar, ok := scalars[t.Kind()]; ok {
		return scalar(here), nil
	}
	if definedAs[variant.Value](t) {
		return variantValue(here), nil
	}
	if t.Kind() == reflect.Struct {
		if members, err := membersOf(t, here); err != nil || len(members) > 0 {
			return record(members, here), err
		}
	}
	return converter{}, here.invalid(`no column type holds %s; tag it variant to store its JSON, or "-" to leave it out`, t)
}
