package expr

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

const null = "∅"

func plain(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

func field(name string, t schema.Type) schema.Field {
	return schema.Field{Name: name, Type: t, Nullable: true}
}

func column(t testing.TB, f schema.Field, texts ...string) arrow.Array {
	t.Helper()
	builder := text.NewBuilder(f, len(texts))
	for _, value := range texts {
		if value == null {
			builder.AppendEmpty()
		} else if err := builder.AppendText(value); err != nil {
			t.Fatal(err)
		}
	}
	return builder.Array()
}

// sample has five rows, which sit behind an offset in their arrays.
func sample(t testing.TB) (*schema.Schema, arrow.RecordBatch) {
	s, arrays := &schema.Schema{}, []arrow.Array(nil)
	add := func(name string, of schema.Type, texts ...string) {
		s.Fields = append(s.Fields, field(name, of))
		arrays = append(arrays, column(t, field(name, of), append([]string{texts[1]}, texts...)...))
	}
	add("n", plain(schema.Int), "1", "2", "3", "-2147483648", null)
	add("big", plain(schema.Long), "9007199254740992", "9007199254740993", "9223372036854775807", "-9223372036854775808", null)
	add("d", plain(schema.Double), "19.99", "NaN", "-0.0", "Infinity", "9007199254740992")
	add("f", plain(schema.Float), "0.1", "2", "-Infinity", "NaN", null)
	add("price", schema.DecimalOf(10, 2), "19.99", "2", "0.10", "-0.01", null)
	add("city", plain(schema.String), "Oslo", "it's", "", "100%_é", null)
	add("ok", plain(schema.Boolean), "true", "false", "true", "false", null)
	add("date", plain(schema.Date), "2026-01-01", "2026-01-02", "1969-12-31", "1970-01-01", null)
	add("timestamp", schema.Type{Kind: schema.Timestamp, Unit: schema.Millis},
		"2026-01-01T00:00:00Z", "2026-01-01T12:00:00.001Z", "1969-12-31T23:59:59.999Z", "1970-01-01T00:00:00Z", null)
	add("wall", plain(schema.LocalTimestamp), "2026-01-02T01:00:00", "2026-01-01T23:00:00", null, null, null)
	add("clock", plain(schema.Time), "09:30:00", "23:59:59.999999", null, null, null)
	add("raw", plain(schema.Bytes), "AQI=", "", "/w==", null, null)
	add("place", schema.StructOf(field("zip", plain(schema.Int)), field("tags", schema.ArrayOf(plain(schema.String)))),
		`{"zip":1,"tags":["a","b"]}`, `{"zip":2,"tags":[]}`, `{"tags":[null,"c"]}`, null, `{"zip":5}`)
	add("counts", schema.MapOf(plain(schema.Long)), `{"a":1,"a b":2}`, `{"A":3}`, `{}`, `{"a":null}`, null)
	add("bits", schema.VectorOf(2, schema.Int8), "[1,-2]", "[3,4]", null, "[0,0]", null)
	add("v", plain(schema.Variant),
		`{"n":1,"price":19.99,"items":[{"sku":"x"}],"a b":true}`, `{"n":2.0,"items":[]}`, `{"n":3e0,"price":null}`, `null`, null)
	add("w", plain(schema.Variant), `5`, `"5"`, `true`, `[5]`, `5.5`)
	add("two words", plain(schema.Int), "1", "0", "0", "0", "0")
	return s, array.NewRecordBatch(s.Arrow(), arrays, 6).NewSlice(1, 6)
}

func matches(t testing.TB, f *Filter, batch arrow.RecordBatch) []int {
	t.Helper()
	selection, err := f.Select(batch)
	if err != nil {
		t.Fatal(err)
	}
	var rows []int
	for _, span := range selection.Spans {
		for row := range int(span.Len) {
			rows = append(rows, int(span.Start)+row)
		}
	}
	return rows
}

type label string

var (
	two     = 2
	eastern = time.FixedZone("", 2*60*60)
)

// filterCases give the value of each row of the sample: T, F or a dot for NULL.
var filterCases = []struct {
	where, want string
	args        []any
}{
	{where: "n = 2", want: "FTFF."},
	{where: "N <> 2 aNd n != 3", want: "TFFT."},
	{where: "2 < n", want: "FFTF."},
	{where: "n < 2.5", want: "TTFT."},
	{where: "n = 2.5", want: "FFFF."},
	{where: "n = 2.0 OR n = '3'", want: "FTTF."},
	{where: "n < 1e30 AND n > -1e30", want: "TTTT."},
	{where: "n = 4294967297", want: "FFFF."},
	{where: "big = 9007199254740993", want: "FTFF."},
	{where: "big < 9223372036854775808", want: "TTTT."},
	{where: "big > -9223372036854775808.5", want: "TTTT."},
	{where: "big >= 9223372036854775807.5", want: "FFFF."},
	{where: "big < 'NaN'", want: "TTTT."},
	{where: "d = 19.99", want: "TFFFF"},
	{where: "d = 0", want: "FFTFF"},
	{where: "d = 'NaN'", want: "FTFFF"},
	{where: "d > 'Infinity'", want: "FTFFF"},
	{where: "d >= 1e400", want: "FTFTF"},
	{where: "d = 1e400", want: "FFFFF"},
	{where: "d IN (0, 'NaN')", want: "FTTFF"},
	{where: "f = 0.1", want: "TFFF."},
	{where: "price = 19.990", want: "TFFF."},
	{where: "price > 19.989999999999999999999999999999999999999999", want: "TFFF."},
	{where: "price <= -0.005", want: "FFFT."},
	{where: "price < 1e100", want: "TTTT."},
	{where: "price = d", want: "TFFF."},
	{where: "price = n", want: "FTFF."},
	{where: "n = f", want: "FTFF."},
	{where: "city = 'it''s'", want: "FTFF."},
	{where: "city < 'a'", want: "TFTT."},
	{where: "city IN ('', 'Oslo')", want: "TFTF."},
	{where: "city LIKE '%s%'", want: "TTFF."},
	{where: "city NOT LIKE '_slo'", want: "FTTT."},
	{where: `city LIKE '100\%\__'`, want: "FFFT."},
	{where: "city LIKE '%!%%' ESCAPE '!'", want: "FFFT."},
	{where: `city LIKE '\' ESCAPE ''`, want: "FFFF."},
	{where: "city LIKE NULL", want: "....."},
	{where: "ok", want: "TFTF."},
	{where: "NOT ok OR n = 1 AND FALSE", want: "FTFT."},
	{where: "ok OR TRUE", want: "TTTTT"},
	{where: "ok AND NULL", want: ".F.F."},
	{where: "n = NULL", want: "....."},
	{where: "n IS NOT NULL", want: "TTTTF"},
	{where: "n NOT IN (1, NULL)", want: "F...."},
	{where: "n IN (1.5, price)", want: "FTFF."},
	{where: "2 IN (n, 7)", want: "FTFF."},
	{where: "n NOT BETWEEN 2 AND 3", want: "TFFT."},
	{where: "n BETWEEN NULL AND 2", want: "..F.."},
	{where: "1 = 1.0 AND 'a' < 'b' AND 'ab' LIKE 'a_' AND 1 < 1e999", want: "TTTTT"},
	{where: "date >= '2026-01-01'", want: "TTFF."},
	{where: "date < '2026-01-01 00:00:01'", want: "TFTT."},
	{where: "date > TIMESTAMP '1969-12-31 12:00:00'", want: "TTFT."},
	{where: "date = timestamp", want: "TFFT."},
	{where: "timestamp = DATE '2026-01-01'", want: "TFFF."},
	{where: "timestamp = '2026-01-01T02:00:00+02:00'", want: "TFFF."},
	{where: "timestamp > '1969-12-31 23:59:59.9985'", want: "TTTT."},
	{where: "timestamp = '1969-12-31 23:59:59.9995'", want: "FFFF."},
	{where: "clock < '10:00:00'", want: "TF..."},
	{where: "raw = 'AQI='", want: "TFF.."},
	{where: "place.ZIP >= 2", want: "FT..T"},
	{where: "place.tags[1] = 'c'", want: "F.T.."},
	{where: "place.tags[0] IS NULL", want: "FTTTT"},
	{where: "place IS NULL", want: "FFFTF"},
	{where: "counts.a = 1", want: "T...."},
	{where: `counts['a b'] = 2 OR counts["A"] = 3`, want: "TT..."},
	{where: "bits[1] < 0", want: "TF.F."},
	{where: "bits[2] IS NULL", want: "TTTTT"},
	{where: "`two words` = 1 AND \"two words\" = 1", want: "TFFFF"},
	{where: "v.n = n", want: "TTT.."},
	{where: "v.n IN (2, 3)", want: "FTT.."},
	{where: "v.n > 1.5", want: "FTT.."},
	{where: "v.price = d AND v.price = price", want: "T...."},
	{where: "v.items[0].sku LIKE 'x%'", want: "T...."},
	{where: `v["a b"]`, want: "T...."},
	{where: "v.N = 1", want: "....."},
	{where: "v IS NULL", want: "FFFFT"},
	{where: "v IS JSON NULL", want: "FFFTF"},
	{where: "v.price IS NULL", want: "FTFTT"},
	{where: "v.price IS NOT JSON NULL", want: "TTFTT"},
	{where: "w = 5", want: "T...F"},
	{where: "w != '5'", want: ".F..."},
	{where: "w IN (5, '5')", want: "TT..."},
	{where: "w > v.n", want: "T...."},
	{where: "w[0] = 5", want: "...T."},
	{"city = ?", "FFFF.", []any{"x' OR '1'='1"}},
	{"city = ? OR city = '?'", "TFFF.", []any{label("Oslo")}},
	{"n = ? OR n = ?", "FTTF.", []any{&two, uint8(3)}},
	{"n = ?", ".....", []any{(*int)(nil)}},
	{"? IS NULL OR n = ?", "TTTTT", []any{nil, nil}},
	{"n IN (?, 3)", "TTTF.", []any{[]int{1, 2}}},
	{"n IN (?)", "FFFFF", []any{[]string{}}},
	{"n IN (?)", "T....", []any{[]any{1, nil}}},
	{"n = ?", "FTFF.", []any{sql.NullInt64{Int64: 2, Valid: true}}},
	{"big < ?", "TTTT.", []any{uint64(math.MaxUint64)}},
	{"big = ?", "FFFT.", []any{float64(math.MinInt64)}},
	{"price = ? AND ? < d", "FFTF.", []any{0.1, math.Inf(-1)}},
	{"d = ?", "FTFFF", []any{math.NaN()}},
	{"raw IN (?)", "TFF..", []any{[]byte{1, 2}}},
	{"raw = ?", "FFT..", []any{[1]byte{255}}},
	{"timestamp = ?", "FTFF.", []any{time.Date(2026, 1, 1, 14, 0, 0, 1_999_999, eastern)}},
	{"date = ?", "FTFF.", []any{time.Date(2026, 1, 2, 1, 0, 0, 0, eastern)}},
	{"wall = ?", "TF...", []any{time.Date(2026, 1, 2, 1, 0, 0, 0, eastern)}},
	{"timestamp < ?", "TTTT.", []any{time.Unix(1<<60, 0)}},
}

func truthTable(t *testing.T, where string, args []any, s *schema.Schema, batch arrow.RecordBatch) string {
	t.Helper()
	table := []byte(strings.Repeat(".", int(batch.NumRows())))
	for mark, source := range map[byte]string{'T': where, 'F': "NOT (" + where + ")"} {
		f, err := Compile(source, args, s)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		for _, row := range matches(t, f, batch) {
			if table[row] != '.' {
				t.Fatalf("%s is both TRUE and FALSE in row %d", where, row)
			}
			table[row] = mark
		}
	}
	return string(table)
}

func TestFilters(t *testing.T) {
	s, batch := sample(t)
	for _, c := range filterCases {
		if got := truthTable(t, c.where, c.args, s, batch); got != c.want {
			t.Errorf("%s with %v: got %s, want %s", c.where, c.args, got, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	s, _ := sample(t)
	for _, c := range []struct {
		where, want string
		args        []any
	}{
		{where: "", want: "position 1: expected a column or a value at the end"},
		{where: "city = 'é' AND citty = 'a'", want: `position 16: there is no column "citty"; did you mean "city"?`},
		{where: `city = "Oslo"`, want: "put text in single quotes"},
		{where: "city = 'Oslo", want: "position 8: this ' is never closed"},
		{where: "city = 5", want: "city (string) cannot be compared with a number"},
		{where: "city = n", want: "city (string) cannot be compared with n (int)"},
		{where: "n = 'x'", want: `"x" is not a number`},
		{where: "n = 0x10", want: "0x10 is not a number"},
		{where: "n = 1e99999999999", want: "1000 digits"},
		{where: "n", want: "expected a comparison"},
		{where: "n = 1 && ok", want: "write AND"},
		{where: "n = 1 n = 2", want: "expected AND, OR or the end, not n"},
		{where: "n = 1; DROP TABLE t", want: "unexpected ';'"},
		{where: "(n = 1", want: "expected ) at the end"},
		{where: "n IN ()", want: "expected a column or a value, not )"},
		{where: "n NOT 1", want: "expected IN, BETWEEN or LIKE"},
		{where: "n LIKE '1%'", want: "LIKE is for text"},
		{where: "n IS JSON NULL", want: "only a VARIANT"},
		{where: `city LIKE 'a\b'`, want: "ESCAPE ''"},
		{where: "lower(city) = 'a'", want: "no functions"},
		{where: "date > 2026-01-01", want: "single quotes"},
		{where: "date = '2026-02-30'", want: `cannot read "2026-02-30" as date`},
		{where: "wall = '2026-01-01T00:00:00+02:00'", want: "time zone"},
		{where: "place = 1", want: "cannot be compared as a whole"},
		{where: "place.zap = 1", want: `place has no field "zap"; did you mean "zip"?`},
		{where: "place.tags.x = 1", want: "takes an index"},
		{where: "place.tags[-1] = 'a'", want: "an index from 0"},
		{where: "city.x = 1", want: "has no parts"},
		{where: "'n' = 1", want: "a column's name goes bare"},
		{where: strings.Repeat("(", 1e5), want: "nested more than"},
		{where: strings.Repeat("NOT ", 1e5), want: "nested more than"},
		{where: "n = ?", want: "needs argument 1"},
		{"city = '?'", "0 ? for 1 arguments", []any{"a"}},
		{"n = ?", "write IN (?)", []any{[]int{1}}},
		{"n = ?", "cannot be a struct {}", []any{struct{}{}}},
		{"city = ?", "cannot be compared with bytes", []any{[16]byte{}}},
	} {
		_, err := Compile(c.where, c.args, s)
		if !errors.Is(err, errs.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.where, err, c.want)
		}
	}
}

func TestSelectRefusesOtherRows(t *testing.T) {
	s, _ := sample(t)
	f, err := Compile("n = 1 OR place.zip = N", nil, s)
	if err != nil || !slices.Equal(f.Columns(), []string{"n", "place"}) {
		t.Fatal(f, err)
	}
	for _, other := range []schema.Field{field("m", plain(schema.Int)), field("n", plain(schema.Long))} {
		if _, err := f.Select(single(other, column(t, other, "1"))); !errors.Is(err, errs.ErrInvalid) {
			t.Errorf("%v: got %v", other, err)
		}
	}
}

func single(f schema.Field, values arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{f.Arrow()}, nil), []arrow.Array{values}, int64(values.Len()))
}

func variantBatch(values ...variant.Value) (*schema.Schema, arrow.RecordBatch) {
	f := field("v", plain(schema.Variant))
	builder := text.NewBuilder(f, len(values))
	for _, value := range values {
		_ = builder.AppendVariant(value)
	}
	return &schema.Schema{Fields: []schema.Field{f}}, single(f, builder.Array())
}

func TestTypedVariants(t *testing.T) {
	moment := time.Date(2026, 1, 1, 0, 0, 0, 1, time.UTC)
	var values []variant.Value
	for _, goValue := range []any{float32(0.1), 0.1, moment, []byte("a"), "2026-01-02"} {
		value, err := variant.Of(goValue)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	s, batch := variantBatch(values...)
	for arg, want := range map[any]string{0.1: "TT...", moment: "..T..", "2026-01-02": "..F.T", [1]byte{'a'}: "...T."} {
		if got := truthTable(t, "v = ?", []any{arg}, s, batch); got != want {
			t.Errorf("%v: got %s, want %s", arg, got, want)
		}
	}
}

func TestDamagedVariantIsNotMissing(t *testing.T) {
	value, err := variant.ParseJSON([]byte(`{"a":123456}`))
	if err != nil {
		t.Fatal(err)
	}
	value.Data = value.Data[:len(value.Data)-1]
	s, batch := variantBatch(value)
	for _, where := range []string{"v.a IS NULL", "v.a = 1", "v.a = v.b"} {
		f, _ := Compile(where, nil, s)
		if _, err := f.Select(batch); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%s: got %v", where, err)
		}
	}
	p, _ := Project([]string{"v.a"}, s)
	if _, err := p.Apply(batch); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("projection: got %v", err)
	}
}

