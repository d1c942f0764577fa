package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	checked "github.com/parkalake/parka/variant"
)

// The members of a variant's group.
const (
	metadataName = "metadata"
	valueName    = "value"
	typedName    = "typed_value"
)

func isBinary(n *node) bool { return n.isLeaf && n.column.Width == 0 && !n.repeated() }

func looksLikeVariant(n *node) bool {
	hasMetadata := slices.ContainsFunc(n.children, func(n *node) bool { return n.Name == metadataName && isBinary(n) })
	return hasMetadata && slices.ContainsFunc(n.children, func(n *node) bool { return n.Name == valueName || n.Name == typedName })
}

// variant plans a VARIANT over the struct that stores it.
func (p *planner) variant(c *column) (*column, error) {
	if !looksLikeVariant(c.node) {
		return nil, corrupt("column %q: a VARIANT lacks its metadata or value", c.path)
	}
	stored := *c
	stored.raw = true
	if _, err := p.group(&stored, schema.Type{}); err != nil {
		return nil, err
	}
	var err error
	if c.shredding, err = planShredding(&stored); err != nil {
		return nil, err
	}
	c.children = []*column{&stored}
	return c.finish(schema.Type{Kind: schema.Variant}, (*column).assembleVariants), nil
}

func (c *column) assembleVariants(leaves []chunk.Rows) (arrow.ArrayData, error) {
	group := c.children[0]
	stored, err := group.assemble(group, leaves)
	if err != nil {
		return nil, err
	}
	metadata, s := stored.Children()[group.child(metadataName)], c.shredding
	var parts []arrow.ArrayData
	if s.typed < 0 && metadata.NullN() == 0 && stored.Children()[s.value].NullN() == 0 {
		parts = []arrow.ArrayData{metadata, stored.Children()[s.value]}
	} else {
		parts, err = c.rebuildVariants(array.NewStructData(stored), array.NewBinaryData(metadata), c.slots(&leaves[c.leaf]))
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(c.arrowType, stored.Len(), stored.Buffers()[:1], parts, stored.NullN(), 0), nil
}

// rebuildVariants returns the metadata and values of variants that are shredded.
func (c *column) rebuildVariants(groups *array.Struct, metadata *array.Binary, s slots) (_ []arrow.ArrayData, err error) {
	defer errs.Recover(&err, errs.ErrCorrupt, "column "+c.path)
	newMetadata := array.NewBinaryBuilder(memory.NewGoAllocator(), arrow.BinaryTypes.Binary)
	newValues := array.NewBinaryBuilder(memory.NewGoAllocator(), arrow.BinaryTypes.Binary)
	var r rebuilder
	for i := range groups.Len() {
		var dictionary, value []byte
		if s.defined == nil || bitutil.BitIsSet(s.defined, i) {
			if metadata.IsNull(i) {
				return nil, corrupt("column %q: a variant has no metadata", c.path)
			}
			if dictionary, value, err = r.rebuild(c.shredding, groups, i, metadata.Value(i)); err != nil {
				return nil, corrupt("column %q: shredded variant: %v", c.path, err)
			}
		}
		newMetadata.Append(dictionary)
		newValues.Append(value)
	}
	return []arrow.ArrayData{newMetadata.NewArray().Data(), newValues.NewArray().Data()}, nil
}

// rebuilder puts shredded variants together, one at a time.
type rebuilder struct {
	variant.Builder
	metadata []byte
	// names is metadata decoded, which only values that were not shredded need.
	names   variant.Metadata
	decoded bool
}

func (r *rebuilder) rebuild(s *shredding, groups *array.Struct, i int, metadata []byte) (newMetadata, value []byte, err error) {
	if present(groups, s.value, i) && !present(groups, s.typed, i) {
		return metadata, groups.Field(s.value).(*array.Binary).Value(i), nil
	}
	r.decoded = r.decoded && string(metadata) == string(r.metadata)
	r.metadata = metadata
	r.Reset()
	if err := r.write(s, groups, i); err != nil {
		return nil, nil, err
	}
	return r.Finish()
}

func (r *rebuilder) decode(value []byte) (_ variant.Value, err error) {
	// parquet-go follows nesting to any depth, and decodes parts that share bytes once for each.
	whole := checked.Value{Metadata: r.metadata, Data: value}
	if kind := whole.Kind(); kind == checked.KindObject || kind == checked.KindArray {
		if err := whole.Validate(); err != nil {
			return variant.Value{}, err
		}
	}
	if !r.decoded {
		if r.names, err = variant.DecodeMetadata(r.metadata); err != nil {
			return variant.Value{}, err
		}
		r.decoded = true
	}
	return variant.Decode(r.names, value)
}
