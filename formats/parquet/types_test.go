package parquet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func wantColumn(t *testing.T, data []byte, want schema.Type, values string) {
	t.Helper()
	got := read(t, data, nil)
	if !arrow.TypeEqual(got[0].Column(0).DataType(), want.Arrow()) {
		t.Fatalf("got %s, want %s", got[0].Column(0).DataType(), want.Arrow())
	}
	sameRows(t, texts(got...), texts(columnOf(t, want.Arrow(), values)))
}

func TestTypesThatHudiLacks(t *testing.T) {
	numbers, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, c := range []struct {
		stored       arrow.DataType
		want         schema.Type
		values, read string
	}{
		{numbers.Int8, of(schema.Int), `[-128, null, 127]`, ""},
		{numbers.Uint16, of(schema.Int), `[65535, null]`, ""},
		{numbers.Uint32, of(schema.Long), `[4294967295, null, 1]`, ""},
		{numbers.Uint64, schema.DecimalOf(20, 0), `["18446744073709551615", null, "1"]`, ""},
		{fixed.Float16, of(schema.Float), `[-1.5, null, 65504, 0]`, ""},
		{fixed.Timestamp_ns, of(schema.Timestamp), `[-1000, null, 2000]`, `[-1, null, 2]`},
		{fixed.Time64ns, of(schema.Time), `[5000, null]`, `[5, null]`},
		{arrow.Null, of(schema.String), `[null, null]`, ""},
		{extensions.NewUUIDType(), of(schema.String), `[null, "00112233-4455-6677-8899-aabbccddeeff"]`, ""},
	} {
		t.Run(c.stored.String(), func(t *testing.T) {
			if c.read == "" {
				c.read = c.values
			}
			wantColumn(t, peerWrite(t, columnOf(t, c.stored, c.values)), c.want, c.read)
		})
	}
}

func TestNullTypeTakesTheWantedType(t *testing.T) {
	want := schemaOf(optional("v", of(schema.Long)))
	batch := read(t, peerWrite(t, columnOf(t, arrow.Null, `[null, null]`)), want)[0]
	if !batch.Schema().Equal(want.Arrow()) || batch.Column(0).NullN() != 2 {
		t.Fatal(batch)
	}
}

// retype changes the only leaf of a file in its footer.
func retype(t *testing.T, data []byte, change func(*format.SchemaElement)) []byte {
	return editFooter(t, data, func(f *meta.File) {
		leaf := &f.Schema[len(f.Schema)-1]
		change(leaf)
		f.Groups[0].Chunks[0].Pages.Type = leaf.Type.V
	})
}

func TestOlderScalars(t *testing.T) {
	// The values are noon on Julian days 2440588 and 2440587.
	int96 := writeJSON(t, schema.Type{Kind: schema.Fixed, Size: 12}, `["AICnSEonAACMPSUA", null, "AICnSEonAACLPSUA"]`)
	wantColumn(t, retype(t, int96, func(e *format.SchemaElement) { e.Type.V = format.Int96 }),
		of(schema.Timestamp), `[43200000000, null, -43200000000]`)

	toDecimal := func(e *format.SchemaElement) {
		e.ConvertedType.Set(deprecated.Decimal)
		e.Precision.Set(30)
		e.Scale.Set(2)
	}
	// The bytes are 0100, ff, and eighteen times ff.
	decimals := writeJSON(t, of(schema.Bytes), `["AQA=", null, "/w==", "////////////////////////"]`)
	wantColumn(t, retype(t, decimals, toDecimal), schema.DecimalOf(30, 2), `["2.56", null, "-0.01", "-0.01"]`)
	_, err := tryRead(retype(t, writeJSON(t, of(schema.Bytes), `["AQAAAAAAAAAAAAAAAAAAAAAA"]`), toDecimal), nil)
	wantError(t, err, errs.ErrCorrupt, "overflows")

	for _, annotation := range []deprecated.ConvertedType{deprecated.UTF8, deprecated.Enum, deprecated.Json} {
		text := retype(t, writeJSON(t, of(schema.Bytes), `["e30="]`), func(e *format.SchemaElement) { e.ConvertedType.Set(annotation) })
		wantColumn(t, text, of(schema.String), `["{}"]`)
	}
}

func TestLostNanosecondsNameTheRow(t *testing.T) {
	batch := columnOf(t, arrow.ListOf(arrow.FixedWidthTypes.Timestamp_ns), `[[1000], [], [0], [2000, null, 0], null, [3000, 3001]]`)
	_, err := tryRead(peerWrite(t, batch, peer.WithMaxRowGroupLength(3)), nil)
	wantError(t, err, errs.ErrBadInput, `row 6, column "v": the value has nanoseconds`)
}

func TestColumnWithoutTypeFailsOnlyWhenAsked(t *testing.T) {
	odd := columnOf(t, arrow.MapOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int32), `[[{"key": 1, "value": 2}]]`)
	id := columnOf(t, arrow.PrimitiveTypes.Int64, `[7]`).Column(0)
	s := arrow.NewSchema([]arrow.Field{odd.Schema().Field(0), {Name: "id", Type: id.DataType()}}, nil)
	data := peerWrite(t, array.NewRecordBatch(s, []arrow.Array{odd.Column(0), id}, 1))

	sameRows(t, open(t, data).Columns(), []string{"v", "id"})
	sameRows(t, texts(read(t, data, schemaOf(optional("id", of(schema.Long))))...), []string{"id=7"})
	_, err := open(t, data).Schema()
	wantError(t, err, errs.ErrBadInput, `column "v": Hudi has no type`)
	_, err = tryRead(data, schemaOf(optional("v", of(schema.Long))))
	wantError(t, err, errs.ErrBadInput, `column "v": Hudi has no type`)
}

