package input

import (
	"context"
	"fmt"
	"slices"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

// Infer returns a schema that holds every row of every file without loss. Its
// columns are nullable. It is nil if the input names no column.
func (s *Source) Infer(ctx context.Context) (*schema.Schema, error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	headers, sightings := s.gather()
	if len(headers) == 0 {
		return nil, nil
	}
	inferred, declarations := new(schema.Schema), newMatcher(s.options.Declared)
	absent := slices.Clone(s.options.Declared)
	for i, name := range columnNames(headers) {
		field, err := s.inferField(headers[i], name, sightings[i])
		if err != nil {
			return nil, err
		}
		if d := declarations.find(headers[i]); d >= 0 {
			absent[d].Name = ""
		}
		inferred.Fields = append(inferred.Fields, field)
	}
	for _, field := range absent {
		if field.Name != "" {
			return nil, errs.New(errs.ErrInvalid, "column %q is declared as %s, but the input has no such column; %s",
				field.Name, field.Type, suggest.Name(field.Name, "columns", inferred.Names()))
		}
	}
	return inferred, nil
}

// inferField returns the column for a header, under name unless it is declared under another.
func (s *Source) inferField(header, name string, sightings []sighting) (schema.Field, error) {
	field := schema.Field{Name: name, Nullable: true}
	if d := newMatcher(s.options.Declared).find(header); d >= 0 {
		declared := s.options.Declared[d]
		if field.Type = s.declaredType(declared, sightings); schema.ValidName(declared.Name) && fold(name) == fold(declared.Name) {
			field.Name = declared.Name
		}
	} else {
		inferred, err := s.inferType(name, sightings)
		if err != nil {
			return field, err
		}
		field.Type = s.plainer(name, conform.Inferred(inferred))
	}
	s.noteName(header, field.Name)
	return field, nil
}

// sighting is a column as one file has it.
type sighting struct {
	*shape
	file *file
}

// gather lists the input's columns in order of appearance.
func (s *Source) gather() (headers []string, sightings [][]sighting) {
	index := map[string]int{}
	for _, f := range s.files {
		for i, header := range f.columns.names {
			if schema.IsMeta(header) || s.dropped[fold(header)] {
				continue
			}
			at, known := index[fold(header)]
			if !known {
				at, index[fold(header)] = len(headers), len(headers)
				headers, sightings = append(headers, header), append(sightings, nil)
			}
			sightings[at] = append(sightings[at], sighting{f.columns.shapes[i], f})
		}
	}
	return headers, sightings
}

func (s *Source) declaredType(declared schema.Field, sightings []sighting) schema.Type {
	t := declared.Type
	if t.Kind != schema.Vector || !slices.Contains(s.options.ElementFromInput, declared.Name) {
		return t
	}
	found := false
	for _, seen := range sightings {
		if seen.typed != nil && seen.typed.hasElement && (!found || seen.typed.element.Width() > t.Element.Width()) {
			t.Element, found = seen.typed.element, true
		}
	}
	return t
}

// inferType unifies a column's files. Text gives way to a typed file, since it can be parsed.
func (s *Source) inferType(name string, sightings []sighting) (schema.Type, error) {
	var (
		guess shape
		typed schema.Type
		first *file
	)
	for _, seen := range sightings {
		switch {
		case seen.typed == nil:
			guess.merge(seen.shape)
		case seen.typed.err != nil:
			return typed, seen.file.damaged(seen.typed.err, "")
		case seen.typed.onlyNulls:
		case first == nil:
			typed, first = seen.typed.Type, seen.file
		default:
			wider, ok := widen(typed, seen.typed.Type)
			if !ok {
				return typed, &errs.InputError{
					File: seen.file.name, Column: name,
					Cause:  fmt.Sprintf("it is %s here, but %s in %s", seen.typed.Type, typed, first.name),
					Remedy: "cast it to one type, or declare it a VARIANT",
				}
			}
			typed = wider
		}
	}
	if first == nil {
		s.noteGuess(name, &guess)
		return guess.resolve(), nil
	}
	if wider, ok := widen(typed, guess.resolve()); ok && guess.seen != 0 {
		typed = wider
	}
	// As in JSON, what no struct can hold is a VARIANT.
	if !typed.Scalar() && !storable(typed) {
		s.warn(fmt.Sprintf("column %q is stored as VARIANT, because Hudi has no type %s", name, typed))
		return plain(schema.Variant), nil
	}
	return typed, nil
}

func storable(t schema.Type) bool {
	alone := schema.Schema{Fields: []schema.Field{{Name: "column", Type: t}}}
	return alone.Validate() == nil
}
