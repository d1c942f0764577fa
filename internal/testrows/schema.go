// Package testrows makes random schemas and rows for property tests, and turns
// rows into text that can be compared. Equal seeds give equal results.
package testrows

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/parkalake/parka/schema"
)

// Options narrows the schemas that Schema makes.
type Options struct {
	// Without lists kinds that appear at no depth. One scalar kind must remain.
	Without []schema.Kind
	// NoInt8Vectors leaves only FLOAT and DOUBLE vectors.
	NoInt8Vectors bool
}

const (
	maxColumns = 8
	maxMembers = 3
	maxDepth   = 3
)

// Schema returns a valid schema of columns named c0, c1 and so on.
func Schema(rng *rand.Rand, options Options) *schema.Schema {
	maker := schemaMaker{rng: rng, options: options}
	return &schema.Schema{Fields: maker.fields("c", 1+rng.IntN(maxColumns), 0)}
}

type schemaMaker struct {
	rng     *rand.Rand
	options Options
}

func (m schemaMaker) fields(prefix string, count, depth int) []schema.Field {
	fields := make([]schema.Field, count)
	for i := range fields {
		fields[i] = m.field(depth)
		fields[i].Name = fmt.Sprint(prefix, i)
	}
	return fields
}

func (m schemaMaker) field(depth int) schema.Field {
	nullable := m.rng.IntN(3) > 0
	return schema.Field{Type: m.typeAt(depth), Nullable: nullable, NullLast: nullable && m.rng.IntN(4) == 0}
}

func (m schemaMaker) kind(depth int) schema.Kind {
	var kinds []schema.Kind
	for kind := schema.Boolean; kind <= schema.Variant; kind++ {
		nests := kind == schema.Array || kind == schema.Map || kind == schema.Struct
		switch {
		case slices.Contains(m.options.Without, kind), kind == schema.Vector && depth > 0, nests && depth == maxDepth:
		case nests:
			kinds = append(kinds, kind, kind)
		default:
			kinds = append(kinds, kind)
		}
	}
	return pick(m.rng, kinds...)
}

func (m schemaMaker) typeAt(depth int) schema.Type {
	t := schema.Type{Kind: m.kind(depth)}
	switch t.Kind {
	case schema.Time, schema.Timestamp, schema.LocalTimestamp:
		t.Unit = pick(m.rng, schema.Micros, schema.Millis)
	case schema.Fixed:
		t.Size = pick(m.rng, 1, 3, 8, 16, 21)
	case schema.Enum:
		t.Symbols = []string{"RED", "GREEN", "b", "_4"}[:1+m.rng.IntN(4)]
	case schema.Decimal:
		precision := pick(m.rng, 1, 9, 10, 18, 19, schema.MaxPrecision, 1+m.rng.IntN(schema.MaxPrecision))
		if t = schema.DecimalOf(precision, m.rng.IntN(precision+1)); m.rng.IntN(4) == 0 {
			t.Size = 0
		}
	case schema.Array, schema.Map:
		elem := m.field(depth + 1)
		t.Elem = &elem
	case schema.Struct:
		t.Fields = m.fields("f", 1+m.rng.IntN(maxMembers), depth+1)
	case schema.Vector:
		t.Dimension, t.Element = pick(m.rng, 1, 2, 3, 8, 17), pick(m.rng, schema.Float32, schema.Float64, schema.Int8)
		if t.Element == schema.Int8 && m.options.NoInt8Vectors {
			t.Element = schema.Float32
		}
	}
	return t
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
