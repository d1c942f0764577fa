package conform

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

var (
	i8, i32, i64 = arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	f32, f64     = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	utf, binary  = arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
	words        = &arrow.DictionaryType{IndexType: i8, ValueType: utf}
	localNanos   = &arrow.TimestampType{Unit: arrow.Nanosecond}

	long, str = kind(schema.Long), kind(schema.String)
	millis    = schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}
	pair      = schema.VectorOf(2, schema.Float32)
	point     = schema.StructOf(schema.Field{Name: "x", Type: long}, schema.Field{Name: "y", Type: str, Nullable: true})
)

func kind(k schema.Kind) schema.Type { return schema.Type{Kind: k} }

func decimal(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func member(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func batchOf(values arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{member("c", values.DataType())}, nil), []arrow.Array{values}, int64(values.Len()))
}

// sliced returns the rows as a slice that starts within a longer array.
func sliced(t *testing.T, from arrow.DataType, rows string) arrow.RecordBatch {
	t.Helper()
	values, _, err := array.FromJSON(memory.DefaultAllocator, from, strings.NewReader("["+rows+","+rows+",null]"))
	if err != nil {
		t.Fatal(err)
	}
	half := int64(values.Len() / 2)
	return batchOf(array.NewSlice(values, half, 2*half))
}

func target(t schema.Type, nullable bool) *schema.Schema {
	return &schema.Schema{Fields: []schema.Field{{Name: "c", Type: t, Nullable: nullable}}}
}

func show(values arrow.Array, t schema.Type) string {
	var rows []string
	for row := range values.Len() {
		switch {
		case values.IsNull(row):
			rows = append(rows, "-")
		case t.Kind == schema.Variant:
			rows = append(rows, variantAt(values, row).String())
		case t.Scalar():
			rows = append(rows, string(text.Appender(values, t)(nil, row)))
		default:
			rows = append(rows, strings.Join(strings.Fields(values.ValueStr(row)), ""))
		}
	}
	return strings.Join(rows, " ")
}

type conversion struct {
	from arrow.DataType
	rows string
	to   schema.Type
	want string
}

func check(t *testing.T, convert func(arrow.RecordBatch, *schema.Schema) (arrow.RecordBatch, error), cases []conversion) {
	for _, c := range cases {
		batch, err := convert(sliced(t, c.from, c.rows), target(c.to, true))
		if err != nil {
			t.Errorf("%s %s to %s: %v", c.from, c.rows, c.to, err)
		} else if got := show(batch.Column(0), c.to); got != c.want {
			t.Errorf("%s %s to %s gave %s, want %s", c.from, c.rows, c.to, got, c.want)
		}
	}
}

