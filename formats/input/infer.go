package input

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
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
			return nil, errs.New(errs.ErrInvalid, "column %q is declared as %s, but the input has no such column; it has %s",
				field.Name, field.Type, listNames(inferred.Names()))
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
		field.Type = conform.Inferred(inferred)
	}
	s.noteName(header, field.Name)
	return field, nil
}

func listNames(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// survey learns the columns of each file, once.
func (s *Source) survey(ctx context.Context) error {
	if s.surveyed {
		return ctx.Err()
	}
	for _, f := range s.files {
		if csv, ok := f.format.(*csvFormat); ok {
			csv.spellings = make([]spelling, len(csv.headers))
		}
	}
	if err := s.surveyFiles(ctx, s.files); err != nil {
		return err
	}
	var local []*file
	for _, f := range s.files {
		if csv, ok := f.format.(*csvFormat); ok && csv.settleSpellings() {
			local = append(local, f)
		}
		s.noteFolders(f)
	}
	// The types of local numbers and dates show only once they are respelled.
	err := s.surveyFiles(ctx, local)
	s.surveyed = err == nil
	return err
}

func (s *Source) surveyFiles(ctx context.Context, files []*file) error {
	for _, f := range files {
		f.columns, f.empty = members{}, true
	}
	for p, err := range s.pass(ctx, files, func(ctx context.Context, f *file) iter.Seq[task] { return f.format.survey(ctx) }) {
		if err != nil {
			return err
		}
		for _, column := range p.columns.shapes {
			if column.row > 0 {
				column.row += p.before
			}
		}
		p.file.empty = p.file.empty && p.rows == 0
		if p.file.columns.merge(p.columns); len(p.file.columns.names) > maxColumns {
			return piece{file: p.file, err: tooManyColumns()}.locate()
		}
	}
	return nil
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
			if schema.IsMeta(header) {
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
		s.noteText(name, &guess)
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

// noteText says why a CSV column is a string, where that may be a surprise.
func (s *Source) noteText(name string, column *shape) {
	switch {
	case column.resolve().Kind != schema.String:
	case column.doubt != nil:
		s.warn(fmt.Sprintf("column %q is read as text, because %v", name, column.doubt))
	case column.texts > 0 && column.texts*3 <= column.values:
		s.warn(fmt.Sprintf("column %q is read as text, because of %s such as %s among %d that are not",
			name, plural(column.texts, "text value"), text.Quote(column.oddity), column.values-column.texts))
	}
}