func TestMayMatchPrunes(t *testing.T) {
	s, _ := sample(t)
	known := map[string]Stats{
		"n":     {MinMax: column(t, field("", plain(schema.Int)), "10", "20"), Rows: 9},
		"price": {MinMax: column(t, field("", schema.DecimalOf(10, 2)), "1", "10"), Nulls: -1},
		"city":  {MinMax: column(t, field("", plain(schema.String)), "Lima", "Oslo"), Nulls: 1, Rows: 9},
		"big":   {MinMax: column(t, field("", plain(schema.Int)), "1", "1"), Rows: 9},
		"v":     {Nulls: 9, Rows: 9},
	}
	for want, filters := range map[bool][]string{
		false: {
			"n < 10", "n = 15.5", "NOT n <= 20", "n IN (9, 21)", "n NOT IN (1, NULL)", "n IS NULL", "n < price", "n = NULL", "big IS NULL",
			"city LIKE 'P%'", "city LIKE 'K%'", "n > 20 OR city = 'Z'", "ok AND price > 10", "v.a = 1", "v.a IS NOT NULL", "FALSE",
		},
		true: {
			"n <= 10", "n != 10", "n IN (9, 20)", "n = price", "city IS NULL", "price IS NULL", "city LIKE 'L%'", "city LIKE '%x'",
			"big = 5", "ok", "ok IS NULL", "ok IS NOT NULL", "v.a IS NULL", "place.zip IS NULL",
		},
	} {
		for _, where := range filters {
			f, err := Compile(where, nil, s)
			if err != nil || f.MayMatch(func(name string) Stats { return known[name] }) != want {
				t.Errorf("%s: want %v; error %v", where, want, err)
			}
		}
	}
}