func TestInputConverts(t *testing.T) {
	check(t, Input, []conversion{
		{i64, `-5, null`, kind(schema.Int), "-5 -"},
		{arrow.PrimitiveTypes.Uint8, `255`, long, "255"},
		{arrow.PrimitiveTypes.Uint64, `18446744073709551615`, schema.DecimalOf(20, 0), "18446744073709551615"},
		{i64, `9007199254740992`, kind(schema.Double), "9007199254740992.0"},
		{i64, `1720631224939`, millis, "2024-07-10T17:07:04.939Z"},
		{f64, `0.1, null`, kind(schema.Float), "0.1 -"},
		{f64, `3, null`, long, "3 -"},
		{f32, `123456792`, kind(schema.Int), "123456792"},
		{f64, `4611686018427387904, -9223372036854775808`, long, "4611686018427387904 -9223372036854775808"},
		{f32, `0.1`, schema.DecimalOf(4, 2), "0.10"},
		{arrow.FixedWidthTypes.Float16, `1.5`, kind(schema.Float), "1.5"},
		{decimal(10, 2), `"111.11"`, schema.DecimalOf(20, 4), "111.1100"},
		{decimal(20, 4), `"111.1100"`, schema.DecimalOf(10, 2), "111.11"},
		{decimal(10, 2), `"0.10"`, kind(schema.Double), "0.1"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `"-1.5"`, schema.DecimalOf(3, 2), "-1.50"},
		{localNanos, `"1969-12-31T23:59:59.999"`, millis, "1969-12-31T23:59:59.999Z"},
		{localNanos, `"2026-01-31T00:00:00"`, kind(schema.Date), "2026-01-31"},
		{arrow.FixedWidthTypes.Date32, `"2026-01-31"`, kind(schema.LocalTimestamp), "2026-01-31T00:00:00"},
		{arrow.FixedWidthTypes.Time32s, `"13:45:00"`, kind(schema.Time), "13:45:00"},
		{utf, `"12", null`, long, "12 -"},
		{utf, `"[1, 2]"`, pair, "[1,2]"},
		{arrow.BinaryTypes.LargeString, `"é", null, ""`, str, "é - "},
		{arrow.BinaryTypes.StringView, `"longer than twelve", null`, str, "longer than twelve -"},
		{binary, `"AP8="`, schema.Type{Kind: schema.Fixed, Size: 2}, "AP8="},
		{words, `"7", null, "8", "7"`, long, "7 - 8 7"},
		{arrow.RunEndEncodedOf(i32, utf), `"a", "a", "b"`, str, "a a b"},
		{arrow.Null, `null`, pair, "-"},
		{f64, `null`, point, "-"},
		{extensions.NewUUIDType(), `"00112233-4455-6677-8899-aabbccddeeff", null`, str, "00112233-4455-6677-8899-aabbccddeeff -"},
		{arrow.LargeListOf(i32), `[1, null], null, []`, schema.ArrayOf(long), "[1,null] - []"},
		{arrow.ListViewOf(i32), `[1], null, [2, 3]`, schema.ArrayOf(long), "[1] - [2,3]"},
		{arrow.ListOf(f64), `[1, 2], null, [3, 4]`, pair, "[1,2] - [3,4]"},
		{arrow.FixedSizeListOf(2, i64), `null, [-128, 2]`, schema.VectorOf(2, schema.Int8), "- [-128,2]"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 8}, `"AACAPwAAAEA="`, pair, "[1,2]"},
		{arrow.MapOf(utf, i32), `[{"key":"a","value":1}], null`, schema.MapOf(long), `[{"key":"a","value":1}] -`},
		{arrow.StructOf(member("x", i8)), `{"x":1}, null`, point, `{"x":1,"y":null} -`},
		{utf, `"{\"a\":1}", "null", null, "plain"`, kind(schema.Variant), `{"a":1} null - "plain"`},
		{
			arrow.StructOf(member("a", arrow.ListOf(f64)), member("b", decimal(5, 2)), member("c", utf), member("d", i8)),
			`{"a":[0.5,null],"b":"1.25","c":"1","d":3}, null`, kind(schema.Variant), `{"a":[0.5,null],"b":1.25,"c":"1","d":3} -`,
		},
	})
}

func TestInputRefusesTheSecondRow(t *testing.T) {
	for _, c := range []conversion{
		{i64, `1, 2147483648`, kind(schema.Int), "out of range"},
		{i64, `1, 9007199254740993`, kind(schema.Double), "lose digits"},
		{i64, `1, 9223372036854775807`, kind(schema.Double), "lose digits"},
		{i64, `null, 1`, str, "unasked"},
		{i64, `null, 1`, kind(schema.Boolean), "does not convert"},
		{f64, `1, 1.5`, long, "fraction"},
		{f64, `1, 1e39`, kind(schema.Float), "out of range"},
		{f64, `1, 0.125`, schema.DecimalOf(4, 2), "lose digits"},
		{decimal(20, 2), `"1", "100"`, schema.DecimalOf(4, 2), "out of range"},
		{decimal(20, 4), `"1", "1.0001"`, schema.DecimalOf(10, 2), "lose digits"},
		{decimal(30, 2), `"1", "12345678901234567.89"`, kind(schema.Double), "lose digits"},
		{localNanos, `0, 1`, kind(schema.Timestamp), "more precise"},
		{&arrow.TimestampType{Unit: arrow.Second}, `0, 9223372036855`, kind(schema.Timestamp), "out of range"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "+01:00"}, `null, 0`, kind(schema.LocalTimestamp), "time zone"},
		{binary, `"YQ==", "ww==", "qQ=="`, str, "UTF-8"},
		{utf, `"a", "b"`, schema.Type{Kind: schema.Enum, Symbols: []string{"a"}}, "symbols"},
		{words, `null, "x", "1"`, long, "not a number"},
		{arrow.ListOf(f32), `[1, 2], [1]`, pair, "length 1"},
		{arrow.FixedSizeListOf(2, f32), `null, [1, null]`, pair, "null as element 2"},
		{arrow.ListOf(i32), `[1], [128]`, schema.VectorOf(1, schema.Int8), "out of range"},
		{arrow.ListOf(arrow.ListOf(f64)), `[[1, 2], [3]], [[], [0.5]]`, schema.ArrayOf(schema.ArrayOf(long)), "fraction"},
		{arrow.StructOf(member("x", i8)), `null, {"x":null}`, point, `column "c.x": the value is null`},
		{arrow.MapOf(utf, i64), `[], [{"key":"a","value":1},{"key":"a","value":2}]`, schema.MapOf(long), "twice"},
		{arrow.StructOf(member("value", binary), member("metadata", binary)), `null, {"metadata":"AQAA","value":"DA=="}`, kind(schema.Variant), "VARIANT"},
	} {
		_, err := Input(sliced(t, c.from, c.rows), target(c.to, true))
		if bad := new(errs.InputError); !errors.As(err, &bad) || bad.Row != 2 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s to %s: got %v, want %q in row 2", c.from, c.rows, c.to, err, c.want)
		}
	}
}

