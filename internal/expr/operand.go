package expr

import (
	"slices"
	"strconv"

	"github.com/parkalake/parka/schema"
)

// operand is a path, or a literal where the path is nil.
type operand struct {
	at      int
	path    *path
	literal literal
}

func (o operand) isNull() bool { return o.path == nil && o.literal.kind == nullLiteral }

func (o operand) mayBeBoolean() bool {
	if o.path == nil {
		return o.isNull() || o.literal.kind == booleanLiteral
	}
	return o.path.field.Type.Kind == schema.Boolean || o.path.field.Type.Kind == schema.Variant
}

func (p *parser) operand() (operand, error) {
	next := p.peek()
	if next.kind == nameToken || next.kind == wordToken && !p.atKeyword() {
		found, err := p.path()
		return operand{at: next.at, path: found}, err
	}
	value, err := p.literal()
	return operand{at: next.at, literal: value}, err
}

// atKeyword reports whether the next word cannot be a name. Few are reserved,
// since columns called date and timestamp are common.
func (p *parser) atKeyword() bool {
	next := p.peek()
	return slices.ContainsFunc([]string{"AND", "OR", "NOT", "NULL", "TRUE", "FALSE"}, next.is) || p.atTypedLiteral()
}

func (p *parser) atTypedLiteral() bool {
	return (p.peek().is("DATE") || p.peek().is("TIMESTAMP")) && p.tokens[1].kind == stringToken
}

func (p *parser) literal() (value literal, err error) {
	next := p.peek()
	switch {
	case next.kind == stringToken:
		value = literal{kind: textLiteral, text: p.take().text}
	case next.kind == numberToken:
		value, err = parseNumber(p.take().text)
	case p.accept("NULL"):
	case p.accept("TRUE"), p.accept("FALSE"):
		value = literal{kind: booleanLiteral, truth: next.is("TRUE")}
	case p.atTypedLiteral():
		kind := schema.Timestamp
		if p.take().is("DATE") {
			kind = schema.Date
		}
		value, err = parseAs(p.take().text, kind)
	case next.is("?"):
		var arg any
		if arg, err = p.argument(); err != nil {
			return literal{}, err
		}
		value, err = literalOf(arg)
	default:
		return literal{}, p.expected("a column or a value")
	}
	if err != nil {
		return literal{}, faultAt(next.at, "%v", err)
	}
	return value, nil
}

// argument takes a ? and returns its value.
func (p *parser) argument() (any, error) {
	at := p.take().at
	if p.used++; p.used > len(p.args) {
		return nil, faultAt(at, "this ? needs argument %d, and %d were given", p.used, len(p.args))
	}
	return p.args[p.used-1], nil
}

// members reads one entry of an IN list. A ? may stand for a slice of any length.
func (p *parser) members() ([]operand, error) {
	next := p.peek()
	if !next.is("?") {
		member, err := p.operand()
		return []operand{member}, err
	}
	arg, err := p.argument()
	if err != nil {
		return nil, err
	}
	values, err := literalsOf(arg)
	if err != nil {
		return nil, faultAt(next.at, "%v", err)
	}
	members := make([]operand, len(values))
	for i, value := range values {
		members[i] = operand{at: next.at, literal: value}
	}
	return members, nil
}

// path reads a column's name and any steps into it.
func (p *parser) path() (*path, error) {
	name := p.take()
	if name.kind == wordToken && p.peek().is("(") {
		return nil, faultAt(name.at, "there are no functions such as %s(); compare the column itself", name.text)
	}
	column, ok := findField(p.schema.Fields, name.text)
	if !ok && p.source[name.at] == '"' {
		return nil, faultAt(name.at, "there is no column %q; put text in single quotes", name.text)
	}
	if !ok {
		return nil, faultAt(name.at, "%v", UnknownColumn(name.text, p.schema))
	}
	found := newPath(p.schema.Fields[column])
	p.reads(found.column.Name)
	for p.peek().is(".") || p.peek().is("[") {
		at := p.peek().at
		next, err := p.step()
		if err != nil {
			return nil, err
		}
		if err := found.descend(next); err != nil {
			return nil, faultAt(at, "%v", err)
		}
	}
	return found, nil
}

func (p *parser) step() (step, error) {
	if p.take().is(".") {
		if kind := p.peek().kind; kind != wordToken && kind != nameToken {
			return step{}, p.expected("a field's name")
		}
		return step{named: true, name: p.take().text}, nil
	}
	next := p.peek()
	if next.kind == stringToken || next.kind == nameToken {
		return step{named: true, name: p.take().text}, p.expect("]")
	}
	index, err := strconv.ParseUint(next.text, 10, 31)
	if err != nil {
		return step{}, p.expected("an index from 0 or a quoted key")
	}
	p.take()
	return step{index: int(index)}, p.expect("]")
}