func TestProject(t *testing.T) {
	s, batch := sample(t)
	p, err := Project([]string{"N", "two words", "`city`", "place.tags[1]", " counts['a b']", "bits[1]", "city"}, s)
	if err != nil {
		t.Fatal(err)
	}
	const wantSchema = "N int, two words int, city string, place.tags[1] string, counts['a b'] long, bits[1] int"
	if got := p.Schema().String(); got != wantSchema || fmt.Sprint(p.Columns()) != "[n two words city place counts bits]" {
		t.Errorf("got %s from %v", got, p.Columns())
	}
	projected, err := p.Apply(batch)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`N=1 two words=1 city="Oslo" place.tags[1]="b" counts['a b']=2 bits[1]=-2`,
		`N=2 two words=0 city="it's" place.tags[1]=null counts['a b']=null bits[1]=4`,
	}
	if got := testrows.Rows(projected)[:2]; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, bad := range []string{"", "citty", "city x", "place.", "place.zip x", "[0]", "v['a"} {
		if _, err := Project([]string{bad}, s); !errors.Is(err, errs.ErrInvalid) {
			t.Errorf("%q: got %v", bad, err)
		}
	}
	if all, err := Project(nil, s); err != nil || !all.Schema().Equal(s) {
		t.Error(all, err)
	}
}

