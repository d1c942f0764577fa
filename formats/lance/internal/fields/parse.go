package fields

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/internal/errs"
)

// Parse builds the tree of a stored schema. A field that uses an unsupported
// feature gets an Err, and leaves the others readable.
func Parse(stored []container.Field, version container.Version) (*Tree, error) {
	p := parser{rest: stored, version: version}
	tree := &Tree{}
	for len(p.rest) > 0 {
		if p.rest[0].Parent != -1 {
			return nil, wire.Corrupt("field %q does not follow its parent", p.rest[0].Name)
		}
		p.refusal = nil
		root, err := p.node(nil, false)
		if err != nil {
			return nil, err
		}
		if p.refusal != nil {
			root.Err = fmt.Errorf("column %q: %w", root.Field.Name, p.refusal)
		}
		tree.Roots = append(tree.Roots, root)
	}
	tree.Columns = p.columns
	return tree, nil
}

type parser struct {
	rest    []container.Field
	version container.Version
	columns int
	refusal error // the first in the current top-level field
}

// node consumes a field and its descendants. Inside a packed struct they have no columns.
func (p *parser) node(parent *Node, inPacked bool) (*Node, error) {
	stored := p.rest[0]
	p.rest = p.rest[1:]
	n := newNode(stored, parent)
	if n.Depth > maxDepth+1 {
		return nil, wire.Unsupported("fields nested more than %d deep", maxDepth)
	}
	hasChild := func() bool { return len(p.rest) > 0 && p.rest[0].Parent == stored.ID && stored.ID >= 0 }
	packed := n.Shape == Struct && isPacked(stored.Metadata)
	if packed {
		p.refuse(wire.Unsupported("packed structs"))
	}
	if n.Shape == Leaf && hasChild() {
		n.Shape = Struct // a fixed-size list of structs, which describe refuses
	}
	if !inPacked && (packed || hasColumn(n.Shape, p.version)) {
		n.Column = p.columns
		p.columns++
	}
	for hasChild() {
		child, err := p.node(n, inPacked || packed)
		if err != nil {
			return nil, err
		}
		n.Children = append(n.Children, child)
	}
	if p.refusal != nil {
		return n, nil //nolint:nilerr // Parse reports the refusal with the field
	}
	err := n.describe(stored)
	if errors.Is(err, errs.ErrUnsupported) {
		p.refuse(err)
		return n, nil
	}
	return n, err
}

func (p *parser) refuse(err error) {
	if p.refusal == nil {
		p.refusal = err
	}
}

func newNode(stored container.Field, parent *Node) *Node {
	n := &Node{Field: arrow.Field{Name: stored.Name, Nullable: stored.Nullable}, Parent: parent, Column: -1}
	switch stored.LogicalType {
	case "struct":
		n.Shape = Struct
	case "list", "list.struct", "large_list", "large_list.struct", "map":
		n.Shape = List
	}
	if parent != nil {
		n.Depth, n.Lists = parent.Depth+1, parent.Lists
		if parent.Shape == List {
			n.Lists++
		}
	}
	return n
}

func isPacked(metadata map[string]string) bool {
	return strings.EqualFold(metadata["packed"], "true") || strings.EqualFold(metadata["lance-encoding:packed"], "true")
}

// describe sets the Arrow type, once the children have theirs.
func (n *Node) describe(stored container.Field) error {
	switch {
	case n.Shape == Leaf:
		return n.describeLeaf(stored)
	case n.Shape == Struct && stored.LogicalType != "struct":
		return wire.Unsupported("the nested type %q", stored.LogicalType)
	case n.Shape == Struct && len(n.Children) == 0:
		return wire.Unsupported("structs without fields")
	case n.Shape == Struct:
		members := make([]arrow.Field, len(n.Children))
		for i, child := range n.Children {
			members[i] = child.Field
		}
		n.Field.Type = arrow.StructOf(members...)
	case len(n.Children) != 1:
		return wire.Corrupt("list %q has %d element fields", n.Path(), len(n.Children))
	case stored.LogicalType == "map":
		return n.describeMap()
	default:
		n.Children[0].Field.Name = "element"
		n.Field.Type = arrow.ListOfField(n.Children[0].Field)
	}
	return nil
}

func (n *Node) describeMap() error {
	entries := n.Children[0]
	if entries.Shape != Struct || len(entries.Children) != 2 {
		return wire.Corrupt("map %q has no key and value", n.Path())
	}
	key, value := &entries.Children[0].Field, &entries.Children[1].Field
	key.Name, key.Nullable, value.Name = "key", false, "value"
	mapType := arrow.MapOfFields(*key, *value)
	n.Field.Type, entries.Field = mapType, mapType.ElemField()
	return nil
}

// unsupportedByHudi rewords an error of schema.FromArrow, which blames its caller.
func unsupportedByHudi(err error) error {
	if input, ok := errors.AsType[*errs.InputError](err); ok {
		return errs.New(errs.ErrUnsupported, "column %q: %s", input.Column, input.Cause)
	}
	return errs.New(errs.ErrUnsupported, "%v", err)
}
