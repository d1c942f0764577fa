package rows

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/wire"
)

// grower finds the types that hold both what a layout does and one more change. It
// goes by the schema where there is one, and elsewhere by the values. A zero
// schema.Type stands for one that is not known yet.
type grower struct {
	*Layout
	size int
}

// maxNesting is the depth below which a value is kept as JSON.
const maxNesting = 32

// members grows fields, which it may change, by those of an object. Its type or its value may be nil.
func (g *grower) members(fields []schema.Field, path string, t *wire.Type, value wire.Tree, depth int) []schema.Field {
	if t != nil && t.Kind == wire.Object {
		for _, f := range t.Fields {
			fields = g.member(fields, path, f.Name, f.Type, value.Member(f.Name), depth)
		}
	}
	for member := range value.Children() {
		if t == nil || t.Kind != wire.Object || member[0].Type == nil {
			fields = g.member(fields, path, member[0].Name, member[0].Type, member, depth)
		}
	}
	return fields
}

func (g *grower) member(fields []schema.Field, parent, name string, t *wire.Type, value wire.Tree, depth int) []schema.Field {
	if g.size++; g.size > maxFields || depth == 0 && (g.ignores(name) || t == nil && g.Placeholder.is(value)) {
		return fields
	}
	path := text.JoinPath(parent, name)
	if at := find(fields, name); at >= 0 {
		// Widening would respell stored keys, or change how versions compare.
		if depth > 0 || fields[at].Type.Kind == schema.Int || !listed(g.Key, fields[at].Name) && !listed(g.Ordering, fields[at].Name) {
			fields[at].Type = g.grow(fields[at].Type, path, t, value, depth)
		}
		return fields
	}
	added := schema.Field{Name: strings.Clone(config.AvroName(name)), Nullable: true}
	switch declared := find(g.Declared, name); {
	case depth == 0 && declared >= 0:
		added.Type = g.Declared[declared].Type
	case g.Variant && (slices.Contains(g.VariantFields, name) || slices.Contains(g.VariantFields, path)):
		added.Type.Kind = schema.Variant
	default:
		added.Type = g.grow(schema.Type{}, path, t, value, depth)
	}
	if added.Type.Kind == 0 {
		return fields
	}
	return append(fields, added)
}

func (g *grower) grow(have schema.Type, path string, t *wire.Type, value wire.Tree, depth int) schema.Type {
	t = t.Resolved()
	given := g.natural(t, value, depth)
	switch {
	case have.Kind == 0:
		have = given
	case have.Scalar() && given.Scalar():
		return widened(have, given, t, value)
	case have.Kind == schema.Map && given.Kind == schema.Struct && t == nil:
	case have.Kind != given.Kind:
		return have
	}
	switch have.Kind {
	case schema.Struct:
		if have.Fields = g.members(slices.Clone(have.Fields), path, t, value, depth+1); len(have.Fields) == 0 {
			return schema.Type{}
		}
	case schema.Array, schema.Map:
		element := schema.Field{Nullable: true}
		if have.Elem != nil {
			element = *have.Elem
		}
		if element.Type = g.element(element.Type, path, t, value, depth+1); element.Type.Kind == 0 {
			return schema.Type{}
		}
		have.Elem = &element
	}
	return have
}

func (g *grower) element(have schema.Type, path string, t *wire.Type, value wire.Tree, depth int) schema.Type {
	switch {
	case t != nil && t.Logical == wire.Entries:
		return g.grow(have, path, t.Elem.Fields[1].Type, nil, depth)
	case t != nil:
		have, t = g.grow(have, path, t.Elem, nil, depth), t.Elem
	}
	most := g.size
	for element := range value.Children() {
		before := g.size
		have = g.grow(have, path, t, element, depth)
		most, g.size = max(most, g.size), before
	}
	g.size = most
	return have
}

// widened follows a schema's wider type at once, but a bare number only if it must.
func widened(have, given schema.Type, t *wire.Type, value wire.Tree) schema.Type {
	if t == nil && value.Is(wire.Number) {
		n, err := text.ParseInt(value.Text())
		switch {
		case have.Kind != schema.Int && have.Kind != schema.Long, err == nil && int64(int32(n)) == n:
			return have
		case err == nil:
			given = schema.Type{Kind: schema.Long}
		}
	}
	return conform.Promoted(have, given)
}

