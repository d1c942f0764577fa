package expr

import (
	"unicode/utf8"

	"github.com/parkalake/parka/schema"
)

// pivot is a literal's place among the values of one class, as [literal.place] gives it.
type pivot struct {
	at   cell
	side orders
}

// pivots places a literal in each class that a path may hold.
type pivots [compoundClass]pivot

// placeLiteral refuses a literal that the path's type can never be compared with.
func placeLiteral(subject *path, value operand) (placed pivots, err error) {
	t := subject.field.Type
	in := classOf(t)
	switch {
	case subject.isVariant():
		return placeInVariant(value.literal), nil
	case !in.ordered():
		return placed, faultAt(value.at, "%s cannot be compared as a whole; compare a part of it, or use IS NULL", subject)
	case value.isNull():
		return placed, nil
	}
	typed, err := value.literal.as(t)
	if err != nil {
		return placed, faultAt(value.at, "for %s: %v", subject, err)
	}
	if placed[in].at, placed[in].side = typed.place(in); placed[in].side == 0 {
		return placed, faultAt(value.at, "%s cannot be compared with %s; a value in single quotes takes the column's type",
			subject, literalNames[typed.kind])
	}
	return placed, nil
}

// placeInVariant lets quoted text stand for a time too, but never for a number:
// JSON tells "5" from 5.
func placeInVariant(value literal) (placed pivots) {
	for in := booleanClass; in.ordered(); in++ {
		typed := value
		switch {
		case in == instantClass && value.kind == textLiteral:
			typed, _ = parseAs(value.text, schema.Timestamp)
		case in == clockClass && value.kind == textLiteral:
			typed, _ = parseAs(value.text, schema.Time)
		}
		placed[in].at, placed[in].side = typed.place(in)
	}
	return placed
}

func bindComparison(left operand, accept orders, right operand) (condition, error) {
	switch {
	case left.path == nil && right.path == nil:
		return compareLiterals(left, accept, right)
	case left.path == nil:
		return bindComparison(right, accept.mirrored(), left)
	case right.path == nil:
		placed, err := placeLiteral(left.path, right)
		return test{left.path, &comparison{placed, accept}}, err
	}
	a, b := classOf(left.path.field.Type), classOf(right.path.field.Type)
	if left.path.isVariant() {
		a = b
	}
	if right.path.isVariant() {
		b = a
	}
	if !a.comparesWith(b) && (!left.path.isVariant() || !right.path.isVariant()) {
		return nil, faultAt(right.at, "%s cannot be compared with %s", left.path, right.path)
	}
	return pairing{left.path, right.path, accept}, nil
}

func compareLiterals(left operand, accept orders, right operand) (condition, error) {
	a, b := left.literal, right.literal
	if left.isNull() || right.isNull() {
		return constant{}, nil
	}
	if a.kind == numberLiteral && b.kind == numberLiteral {
		return constant(accept.judge(a.number.compare(b.number))), nil
	}
	for in := booleanClass; in.ordered(); in++ {
		first, _ := a.place(in)
		second, _ := b.place(in)
		if order := first.compare(second); order != 0 {
			return constant(accept.judge(order)), nil
		}
	}
	return nil, faultAt(left.at, "%s cannot be compared with %s; a column's name goes bare or in backticks",
		literalNames[a.kind], literalNames[b.kind])
}

// bindIn gathers the literals into one set, and compares the rest one by one.
func bindIn(subject operand, members []operand) (condition, error) {
	var parts []condition
	list := new(set)
	for _, member := range members {
		if subject.path == nil || member.path != nil {
			part, err := bindComparison(subject, equal, member)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
			continue
		}
		placed, err := placeLiteral(subject.path, member)
		if err != nil {
			return nil, err
		}
		list.add(&placed)
	}
	if len(parts) < len(members) {
		list.index()
		parts = append(parts, test{subject.path, list})
	}
	return anyOf(parts...), nil
}

func bindLike(subject, source, escape operand) (condition, error) {
	if subject.path != nil && !subject.path.isVariant() && classOf(subject.path.field.Type) != textClass {
		return nil, faultAt(subject.at, "LIKE is for text, not for %s", subject.path)
	}
	for _, o := range []operand{source, escape} {
		if o.path != nil || o.literal.kind != textLiteral && !o.isNull() {
			return nil, faultAt(o.at, "LIKE and ESCAPE take text in single quotes")
		}
	}
	if utf8.RuneCountInString(escape.literal.text) > 1 {
		return nil, faultAt(escape.at, "ESCAPE takes one character, or '' for none")
	}
	parsed, err := parsePattern(source.literal.text, escape.literal.text)
	switch {
	case err != nil:
		return nil, faultAt(source.at, "%v", err)
	case subject.isNull() || source.isNull() || escape.isNull():
		return constant{}, nil
	case subject.path != nil:
		return test{subject.path, parsed}, nil
	case subject.literal.kind != textLiteral:
		return nil, faultAt(subject.at, "LIKE is for text, not for %s", literalNames[subject.literal.kind])
	default:
		return constant(certainly(parsed.matches(subject.literal.text))), nil
	}
}

func bindNull(subject operand, json bool) (condition, error) {
	switch {
	case json && (subject.path == nil || !subject.path.isVariant()):
		return nil, faultAt(subject.at, "only a VARIANT can be JSON NULL; write IS NULL")
	case json:
		return test{subject.path, isClass(jsonNullClass)}, nil
	case subject.path == nil:
		return constant(certainly(subject.isNull())), nil
	default:
		return test{subject.path, isClass(nullClass)}, nil
	}
}
