package input

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// Widen returns a table's schema as far as it must grow for Read to give every
// row: with the input's other columns and struct members, and with wider numbers
// where a file's type or a text's value calls for them. A new column that has no
// type, being all null, is left out, and Read then passes over it. Options.Logger
// is warned of a new column whose name is near that of one which the input lacks.
func (s *Source) Widen(ctx context.Context, table *schema.Schema) (*schema.Schema, error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	wide := &schema.Schema{Name: table.Name, Fields: slices.Clone(table.Fields)}
	known, declarations := newMatcher(table.Fields), newMatcher(s.options.Declared)
	if err := s.surveyNested(ctx, table.Fields, known); err != nil {
		return nil, err
	}
	s.noteMistyped(table, known)
	headers, sightings := s.gather()
	names := columnNames(headers)
	s.typeless = map[string]bool{}
	for i, header := range headers {
		at := known.find(header)
		switch {
		case at >= 0 && declarations.find(header) >= 0 && wide.Fields[at].Type.Scalar():
		case at >= 0 && wide.Fields[at].Type.Kind == schema.String:
			s.noteStaysText(wide.Fields[at].Name, sightings[i])
		case at >= 0:
			wide.Fields[at].Type = widenFor(wide.Fields[at].Type, sightings[i])
		case declarations.find(header) < 0 && !slices.ContainsFunc(sightings[i], sighting.hasType):
			s.typeless[fold(header)] = true
			s.warn(fmt.Sprintf("column %q is not added, because it has only nulls and so no type", header))
		default:
			field, err := s.inferField(header, names[i], sightings[i])
			if err != nil {
				return nil, err
			}
			wide.Fields = append(wide.Fields, field)
		}
	}
	return wide, nil
}

// surveyNested looks again at the CSV files that have cells for a struct, an array or a map, which are JSON.
func (s *Source) surveyNested(ctx context.Context, fields []schema.Field, known matcher) error {
	var files []*file
	for _, f := range s.files {
		csv, ok := f.format.(*csvFormat)
		if !ok {
			continue
		}
		csv.nested = nil
		for i, header := range csv.headers {
			if at := known.find(header); at >= 0 && (fields[at].Type.Kind == schema.Struct || fields[at].Type.Elem != nil) {
				csv.nested = append(csv.nested, i)
			}
		}
		if csv.nested != nil {
			files = append(files, f)
		}
	}
	return s.surveyFiles(ctx, files)
}

// observeInside leaves a cell that is not JSON for Read to refuse.
func (s *shape) observeInside(cell string) {
	var scanner text.Scanner
	scanner.Reset(cell)
	if scanner.Skip(); scanner.Fault() != "" {
		return
	}
	if s.inside == nil {
		s.inside = new(shape)
	}
	scanner.Reset(cell)
	s.inside.observeJSON(&scanner, s.inside, 0)
}

func (s sighting) hasType() bool {
	if s.typed != nil {
		return !s.typed.onlyNulls
	}
	return s.seen != 0
}

func widenFor(t schema.Type, sightings []sighting) schema.Type {
	for _, seen := range sightings {
		switch {
		case seen.inside != nil:
			t = seen.inside.widen(t)
		case seen.typed == nil:
			t = seen.widen(t)
		case seen.typed.err == nil && !seen.typed.onlyNulls:
			t = conform.Merge("", t, conform.Inferred(seen.typed.Type), func(_ string, have, given schema.Type) schema.Type {
				return conform.Promoted(have, given)
			})
		}
	}
	return t
}

// widen returns t, grown to hold the values of a text that it could not.
func (s *shape) widen(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.Struct:
		return s.widenStruct(t)
	case schema.Array, schema.Map:
		t.Elem = new(*t.Elem)
		for _, part := range append(slices.Clone(s.members.shapes), s.element) {
			if part != nil {
				t.Elem.Type = part.widen(t.Elem.Type)
			}
		}
		return t
	default:
		return conform.Promoted(t, s.numbersNeed(t.Kind))
	}
}

func (s *shape) widenStruct(t schema.Type) schema.Type {
	members := schema.Schema{Fields: slices.Clone(t.Fields)}
	for i, name := range s.members.names {
		if at := members.Index(name); at >= 0 {
			members.Fields[at].Type = s.members.shapes[i].widen(members.Fields[at].Type)
		} else {
			members.Fields = append(members.Fields, schema.Field{Name: name, Type: s.members.shapes[i].resolve(), Nullable: true})
		}
	}
	t.Fields = members.Fields
	return t
}

// floatDigits is how many a float always has room for before its point.
const floatDigits = 38

// numbersNeed returns the least type for the numbers seen, of those to which a
// column of this kind can be promoted.
func (s *shape) numbersNeed(kind schema.Kind) schema.Type {
	switch {
	case kind == schema.Decimal:
		return schema.DecimalOf(max(1, s.needed.before+s.needed.after), s.needed.after)
	case kind == schema.Float && s.needed.before > floatDigits, kind != schema.Float && s.needed.after > 0:
		return plain(schema.Double)
	case s.seen&beyondInt != 0:
		return plain(schema.Long)
	default:
		return plain(kind)
	}
}

// digits counts those of a number on each side of its point.
type digits struct{ before, after int }

// observeNeeds judges a number that is written with more digits than any before it needs.
func (s *shape) observeNeeds(n text.Number, value string) {
	before, after := n.Digits()
	s.needed = digits{max(s.needed.before, before), max(s.needed.after, after)}
	if before >= intDigits && s.seen&beyondInt == 0 {
		if whole, err := text.ParseInt(value); err != nil || whole < math.MinInt32 || whole > math.MaxInt32 {
			s.seen |= beyondInt
		}
	}
}

// intDigits is the fewest that a number beyond an int has.
const intDigits = 10
