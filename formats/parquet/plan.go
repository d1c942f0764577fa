package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// column is the plan for assembling one Arrow array from the entries of leaves.
type column struct {
	place
	field     schema.Field
	arrowType arrow.DataType
	node      *node
	// validDef is the definition level from which a slot is not null.
	validDef uint8
	// leaf is the place in planner.leaves of the first leaf at or under this column.
	leaf     int
	children []*column
	assemble func(c *column, leaves []chunk.Rows) (arrow.ArrayData, error)

	scalar    scalar     // of a leaf
	shredding *shredding // of a shredded variant
}

// place says where a column stands. An entry begins a slot in its array if the
// entry's repetition level is at most slotRep and its definition level at least slotDef.
type place struct {
	path             string
	slotDef, slotRep uint8
	// raw keeps the stored bytes of values, which a shredded variant needs.
	raw bool
}

func (p place) member(name string) place {
	p.path += "." + name
	return p
}

func (p place) elementsOf(repeated *node) place {
	p.slotDef, p.slotRep = repeated.def, repeated.rep
	return p
}

func (p place) lacksType(what string) error {
	return &errs.InputError{Column: p.path, Cause: "Hudi has no type for Parquet's " + what, Remedy: "cast the column or leave it out"}
}

// planner plans columns, and collects the leaves that they need.
type planner struct {
	leaves []*node
	paths  []string
}

// top plans a top-level column. listed is the VECTOR that the footer lists for it, if any.
func (p *planner) top(n *node, want, listed schema.Type) (*column, error) {
	c, err := p.field(n, want, place{path: n.Name})
	if err != nil {
		return nil, err
	}
	switch {
	case want.Kind == schema.Vector && c.field.Type.Kind == schema.Fixed && holdsVector(c, want):
		return asVector(c, want), nil
	case want.Kind != c.field.Type.Kind && holdsVector(c, listed):
		return asVector(c, listed), nil
	default:
		return c, nil
	}
}

func (p *planner) field(n *node, want schema.Type, at place) (*column, error) {
	if !n.repeated() {
		return p.value(n, want, at)
	}
	// A repeated field outside a LIST is a list that is never null.
	c := &column{place: at, node: n, leaf: len(p.leaves), field: schema.Field{Name: n.Name}}
	element, err := p.value(n, elementOf(want), at.elementsOf(n))
	if err != nil {
		return nil, err
	}
	return c.container(schema.Array, element), nil
}

// value plans one occurrence of a node.
func (p *planner) value(n *node, want schema.Type, at place) (*column, error) {
	c := &column{place: at, node: n, validDef: n.def, leaf: len(p.leaves)}
	c.field = schema.Field{Name: n.Name, Nullable: n.RepetitionType.V == format.Optional}
	switch {
	case n.isLeaf:
		return p.leaf(c, want)
	case len(n.children) == 0:
		return nil, at.lacksType("empty group")
	case annotated[*format.ListType](n):
		return p.list(c, elementOf(want))
	case annotated[*format.MapType](n):
		return p.mapping(c, elementOf(want))
	case !at.raw && (annotated[*format.VariantType](n) || want.Kind == schema.Variant && looksLikeVariant(n)):
		return p.variant(c)
	default:
		return p.group(c, want)
	}
}

func elementOf(t schema.Type) schema.Type {
	if t.Elem == nil {
		return schema.Type{}
	}
	return t.Elem.Type
}

func (c *column) finish(t schema.Type, assemble func(*column, []chunk.Rows) (arrow.ArrayData, error)) *column {
	c.field.Type, c.arrowType, c.assemble = t, t.Arrow(), assemble
	return c
}

func (p *planner) leaf(c *column, want schema.Type) (*column, error) {
	p.leaves, p.paths = append(p.leaves, c.node), append(p.paths, c.path)
	if annotated[*format.NullType](c.node) && c.field.Nullable && !c.raw {
		if want.Kind == 0 || !want.Scalar() {
			want = schema.Type{Kind: schema.String}
		}
		return c.finish(want, (*column).assembleNulls), nil
	}
	var known bool
	if c.scalar, known = scalarOf(c.node); c.raw {
		c.scalar = rawScalar(c.node.column)
	} else if !known {
		return nil, c.lacksType(c.node.describe())
	}
	return c.finish(c.scalar.Type, (*column).assembleScalars), nil
}

func (p *planner) group(c *column, want schema.Type) (*column, error) {
	fields := make([]schema.Field, len(c.node.children))
	for i, n := range c.node.children {
		var wanted schema.Type
		if at := slices.IndexFunc(want.Fields, func(f schema.Field) bool { return f.Name == n.Name }); at >= 0 {
			wanted = want.Fields[at].Type
		}
		child, err := p.field(n, wanted, c.member(n.Name))
		if err != nil {
			return nil, err
		}
		c.children, fields[i] = append(c.children, child), child.field
	}
	return c.finish(schema.StructOf(fields...), (*column).assembleStructs), nil
}

// list follows the backward-compatibility rules of Parquet's LogicalTypes.md.
func (p *planner) list(c *column, want schema.Type) (_ *column, err error) {
	repeated := c.node.children[0]
	if len(c.node.children) != 1 || !repeated.repeated() {
		return nil, corrupt("column %q: a Parquet LIST must have one repeated field", c.path)
	}
	twoLevel := len(repeated.children) != 1 || repeated.children[0].repeated() ||
		repeated.Name == "array" || repeated.Name == c.node.Name+"_tuple"
	stored := repeated
	if !twoLevel {
		stored = repeated.children[0]
	}
	element, err := p.value(stored, want, c.elementsOf(repeated))
	if err != nil {
		return nil, err
	}
	return c.container(schema.Array, element), nil
}

func (p *planner) mapping(c *column, want schema.Type) (*column, error) {
	entries := c.node.children[0]
	if len(c.node.children) != 1 || !entries.repeated() {
		return nil, corrupt("column %q: a Parquet MAP must have one repeated field", c.path)
	}
	if len(entries.children) != 2 {
		return nil, c.lacksType("MAP without values")
	}
	key, err := p.field(entries.children[0], schema.Type{}, c.elementsOf(entries))
	if err != nil {
		return nil, err
	}
	if key.field.Type.Kind != schema.String {
		return nil, c.lacksType("MAP whose keys are not strings")
	}
	value, err := p.field(entries.children[1], want, c.elementsOf(entries))
	if err != nil {
		return nil, err
	}
	return c.container(schema.Map, key, value), nil
}

// container finishes an array or map, whose element is the last child.
func (c *column) container(kind schema.Kind, children ...*column) *column {
	element := children[len(children)-1].field
	c.children, element.Name = children, ""
	return c.finish(schema.Type{Kind: kind, Elem: &element}, (*column).assembleLists)
}

// child returns the position of a struct's member, or -1.
func (c *column) child(name string) int {
	return slices.IndexFunc(c.children, func(child *column) bool { return child.field.Name == name })
}
