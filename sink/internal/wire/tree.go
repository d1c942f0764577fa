// Package wire parses JSON, Avro and Protobuf, and their schemas, into one form.
//
// A schema of any language becomes a [Type]. A message becomes a [Tree]: a flat,
// reused run of values that point into the message. So what a logical type or a
// Debezium envelope means is written once, above this package, and a message
// costs no allocation. Nothing here panics or recurses without bound on any input.
package wire

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/parkalake/parka/internal/text"
)

// Kind is the sort of a value, and of a [Type].
type Kind uint8

// The kinds. A value of kind Map or Union does not occur: it is an Object or the branch.
const (
	Null Kind = iota
	Bool
	Int
	Long
	Float
	Double
	String
	Bytes
	Array
	Object
	Map
	Union
	// Number is a value only: a number as JSON spells it.
	Number
	// Raw is a value only: a key's bytes, which the column decides how to read.
	Raw
	// Any is a type only: JSON of any shape.
	Any
)

// Value is one node of a [Tree].
type Value struct {
	Kind Kind
	// size counts this value and those below it.
	size int32
	// Name is a member's name or a map's key.
	Name string
	// Text holds a String, Bytes, Raw or Number, and the source of a JSON array or object.
	Text string
	// Int holds a Bool, Int or Long, and the bits of a Float or Double as a float64.
	Int int64
	// Type is nil where no schema says.
	Type *Type
}

// Float returns a Float or Double.
func (v *Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// Logical returns the value's logical type.
func (v *Value) Logical() Logical {
	if v.Type == nil {
		return Plain
	}
	return v.Type.Logical
}

// Tree is a value followed by all those below it. Nil stands for one that is absent.
type Tree []Value

// Is reports whether the value is there and of that kind.
func (t Tree) Is(kind Kind) bool { return t != nil && t[0].Kind == kind }

// IsNull reports whether the value is absent or null.
func (t Tree) IsNull() bool { return t == nil || t[0].Kind == Null }

// Children yields the elements of an array or the members of an object.
func (t Tree) Children() iter.Seq[Tree] {
	return func(yield func(Tree) bool) {
		for at := 1; at < len(t); {
			end := at + int(t[at].size)
			if !yield(t[at:end]) {
				return
			}
			at = end
		}
	}
}

// Len counts the children.
func (t Tree) Len() (count int) {
	for range t.Children() {
		count++
	}
	return count
}

// First returns the first child, or nil.
func (t Tree) First() Tree {
	if len(t) < 2 {
		return nil
	}
	return t[1 : 1+t[1].size]
}

// Member returns an object's first member of that name, or nil.
func (t Tree) Member(name string) Tree {
	for member := range t.Children() {
		if member[0].Name == name {
			return member
		}
	}
	return nil
}

// Text returns a String or the spelling of a Number, and otherwise "".
func (t Tree) Text() string {
	if t.Is(String) || t.Is(Number) {
		return t[0].Text
	}
	return ""
}

// Integer returns a whole number, also one that is spelled as a string.
func (t Tree) Integer() (int64, bool) {
	if t.Is(Int) || t.Is(Long) {
		return t[0].Int, true
	}
	n, err := strconv.ParseInt(t.Text(), 10, 64)
	return n, err == nil
}

// Parser makes trees. They point into its memory and into the parsed bytes, and
// are good until Reset. The zero Parser is ready.
type Parser struct {
	values []Value
	// spare holds the bytes that are not in the message as they stand.
	spare   []byte
	limit   int
	source  string
	scanner text.Scanner
	fields  []occurrence
	heads   []chain
}

// Reset frees the trees made so far.
func (p *Parser) Reset() { p.values, p.spare = p.values[:0], p.spare[:0] }

// Single returns a tree of one value.
func (p *Parser) Single(v Value) Tree {
	v.size = 1
	p.values = append(p.values, v)
	return p.since(len(p.values) - 1)
}

func (p *Parser) since(start int) Tree { return p.values[start:len(p.values):len(p.values)] }

func (p *Parser) add(kind Kind, name string, t *Type, content string, number int64) {
	// Filling the slot takes half as long as appending a copy.
	at := len(p.values)
	if at == cap(p.values) {
		p.values = append(p.values, Value{})
	}
	p.values = p.values[:at+1]
	v := &p.values[at]
	v.Kind, v.size, v.Name, v.Text, v.Int, v.Type = kind, 1, name, content, number, t
}

func (p *Parser) addFloat(name string, t *Type, value float64) {
	p.add(t.Kind, name, t, "", int64(math.Float64bits(value)))
}

// open starts an array or object, which close ends.
func (p *Parser) open(kind Kind, name string, t *Type) (at int) {
	p.add(kind, name, t, "", 0)
	return len(p.values) - 1
}

func (p *Parser) close(at int) { p.values[at].size = int32(len(p.values) - at) }

// kept returns what has been appended to spare since start.
func (p *Parser) kept(start int) string { return text.View(p.spare[start:]) }

const (
	// maxDepth is how deep values and schemas may nest.
	maxDepth = 500
	// maxValues bounds the memory of a message's trees.
	maxValues = 1 << 22
)

var (
	errDeep  = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errLarge = errors.New("it stands for too many values")
	errShort = errors.New("it is cut short, or a number or length in it is malformed")
)

// begin allows for the values that take no bytes, such as a Protobuf message's absent fields.
func (p *Parser) begin(bytes int) (start int) {
	p.limit = min(len(p.values)+1<<16+256*bytes, maxValues)
	return len(p.values)
}

func (p *Parser) room(depth int) error {
	switch {
	case depth > maxDepth:
		return errDeep
	case len(p.values) > p.limit:
		return errLarge
	default:
		return nil
	}
}
