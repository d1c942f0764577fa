// Package fields maps between Lance's schema, package schema and Arrow, and
// moves values in and out of Arrow arrays.
package fields

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/schema"
)

// Shape tells how a field is made of others.
type Shape uint8

// A vector is a leaf, and a map is a list of structs.
const (
	Leaf Shape = iota
	List
	Struct
)

// maxDepth is that of package schema. It lets a byte name any place on a path.
const maxDepth = 100

// Node is a field of a file, with the fields inside it.
type Node struct {
	// Field is the form in which rows are given and returned.
	Field    arrow.Field
	Shape    Shape
	Parent   *Node
	Children []*Node
	// Depth counts the fields around this one, and Lists the lists among them.
	Depth, Lists int
	// Column is the physical column, or -1: from 2.1 on only leaves have one.
	Column int
	// Bits is the stored size of a leaf's value, or 0 if it varies.
	Bits int
	// Dimension is the length of a vector, and otherwise 0.
	Dimension int
	// Err says why a top-level field cannot be read.
	Err error

	// declared is set if the field is stored as another type, the one Spark has for it.
	declared *schema.Type
}

// Width returns the bytes in which package values holds one value of a leaf.
func (n *Node) Width() int { return (n.Bits + 7) / 8 }

// Path names the field for people, as in "place.zip".
func (n *Node) Path() string {
	switch {
	case n.Parent == nil:
		return n.Field.Name
	case n.Parent.Shape == List:
		return n.Parent.Path()
	default:
		return n.Parent.Path() + "." + n.Field.Name
	}
}

// Walk calls visit for the field and all inside it, parents first.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// Tree is the schema of a file.
type Tree struct {
	Roots []*Node
	// Columns is the number of physical columns.
	Columns int
}

// Schema returns the nearest Hudi schema.
func (t *Tree) Schema() (*schema.Schema, error) {
	all := make([]arrow.Field, len(t.Roots))
	for i, root := range t.Roots {
		if root.Err != nil {
			return nil, root.Err
		}
		all[i] = root.Field
	}
	s, err := schema.FromArrow(arrow.NewSchema(all, nil))
	if err != nil {
		return nil, unsupportedByHudi(err)
	}
	for i, root := range t.Roots {
		root.restore(&s.Fields[i].Type)
	}
	return s, nil
}

// restore puts back what the Arrow form does not show, such as an enum's symbols.
func (n *Node) restore(t *schema.Type) {
	switch {
	case n.declared != nil:
		*t = *n.declared
	case t.Kind == schema.Array && n.Shape == List:
		n.Children[0].restore(&t.Elem.Type)
	case t.Kind == schema.Struct:
		for i, child := range n.Children {
			child.restore(&t.Fields[i].Type)
		}
	}
}

// hasColumn reports whether a field of this shape has a physical column.
func hasColumn(shape Shape, version container.Version) bool {
	return shape == Leaf || version == container.V20
}