func TestProjectVariant(t *testing.T) {
	s, batch := sample(t)
	p, _ := Project([]string{"v.price", "v.items[0]"}, s)
	projected, err := p.Apply(batch)
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range []string{"19.99 ∅ null ∅ ∅", `{"sku":"x"} ∅ ∅ ∅ ∅`} {
		var got []string
		parts := projected.Column(c).(*array.Struct)
		for row := range parts.Len() {
			if got = append(got, null); parts.IsValid(row) {
				got[row] = variantAt(parts, row).String()
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func variantAt(parts *array.Struct, row int) variant.Value {
	return variant.Value{Metadata: parts.Field(0).(*array.Binary).Value(row), Data: parts.Field(1).(*array.Binary).Value(row)}
}

func FuzzCompile(f *testing.F) {
	s, batch := sample(f)
	for _, c := range filterCases {
		f.Add(c.where)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if p, err := Project([]string{source}, s); err == nil {
			if _, err := p.Apply(batch); err != nil {
				t.Fatal(err)
			}
		}
		filter, err := Compile(source, []any{"a", 1}[:min(strings.Count(source, "?"), 2)], s)
		if err != nil {
			if !errors.Is(err, errs.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if len(matches(t, filter, batch)) > 0 && !filter.MayMatch(func(string) Stats { return Stats{} }) {
			t.Fatal("pruned with nothing known")
		}
	})
}

func BenchmarkSelect(b *testing.B) {
	const rows = 1 << 16
	rng := rand.New(rand.NewPCG(1, 1))
	s, _ := sample(b)
	s = s.Select("big", "d", "price", "city", "v")
	arrays := make([]arrow.Array, len(s.Fields))
	for c, format := range []string{"%d", "%d.5", "%d.25", "city-%d", `{"kind":"tap","user":{"id":%d}}`} {
		texts := make([]string, rows)
		for row := range texts {
			texts[row] = fmt.Sprintf(format, rng.IntN(1e5))
		}
		arrays[c] = column(b, s.Fields[c], texts...)
	}
	batch := array.NewRecordBatch(s.Arrow(), arrays, rows)
	for _, where := range []string{
		"big < 1000", "d < 1000", "price < 1000", "city = 'city-1'", "city LIKE '%999%'", "big IN (?)", "v.user.id < 1000", "big = d",
	} {
		f, err := Compile(where, []any{rng.Perm(1000)}[:strings.Count(where, "?")], s)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(where, func(b *testing.B) {
			for b.Loop() {
				if _, err := f.Select(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
