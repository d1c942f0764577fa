package testrows

import (
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

// Batch returns valid rows in the schema's Arrow form, rich in nulls, empty
// values and extremes. Half of all batches are slices of larger ones.
//
// Dates and timestamps lie in the years 1 to 9999. Floats include NaN and the
// infinities, except in vectors. The members of a null struct may hold anything.
func Batch(rng *rand.Rand, s *schema.Schema, rows int) arrow.RecordBatch {
	before, after := 0, 0
	if rng.IntN(2) == 0 {
		before, after = 1+rng.IntN(11), rng.IntN(3)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, s.Arrow())
	columns := make([]arrow.Array, len(s.Fields))
	for i, f := range s.Fields {
		filler := filler{rng: rng, nullShare: pick(rng, 0, 0.05, 0.2, 0.2, 0.2, 0.2, 0.5, 0.5, 0.9, 1)}
		for range before + rows + after {
			filler.field(builder.Field(i), f)
		}
		columns[i] = array.NewSlice(builder.Field(i).NewArray(), int64(before), int64(before+rows))
	}
	return array.NewRecordBatch(s.Arrow(), columns, int64(rows))
}

type filler struct {
	rng       *rand.Rand
	nullShare float64
}

func (f filler) field(builder array.Builder, field schema.Field) {
	valid := !field.Nullable || f.rng.Float64() >= f.nullShare
	switch t := field.Type; {
	case t.Kind == schema.Vector:
		f.vector(builder.(*array.FixedSizeListBuilder), t, valid)
	case t.Kind == schema.Struct && (valid || f.rng.IntN(2) == 0):
		b := builder.(*array.StructBuilder)
		b.AppendValues([]bool{valid})
		for i, member := range t.Fields {
			f.field(b.FieldBuilder(i), member)
		}
	case !valid:
		builder.AppendNull()
	case t.Kind == schema.Array:
		b := builder.(*array.ListBuilder)
		b.Append(true)
		for range f.length() {
			f.field(b.ValueBuilder(), *t.Elem)
		}
	case t.Kind == schema.Map:
		f.entries(builder.(*array.MapBuilder), t)
	case t.Kind == schema.Variant:
		f.variant(builder.(*array.StructBuilder))
	default:
		appendScalar(f.rng, builder, t)
	}
}

func (f filler) length() int { return pick(f.rng, 0, 0, 1, 1, 2, 3, 5) }

func (f filler) entries(b *array.MapBuilder, t schema.Type) {
	b.Append(true)
	keys := []string{"", "k", "a.b", "ключ", "Z"}
	for _, i := range f.rng.Perm(len(keys))[:f.length()] {
		b.KeyBuilder().(*array.StringBuilder).Append(keys[i])
		f.field(b.ItemBuilder(), *t.Elem)
	}
}

func (f filler) vector(b *array.FixedSizeListBuilder, t schema.Type, valid bool) {
	b.AppendValues([]bool{valid})
	for range t.Dimension {
		value := 0.0
		if valid {
			value = pick(f.rng, 0, -128, 127, 200*f.rng.Float64()-100, 2*f.rng.Float64()-1)
		}
		switch elements := b.ValueBuilder().(type) {
		case *array.Float32Builder:
			elements.Append(float32(value))
		case *array.Float64Builder:
			elements.Append(value)
		case *array.Int8Builder:
			elements.Append(int8(value))
		}
	}
}

func (f filler) variant(b *array.StructBuilder) {
	v, err := variant.ParseJSON([]byte(pick(f.rng,
		`null`, `true`, `""`, `"é\n"`, `-1.10`, `2.5e-300`, `18446744073709551616`, `{}`, `[]`, `[1,"a",null,{"b":[]}]`,
		fmt.Sprint(f.rng.Int64()), fmt.Sprintf(`{"z":%d,"a":{"z":"%x"}}`, f.rng.IntN(1000), f.rng.Uint64()))))
	if err != nil {
		panic(err)
	}
	b.Append(true)
	b.FieldBuilder(0).(*array.BinaryBuilder).Append(v.Metadata)
	b.FieldBuilder(1).(*array.BinaryBuilder).Append(v.Data)
}
