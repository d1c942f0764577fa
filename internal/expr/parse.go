package expr

import (
	"fmt"
	"slices"

	"github.com/parkalake/parka/schema"
)

// maxDepth bounds nested parentheses and NOTs, so that every walk over a filter may recurse.
const maxDepth = 200

// parser turns tokens straight into conditions that are bound to a schema.
//
//	or        = and {OR and}
//	and       = not {AND not}
//	not       = NOT not | "(" or ")" | predicate
//	predicate = operand [operator operand | IS [NOT] [JSON] NULL | [NOT] (in | between | like)]
type parser struct {
	source  string
	tokens  []token
	schema  *schema.Schema
	args    []any
	used    int // args taken so far
	depth   int
	columns []string
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	next := p.tokens[0]
	if next.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return next
}

// accept takes the next token if it is the given keyword or symbol.
func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(text string) error {
	if p.accept(text) {
		return nil
	}
	return p.expected(text)
}

func (p *parser) expected(what string) error {
	next := p.peek()
	if next.kind == endToken {
		return faultAt(next.at, "expected %s at the end", what)
	}
	return faultAt(next.at, "expected %s, not %.40s", what, p.source[next.at:next.end])
}

func (p *parser) filter() (condition, error) {
	root, err := p.or()
	switch {
	case err != nil:
		return nil, err
	case p.peek().kind != endToken:
		return nil, p.expected("AND, OR or the end")
	case p.used < len(p.args):
		return nil, fmt.Errorf("it has %d ? for %d arguments; a ? inside quotes is plain text", p.used, len(p.args))
	}
	return root, nil
}

func (p *parser) or() (condition, error) {
	parts, err := p.series("OR", p.and)
	return anyOf(parts...), err
}

func (p *parser) and() (condition, error) {
	parts, err := p.series("AND", p.not)
	return allOf(parts), err
}

func (p *parser) series(joint string, part func() (condition, error)) ([]condition, error) {
	var parts []condition
	for {
		next, err := part()
		if err != nil {
			return nil, err
		}
		if parts = append(parts, next); !p.accept(joint) {
			return parts, nil
		}
	}
}

func (p *parser) not() (condition, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, faultAt(p.peek().at, "nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.accept("NOT"):
		inner, err := p.not()
		return negation{inner}, err
	case p.accept("("):
		inner, err := p.or()
		if err != nil {
			return nil, err
		}
		return inner, p.expect(")")
	default:
		return p.predicate()
	}
}

var operators = map[string]orders{
	"=": equal, "==": equal, "!=": less | greater, "<>": less | greater,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func (p *parser) predicate() (condition, error) {
	left, err := p.operand()
	if err != nil {
		return nil, err
	}
	if accept, ok := operators[p.peek().text]; ok && p.peek().kind == symbolToken {
		p.take()
		return p.comparison(left, accept)
	}
	is := p.accept("IS")
	negated := p.accept("NOT")
	var inner condition
	switch {
	case is:
		inner, err = p.null(left)
	case p.accept("IN"):
		inner, err = p.in(left)
	case p.accept("BETWEEN"):
		inner, err = p.between(left)
	case p.accept("LIKE"):
		inner, err = p.like(left)
	case negated:
		err = p.expected("IN, BETWEEN or LIKE")
	case left.mayBeBoolean():
		inner, err = bindComparison(left, equal, operand{literal: literal{kind: booleanLiteral, truth: true}})
	default:
		err = p.expected("a comparison such as =, IN, BETWEEN, LIKE or IS NULL")
	}
	if negated {
		inner = negation{inner}
	}
	return inner, err
}

func (p *parser) comparison(left operand, accept orders) (condition, error) {
	right, err := p.operand()
	if err != nil {
		return nil, err
	}
	return bindComparison(left, accept, right)
}

func (p *parser) null(subject operand) (condition, error) {
	json := p.accept("JSON")
	if err := p.expect("NULL"); err != nil {
		return nil, err
	}
	return bindNull(subject, json)
}

func (p *parser) between(subject operand) (condition, error) {
	low, err := p.comparison(subject, greater|equal)
	if err != nil {
		return nil, err
	}
	if err := p.expect("AND"); err != nil {
		return nil, err
	}
	high, err := p.comparison(subject, less|equal)
	return allOf{low, high}, err
}

func (p *parser) in(subject operand) (condition, error) {
	if err := p.expect("("); err != nil {
		return nil, err
	}
	var members []operand
	for more := true; more; more = p.accept(",") {
		next, err := p.members()
		if err != nil {
			return nil, err
		}
		members = append(members, next...)
	}
	if !p.accept(")") {
		return nil, p.expected("a comma or )")
	}
	return bindIn(subject, members)
}

func (p *parser) like(subject operand) (condition, error) {
	pattern, err := p.operand()
	if err != nil {
		return nil, err
	}
	escape := operand{literal: literal{kind: textLiteral, text: `\`}}
	if p.accept("ESCAPE") {
		if escape, err = p.operand(); err != nil {
			return nil, err
		}
	}
	return bindLike(subject, pattern, escape)
}

func (p *parser) reads(column string) {
	if !slices.Contains(p.columns, column) {
		p.columns = append(p.columns, column)
	}
}
