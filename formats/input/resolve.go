package input

import (
	"slices"
	"strings"

	"github.com/parkalake/parka/schema"
)

const (
	// An object becomes a VARIANT beyond these.
	maxMembers     = 1000
	maxStructDepth = 32
	// So does one with over sparseMembers keys of which a row has under a tenth:
	// such keys are data, and there is no end to them.
	sparseMembers = 32
)

func plain(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

// resolve returns the narrowest type that holds all that was seen. If any part
// varies the whole is a VARIANT, which keeps each value as it was.
func (s *shape) resolve() schema.Type {
	switch seen := s.seen &^ qualifiers; {
	case seen == seenObject:
		return s.resolveObject()
	case seen == seenArray:
		if element := s.element.resolve(); element.Kind != schema.Variant {
			return schema.ArrayOf(element)
		}
		return plain(schema.Variant)
	case seen == seenBoolean, seen == seenText && s.answers.paired():
		return plain(schema.Boolean)
	case seen == seenDate:
		return plain(schema.Date)
	case seen&^seenDate == seenLocalTime:
		return plain(schema.LocalTimestamp)
	case seen == seenZonedTime:
		return plain(schema.Timestamp)
	case s.numeric():
		return s.resolveNumber()
	case s.seen&(seenLiteral|seenObject|seenArray|seenIrregular) != 0:
		return plain(schema.Variant)
	default:
		return plain(schema.String)
	}
}

func (s *shape) numeric() bool {
	return s.seen&^(numbers|qualifiers) == 0 && s.seen&(seenInteger|seenFraction|seenLiteral) != 0
}

func (s *shape) resolveNumber() schema.Type {
	whole := s.seen&(seenFraction|seenNonFinite) == 0
	switch {
	case whole && s.seen&(seenSpaced|seenSmall) == seenSpaced:
		return plain(schema.String)
	case whole && s.seen&beyondLong == 0:
		return plain(schema.Long)
	case !whole && s.seen&beyondDouble == 0:
		return plain(schema.Double)
	// In CSV an over-long integer is more likely a code than a quantity.
	case s.seen&(seenLiteral|seenFraction) != 0 && s.seen&seenNonFinite == 0 && s.before+s.after <= schema.MaxPrecision:
		return schema.DecimalOf(schema.MaxPrecision, s.after)
	default:
		return plain(schema.String)
	}
}

func (s *shape) resolveObject() schema.Type {
	count := len(s.members.names)
	if count == 0 || count > sparseMembers && s.entries*10 < s.objects*count {
		return plain(schema.Variant)
	}
	fields, folded := make([]schema.Field, count), make(map[string]bool, count)
	for i, name := range s.members.names {
		fields[i] = schema.Field{Name: name, Type: s.members.shapes[i].resolve(), Nullable: true}
		if fields[i].Type.Kind == schema.Variant || folded[strings.ToLower(name)] {
			return plain(schema.Variant)
		}
		folded[strings.ToLower(name)] = true
	}
	return schema.StructOf(fields...)
}

// needsText reports whether some part has numbers that only a string holds.
func (s *shape) needsText() bool {
	return s.numeric() && s.resolveNumber().Kind == schema.String ||
		s.element != nil && s.element.needsText() || slices.ContainsFunc(s.members.shapes, (*shape).needsText)
}

// widen returns a type for the values of two files' columns, if there is one.
func widen(a, b schema.Type) (schema.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch is := func(first, second schema.Kind) bool { return a.Kind == first && b.Kind == second }; {
	case a.Equal(b):
		return a, true
	case b.Kind == schema.Variant, is(schema.Int, schema.Long), is(schema.Array, schema.Vector), is(schema.Date, schema.LocalTimestamp):
		return b, true
	case a.Kind >= schema.Int && b.Kind <= schema.Double:
		return plain(schema.Double), true
	case b.Kind == schema.Decimal:
		return widenDecimal(a, b)
	case is(schema.Time, schema.Time), a.Kind >= schema.Timestamp && b.Kind <= schema.LocalTimestamp:
		return plain(a.Kind), true
	case is(schema.Array, schema.Array), is(schema.Map, schema.Map):
		element, ok := widen(a.Elem.Type, b.Elem.Type)
		return schema.Type{Kind: a.Kind, Elem: &schema.Field{Type: element, Nullable: true}}, ok
	case is(schema.Struct, schema.Struct):
		return widenStruct(a, b)
	default:
		return a, false
	}
}

func widenDecimal(a, b schema.Type) (schema.Type, bool) {
	switch a.Kind {
	case schema.Int:
		a = schema.DecimalOf(10, 0)
	case schema.Long:
		a = schema.DecimalOf(19, 0)
	}
	scale := max(a.Scale, b.Scale)
	precision := min(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, schema.MaxPrecision)
	return schema.DecimalOf(precision, scale), a.Kind == schema.Decimal
}

func widenStruct(a, b schema.Type) (schema.Type, bool) {
	var both schema.Schema
	for _, field := range slices.Concat(a.Fields, b.Fields) {
		field.Nullable = true
		var ok bool
		if i := both.Index(field.Name); i < 0 {
			both.Fields = append(both.Fields, field)
		} else if both.Fields[i].Type, ok = widen(both.Fields[i].Type, field.Type); !ok {
			return a, false
		}
	}
	return schema.StructOf(both.Fields...), true
}