func TestInputChecksNamesAndNulls(t *testing.T) {
	other := &schema.Schema{Fields: []schema.Field{{Name: "d", Type: long}}}
	for want, c := range map[string]struct {
		batch  arrow.RecordBatch
		target *schema.Schema
	}{
		`no member "z"`:           {sliced(t, arrow.StructOf(member("x", i64), member("z", i64)), `{"x":1}`), target(point, true)},
		`row 2, column "c": the `: {sliced(t, i64, `1, null`), target(long, false)},
		`row 3, column "c": the `: {sliced(t, words, `"a", "a", null`), target(str, false)},
		`row 1, column "d": the `: {sliced(t, i64, `1`), other},
	} {
		if _, err := Input(c.batch, c.target); !errors.Is(err, errs.ErrBadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestValuesUnderANullAreNotJudged(t *testing.T) {
	wrong, nulls := sliced(t, utf, `"1", "x"`).Column(0), sliced(t, i8, `1, null`).Column(0)
	parents := assemble(arrow.StructOf(member("x", utf)), nulls, nil, wrong)
	batch, err := Input(batchOf(parents), target(point, true))
	if err != nil || show(batch.Column(0), point) != `{"x":1,"y":null} -` {
		t.Fatalf("got %v, %v", batch, err)
	}
	if batch.Column(0).(*array.Struct).Field(0).NullN() != 0 {
		t.Error("a member that allows no null has one")
	}
	vectors := assemble(arrow.FixedSizeListOf(2, f32), nulls, nil, sliced(t, f32, `1, 2, 3, null`).Column(0))
	if batch, err = Input(batchOf(vectors), target(pair, true)); err != nil {
		t.Fatal(err)
	}
	if got := show(batch.Column(0).(*array.FixedSizeList).ListValues(), kind(schema.Float)); got != "1.0 2.0 0.0 0.0" {
		t.Errorf("the elements are %s", got)
	}
}

func TestInputSharesMemory(t *testing.T) {
	source := sliced(t, arrow.FixedSizeListOf(2, f32), `[1, 2]`)
	batch, err := Input(source, target(pair, false))
	if err != nil {
		t.Fatal(err)
	}
	elements := func(b arrow.RecordBatch) []float32 {
		return raw[float32](b.Column(0).(*array.FixedSizeList).ListValues())
	}
	if &elements(batch)[0] != &elements(source)[2] {
		t.Error("the vector was copied")
	}
}

func TestTypedValuesKeepTheirTypeInAVariant(t *testing.T) {
	for want, source := range map[variant.Kind]arrow.RecordBatch{
		variant.KindFloat:     sliced(t, f64, `"NaN"`),
		variant.KindBinary:    sliced(t, binary, `"AP8="`),
		variant.KindTimestamp: sliced(t, arrow.FixedWidthTypes.Timestamp_ms, `5`),
	} {
		batch, err := Input(source, target(kind(schema.Variant), true))
		if err != nil || variantAt(batch.Column(0), 0).Kind() != want {
			t.Errorf("got %v, %v, want %s", batch, err, want)
		}
	}
}

func TestRandomRowsInTheTablesOwnTypesAreUnchanged(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := testrows.Schema(random, testrows.Options{})
		source := testrows.Batch(random, s, random.IntN(20))
		batch, err := Input(source, s)
		if err == nil {
			err = array.ValidateRecordFull(batch)
		}
		if err != nil || !slices.Equal(testrows.Rows(batch), testrows.Rows(source)) {
			t.Fatalf("seed %d, %s: %v", seed, s, err)
		}
		asVariants := new(schema.Schema)
		for _, field := range s.Fields {
			asVariants.Fields = append(asVariants.Fields, schema.Field{Name: field.Name, Type: kind(schema.Variant), Nullable: true})
		}
		if _, err := Input(source, asVariants); err != nil {
			t.Fatalf("seed %d, %s as variants: %v", seed, s, err)
		}
	}
}

func TestStoredPromotes(t *testing.T) {
	check(t, Stored, []conversion{
		{i32, `1, null`, long, "1 -"},
		{i64, `16777217`, kind(schema.Float), "16777216.0"},
		{f32, `0.5`, kind(schema.Double), "0.5"},
		{i64, `-7`, str, "-7"},
		{f64, `1, 1e7, -1.5e-4`, str, "1.0 1.0E7 -1.5E-4"},
		{utf, `"a"`, kind(schema.Bytes), "YQ=="},
		{binary, `"YQ=="`, str, "a"},
		{decimal(10, 2), `"111.11"`, schema.DecimalOf(20, 4), "111.1100"},
		{i64, `5`, kind(schema.Time), "00:00:00.000005"},
		{arrow.FixedWidthTypes.Timestamp_ms, `1720631224939`, kind(schema.Timestamp), "2024-07-10T17:07:04.939Z"},
		{arrow.FixedWidthTypes.Timestamp_us, `1720631224939`, millis, "2024-07-10T17:07:04.939Z"},
		{arrow.ListOf(arrow.StructOf(member("gone", utf), member("x", i32))), `[{"x":1}]`, schema.ArrayOf(point), `[{"x":1,"y":null}]`},
	})
}

func TestStoredRefusesNarrowing(t *testing.T) {
	for _, c := range []conversion{
		{from: i64, rows: `1`, to: kind(schema.Int)},
		{from: f64, rows: `1`, to: kind(schema.Float)},
		{from: utf, rows: `"1"`, to: long},
		{from: decimal(10, 2), rows: `"1"`, to: schema.DecimalOf(10, 4)},
	} {
		if _, err := Stored(sliced(t, c.from, c.rows), target(c.to, true)); !errors.Is(err, errs.ErrUnsupported) || errors.Is(err, errs.ErrBadInput) {
			t.Errorf("%s to %s: got %v", c.from, c.to, err)
		}
	}
}

func TestFloatsBecomeIntegersOnlyExactly(t *testing.T) {
	for _, value := range []string{`0.5`, `9223372036854775808`, `-1e19`, `"NaN"`, `"Inf"`} {
		if _, err := Input(sliced(t, f64, value), target(long, true)); !errors.Is(err, errs.ErrBadInput) {
			t.Errorf("%s as a long: got %v", value, err)
		}
	}
	if _, err := Input(sliced(t, f32, `2147483648`), target(kind(schema.Int), true)); !errors.Is(err, errs.ErrBadInput) {
		t.Errorf("2^31 as an int: got %v", err)
	}
}

func TestSubnormalHalvesKeepTheirValue(t *testing.T) {
	halves := array.NewFloat16Builder(memory.DefaultAllocator)
	for _, bits := range []uint16{0x0001, 0x83ff, 0x0400} {
		halves.Append(float16.FromBits(bits))
	}
	batch, err := Input(batchOf(halves.NewArray()), target(kind(schema.Float), true))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := raw[float32](batch.Column(0)), []float32{0x1p-24, -0x3ffp-24, 0x1p-14}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAVariantWithoutBytesIsRefused(t *testing.T) {
	to := kind(schema.Variant)
	_, err := Input(sliced(t, to.Arrow(), `null, {"metadata": "", "value": ""}`), target(to, true))
	if bad, ok := errors.AsType[*errs.InputError](err); !ok || bad.Row != 2 {
		t.Errorf("got %v, want a refusal of row 2", err)
	}
}

func TestAnInt8VectorHoldsIntegersInAVariant(t *testing.T) {
	codes := schema.Field{Name: "codes", Type: schema.VectorOf(1, schema.Int8)}
	batch, err := Input(sliced(t, arrow.StructOf(codes.Arrow()), `{"codes": [-7]}`), target(kind(schema.Variant), true))
	if err != nil {
		t.Fatal(err)
	}
	element, _ := variantAt(batch.Column(0), 0).Get("codes[0]")
	if n, ok := element.Int(); !ok || n != -7 {
		t.Errorf("got the %s %s", element.Kind(), element)
	}
}