var (
	plainKinds = map[wire.Kind]schema.Kind{
		wire.Bool: schema.Boolean, wire.Int: schema.Int, wire.Long: schema.Long, wire.Float: schema.Float, wire.Double: schema.Double,
		wire.String: schema.String, wire.Bytes: schema.Bytes, wire.Array: schema.Array, wire.Object: schema.Struct, wire.Map: schema.Map,
	}
	// Timestamps are all in microseconds, since Spark will not write to a table with others unless told
	// to. A time of day is text, since Spark cannot open a Parquet file that has a time column.
	logicalKinds = map[wire.Logical]schema.Kind{
		wire.Date: schema.Date, wire.Time: schema.String, wire.TimeMillis: schema.String, wire.TimeMicros: schema.String, wire.TimeNanos: schema.String,
		wire.Timestamp: schema.Timestamp, wire.TimestampMillis: schema.Timestamp, wire.TimestampMicros: schema.Timestamp, wire.TimestampNanos: schema.Timestamp,
		wire.LocalTimestamp: schema.LocalTimestamp, wire.LocalMillis: schema.LocalTimestamp, wire.LocalMicros: schema.LocalTimestamp, wire.LocalNanos: schema.LocalTimestamp,
		wire.Decimal: schema.String, wire.VariableDecimal: schema.String, wire.SparseVector: schema.String,
		wire.Variant: schema.Variant, wire.Entries: schema.Map,
	}
)

// natural returns the type that a new column takes, without its parts.
func (g *grower) natural(t *wire.Type, value wire.Tree, depth int) schema.Type {
	json := schema.Type{Kind: schema.String}
	if g.Variant {
		json.Kind = schema.Variant
	}
	switch {
	case t == nil && depth >= maxNesting && !value.IsNull():
		return json
	case t == nil:
		return naturalOfValue(value)
	case g.Variant && slices.Contains(g.VariantTypes, t.Name), depth >= maxNesting, shapeless(t):
		return json
	case t.Logical == wire.Decimal && t.Scale >= 0 && t.Precision >= 0 && max(t.Precision, t.Scale) <= schema.MaxPrecision:
		if t.Precision == 0 {
			return schema.DecimalOf(schema.MaxPrecision, t.Scale)
		}
		return schema.DecimalOf(max(t.Precision, t.Scale), t.Scale)
	case logicalKinds[t.Logical] != 0:
		return schema.Type{Kind: logicalKinds[t.Logical]}
	default:
		return schema.Type{Kind: plainKinds[t.Kind]}
	}
}

// shapeless reports whether no column type but JSON holds a type's values.
func shapeless(t *wire.Type) bool {
	for range maxNesting {
		switch t = t.Resolved(); {
		case t.Kind == wire.Any, t.Kind == wire.Union, t.Kind == wire.Object && (t.Recursive || len(t.Fields) == 0 || t.IsProtobufJSON()):
			return true
		case t.Logical == wire.Entries:
			t = t.Elem.Fields[1].Type
		case t.Elem == nil:
			return false
		default:
			t = t.Elem
		}
	}
	return true
}

func naturalOfValue(value wire.Tree) schema.Type {
	switch {
	case value.IsNull():
		return schema.Type{}
	case value.Is(wire.Raw) && !isText(value[0].Text):
		return schema.Type{Kind: schema.Bytes}
	case value.Is(wire.Raw):
		return schema.Type{Kind: schema.String}
	case !value.Is(wire.Number):
		return schema.Type{Kind: plainKinds[value[0].Kind]}
	}
	if _, whole := value.Integer(); whole {
		return schema.Type{Kind: schema.Long}
	}
	if strings.Trim(value.Text(), "-0123456789") == "" {
		return schema.DecimalOf(schema.MaxPrecision, 0)
	}
	return schema.Type{Kind: schema.Double}
}

func isText(raw string) bool {
	return utf8.ValidString(raw) && !strings.ContainsFunc(raw, func(r rune) bool { return r < '\t' })
}