// TestOlderContainers respells the schema of a file in ways that keep its levels.
func TestOlderContainers(t *testing.T) {
	type elements = []format.SchemaElement
	required := func(t schema.Type) schema.Type { return schema.Type{Kind: schema.Array, Elem: &schema.Field{Type: t}} }
	twoLevel := func(name string) func(elements) elements {
		return func(e elements) elements {
			e[3].Name, e[3].RepetitionType.V = name, format.Repeated
			return slices.Delete(e, 2, 3)
		}
	}
	single := required(schema.StructOf(optional("a", of(schema.Int))))
	for name, c := range map[string]struct {
		stored  schema.Type
		values  string
		respell func(elements) elements
	}{
		"primitive": {required(of(schema.Int)), `[[1, 2], [], null]`, twoLevel("element")},
		"array":     {single, `[[{"a": 1}, {}], null]`, twoLevel("array")},
		"tuple":     {single, `[[{"a": 1}, {}], null]`, twoLevel("v_tuple")},
		"bag": {schema.ArrayOf(of(schema.Int)), `[[1, null], []]`, func(e elements) elements {
			e[2].Name, e[3].Name = "bag", "array"
			return e
		}},
		"bare repeated field": {schema.StructOf(schema.Field{Name: "a", Type: single}), `[{"a": [{"a": 1}]}, {"a": []}, null]`, func(e elements) elements {
			e[4].Name, e[4].RepetitionType.V = "a", format.Repeated
			return slices.Delete(e, 2, 4)
		}},
		"MAP_KEY_VALUE": {schema.MapOf(of(schema.Int)), `[[{"key": "k", "value": 1}], []]`, func(e elements) elements {
			e[1].ConvertedType.V, e[1].LogicalType.Value = deprecated.MapKeyValue, nil
			return e
		}},
	} {
		t.Run(name, func(t *testing.T) {
			data := editFooter(t, writeJSON(t, c.stored, c.values), func(f *meta.File) { f.Schema = c.respell(f.Schema) })
			wantColumn(t, data, c.stored, c.values)
		})
	}
}

func TestEncodings(t *testing.T) {
	e, fixed := peer.Encodings, schema.Type{Kind: schema.Fixed, Size: 5}
	for encoding, types := range map[peer.Encoding][]schema.Type{
		e.DeltaBinaryPacked:    {of(schema.Int), of(schema.Long)},
		e.DeltaLengthByteArray: {of(schema.String)},
		e.DeltaByteArray:       {of(schema.String)},
		e.ByteStreamSplit:      {of(schema.Float), of(schema.Double), of(schema.Long), fixed},
		e.RLE:                  {of(schema.Boolean)},
	} {
		for _, stored := range types {
			t.Run(fmt.Sprint(encoding, "/", stored), func(t *testing.T) {
				batch := testrows.Batch(rand.New(rand.NewPCG(1, 0)), schemaOf(optional("v", stored)), 9000)
				data := peerWrite(t, batch, peer.WithDictionaryDefault(false), peer.WithEncoding(encoding), peer.WithDataPageSize(8<<10))
				if used := open(t, data).meta.Groups[0].Chunks[0].Pages.Encodings; !slices.Contains(used, format.Encoding(encoding)) {
					t.Fatalf("the peer wrote %v", used)
				}
				sameRows(t, texts(read(t, data, nil)...), texts(batch))
			})
		}
	}
}

func TestWantDecidesWhatIsAVector(t *testing.T) {
	vector, fixed := schema.VectorOf(2, schema.Int8), schema.Type{Kind: schema.Fixed, Size: 2}
	for _, c := range []struct {
		data      []byte
		want, got schema.Type
	}{
		{writeJSON(t, fixed, `["AQI="]`), vector, vector},
		{writeJSON(t, fixed, `["AQI="]`), schema.VectorOf(3, schema.Int8), fixed},
		{writeJSON(t, vector, `[[1, 2]]`), fixed, fixed},
	} {
		if got := read(t, c.data, schemaOf(optional("v", c.want)))[0].Column(0).DataType(); !arrow.TypeEqual(got, c.got.Arrow()) {
			t.Errorf("wanting %s gave %s, not %s", c.want, got, c.got)
		}
	}
}

func TestListsThatBelieTheFooter(t *testing.T) {
	for values, text := range map[string]string{
		`[[1, 2], null, [1]]`: `row 3, column "v": the list has 1 elements`,
		`[[1, null]]`:         "an element is null",
		`[[1, 200]]`:          "an element is 200",
	} {
		data := editFooter(t, writeJSON(t, schema.ArrayOf(of(schema.Int)), values), func(f *meta.File) {
			f.Pairs = []meta.Pair{{Key: "hoodie.vector.columns"}}
			f.Pairs[0].Value.Set("v:VECTOR(2, INT8)")
		})
		_, err := tryRead(data, nil)
		wantError(t, err, errs.ErrBadInput, text)
	}
}
