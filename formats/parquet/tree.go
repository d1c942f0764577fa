package parquet

import (
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/errs"
)

// node is an element of a Parquet schema.
type node struct {
	*format.SchemaElement
	children []*node
	// def and rep count the optional or repeated nodes, and the repeated ones, down to this one.
	def, rep uint8

	// These belong to a leaf.
	isLeaf bool
	index  int
	column chunk.Column
}

func (n *node) repeated() bool { return n.RepetitionType.V == format.Repeated }

// treeParser builds the tree of a schema, which is stored depth first.
type treeParser struct {
	elements []format.SchemaElement
	leaves   []*node
}

func parseTree(elements []format.SchemaElement) (root *node, leaves []*node, err error) {
	if len(elements) == 0 {
		return nil, nil, corrupt("the Parquet schema is empty")
	}
	p := treeParser{elements: elements[1:]}
	root = &node{SchemaElement: &elements[0]}
	if err := p.addChildren(root, 0); err != nil {
		return nil, nil, err
	}
	if len(p.elements) > 0 {
		return nil, nil, corrupt("the Parquet schema has elements outside its root")
	}
	return root, p.leaves, nil
}

func (p *treeParser) addChildren(parent *node, depth int) error {
	if depth >= math.MaxUint8 {
		return errs.New(errs.ErrUnsupported, "the Parquet schema is nested more than %d deep", depth)
	}
	for range parent.NumChildren.V {
		if len(p.elements) == 0 {
			return corrupt("the Parquet schema ends inside %q", parent.Name)
		}
		n := &node{SchemaElement: &p.elements[0], def: parent.def, rep: parent.rep}
		p.elements, parent.children = p.elements[1:], append(parent.children, n)
		switch n.RepetitionType.V {
		case format.Required:
		case format.Optional:
			n.def++
		case format.Repeated:
			n.def, n.rep = n.def+1, n.rep+1
		default:
			return corrupt("Parquet column %q has repetition %d", n.Name, n.RepetitionType.V)
		}
		var err error
		if n.isLeaf = n.Type.Valid && n.NumChildren.V == 0; n.isLeaf {
			err = p.addLeaf(n)
		} else {
			err = p.addChildren(n, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxFixedSize bounds what a single null makes a reader allocate. It is twice the largest VECTOR.
const maxFixedSize = 16 << 20

var physicalWidths = map[format.Type]int{
	format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.ByteArray: 0,
}

func (p *treeParser) addLeaf(n *node) error {
	width, known := physicalWidths[n.Type.V]
	if n.Type.V == format.FixedLenByteArray {
		width, known = int(n.TypeLength.V), n.TypeLength.V > 0
	}
	if !known {
		return corrupt("Parquet column %q has type %d and length %d", n.Name, n.Type.V, n.TypeLength.V)
	}
	if width > maxFixedSize {
		return errs.New(errs.ErrUnsupported, "column %q: fixed values of %d bytes are not supported", n.Name, width)
	}
	n.index, n.column = len(p.leaves), chunk.Column{Type: n.Type.V, Width: width, MaxDef: n.def, MaxRep: n.rep}
	p.leaves = append(p.leaves, n)
	return nil
}

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
)

// convertedTypes gives the older annotations their present form.
var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Json:            &format.JsonType{},
	deprecated.Map:             &format.MapType{},
	deprecated.MapKeyValue:     &format.MapType{},
	deprecated.List:            &format.ListType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
}

// logical returns the node's annotation, or nil.
func (n *node) logical() format.LogicalTypeValue {
	switch {
	case n.LogicalType.Value != nil || !n.ConvertedType.Valid:
		return n.LogicalType.Value
	case n.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Precision: n.Precision.V, Scale: n.Scale.V}
	default:
		return convertedTypes[n.ConvertedType.V]
	}
}

func annotated[T format.LogicalTypeValue](n *node) bool {
	_, ok := n.logical().(T)
	return ok
}

// describe names the type of a leaf for an error message.
func (n *node) describe() string {
	switch logical := n.logical(); {
	case logical != nil:
		return logical.String() + " " + n.column.Type.String()
	case n.ConvertedType.Valid && n.ConvertedType.V == deprecated.Interval:
		return "INTERVAL"
	default:
		return n.column.Type.String()
	}
}
