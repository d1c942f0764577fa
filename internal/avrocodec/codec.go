// Package avrocodec converts between Avro's binary records and Arrow columns.
//
// A schema is compiled once into a tree of operations. Decoding appends straight
// to Arrow's buffers and encoding reads straight from them, so no value is boxed.
package avrocodec

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Codec is a compiled schema. It is safe for concurrent use.
type Codec struct {
	schema *schema.Schema
	fields []node

	mu          sync.Mutex
	projections []*projection // the most recent last
}

// Compile prepares to read and write records of a schema.
func Compile(s *schema.Schema) (*Codec, error) {
	fields, err := compileFields(s.Fields, "")
	if err != nil {
		return nil, err
	}
	return &Codec{schema: s, fields: fields}, nil
}

// Schema returns the schema that was compiled.
func (c *Codec) Schema() *schema.Schema { return c.schema }

// operation is how a value is laid out in Avro and in Arrow.
type operation uint8

const (
	opBytes operation = iota
	opLong
	opInt
	opFixed // the same bytes in both, as are floats and vectors
	opBool
	opDecimal
	opEnum
	opList // also a map, whose element is a struct of key and value
	opStruct
)

// step is the part of a node that every value needs.
type step struct {
	op       operation
	nullable bool
	// nullTag and valueTag are the union's two indexes as they appear on the wire.
	nullTag, valueTag byte
	// size is the bytes in an Avro fixed, and 0 for a decimal stored as bytes.
	size int
}

type node struct {
	step
	path     string
	dataType arrow.DataType
	// nullSize is the bytes that a null takes in Arrow.
	nullSize int64
	symbols  []string
	indexes  map[string]int // of symbols
	children []node         // in Avro's order
	// position is the place of a struct's member in Arrow.
	position int
}

const decimalWidth = 16

func compileFields(fields []schema.Field, parent string) ([]node, error) {
	nodes := make([]node, len(fields))
	for i, f := range fields {
		var err error
		if nodes[i], err = compile(f, parent+f.Name); err != nil {
			return nil, err
		}
		nodes[i].position = i
	}
	return nodes, nil
}

func compile(f schema.Field, path string) (n node, err error) {
	t := f.Type
	n = node{step: step{nullable: f.Nullable, valueTag: 2}, path: path, dataType: t.Arrow(), nullSize: 4}
	if f.NullLast {
		n.nullTag, n.valueTag = 2, 0
	}
	switch t.Kind {
	case schema.Boolean:
		n.op = opBool
	case schema.String, schema.Bytes:
		n.op = opBytes
	case schema.Enum:
		n.op, n.symbols, n.indexes = opEnum, t.Symbols, make(map[string]int, len(t.Symbols))
		for i, symbol := range t.Symbols {
			n.indexes[symbol] = i
		}
	case schema.Float, schema.Double, schema.Fixed:
		n.op, n.size = opFixed, n.dataType.(arrow.FixedWidthDataType).Bytes()
		n.nullSize = int64(n.size)
	case schema.Vector:
		n.op, n.size = opFixed, t.Dimension*t.Element.Width()
		n.nullSize = int64(n.size)
	case schema.Decimal:
		n.op, n.size, n.nullSize = opDecimal, t.Size, decimalWidth
	case schema.Int, schema.Long, schema.Date, schema.Time, schema.Timestamp, schema.LocalTimestamp:
		if n.op = opInt; n.dataType.(arrow.FixedWidthDataType).Bytes() == 8 {
			n.op, n.nullSize = opLong, 8
		}
	case schema.Array, schema.Map:
		err = n.compileList(t)
	case schema.Struct, schema.Variant:
		err = n.compileStruct(t)
	default:
		err = errs.New(errs.ErrInvalid, "column %q has no type", path)
	}
	return n, err
}

func (n *node) compileList(t schema.Type) error {
	element, err := compile(*t.Elem, n.path)
	if t.Kind == schema.Map {
		key := node{step: step{op: opBytes}, path: n.path, dataType: arrow.BinaryTypes.String}
		element.position = 1
		element = node{
			step: step{op: opStruct}, path: n.path, dataType: n.dataType.(*arrow.MapType).Elem(), children: []node{key, element},
		}
	}
	n.op, n.children = opList, []node{element}
	return err
}

var variantParts = conform.VariantParts

func (n *node) compileStruct(t schema.Type) (err error) {
	members := t.Fields
	if t.Kind == schema.Variant {
		members = variantParts
	}
	// Every value then takes at least a byte, which bounds the length of an array.
	if len(members) == 0 {
		return errs.New(errs.ErrUnsupported, "column %q: a struct without fields is not supported", n.path)
	}
	n.op = opStruct
	n.children, err = compileFields(members, n.path+".")
	if t.Kind == schema.Variant && len(t.Fields) > 0 && t.Fields[0].Name == "value" {
		slices.Reverse(n.children)
	}
	for i := range n.children {
		n.nullSize += n.children[i].nullSize
	}
	return err
}

// projection is a choice of columns.
type projection struct {
	names  []string
	schema *arrow.Schema
	// positions gives each field, up to the last one wanted, its column or -1.
	positions []int
}

const maxProjections = 8

func (c *Codec) project(names []string) *projection {
	if names == nil {
		names = c.schema.Names()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.projections {
		if slices.Equal(p.names, names) {
			return p
		}
	}
	selected := c.schema.Select(names...)
	p := &projection{names: slices.Clone(names), schema: selected.Arrow()}
	for position, f := range selected.Fields {
		field := c.schema.Index(f.Name)
		for len(p.positions) <= field {
			p.positions = append(p.positions, -1)
		}
		p.positions[field] = position
	}
	c.projections = append(c.projections[max(0, len(c.projections)+1-maxProjections):], p)
	return p
}
