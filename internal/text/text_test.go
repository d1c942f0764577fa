package text

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/schema"
)

func kind(k schema.Kind) schema.Type { return schema.Type{Kind: k} }

var (
	long      = kind(schema.Long)
	double    = kind(schema.Double)
	timestamp = kind(schema.Timestamp)
	millis    = schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}
)

func TestParseThenPrint(t *testing.T) {
	for _, c := range []struct {
		t          schema.Type
		text, want string
	}{
		{kind(schema.Boolean), "TRUE", "true"},
		{kind(schema.Boolean), "no", "false"},
		{kind(schema.Int), " -2147483648 ", "-2147483648"},
		{long, "9223372036854775807", "9223372036854775807"},
		{long, "-9223372036854775808", "-9223372036854775808"},
		{long, "3.0", "3"},
		{long, "+1.5e3", "1500"},
		{long, "0e999999999999", "0"},
		{double, "1", "1.0"},
		{double, "-0", "-0.0"},
		{double, "1e21", "1e+21"},
		{double, "123456789012345680000", "1.2345678901234568e+20"},
		{double, "1152921504606846976", "1.152921504606847e+18"},
		{double, "-inf", "-Infinity"},
		{double, "NaN", "NaN"},
		{kind(schema.Float), "0.1", "0.1"},
		{schema.DecimalOf(20, 4), "111.11", "111.1100"},
		{schema.DecimalOf(4, 2), "-.050", "-0.05"},
		{schema.DecimalOf(38, 0), "-" + strings.Repeat("9", 38), "-" + strings.Repeat("9", 38)},
		{schema.DecimalOf(38, 38), "1e-38", "0." + strings.Repeat("0", 37) + "1"},
		{kind(schema.String), " a ", " a "},
		{kind(schema.Bytes), "AP8", "AP8="},
		{schema.Type{Kind: schema.Fixed, Size: 2}, "AP8=", "AP8="},
		{kind(schema.Date), "2024/2/29", "2024-02-29"},
		{kind(schema.Date), "0001-01-01 00:00:00", "0001-01-01"},
		{kind(schema.Date), "-0044-03-15", "-0044-03-15"},
		{kind(schema.Time), "12:05 AM", "00:05:00"},
		{kind(schema.Time), "13:45:01.00012", "13:45:01.000120"},
		{timestamp, "2026-01-31", "2026-01-31T00:00:00Z"},
		{timestamp, "2026-01-31 01:00:00.5+05:30", "2026-01-30T19:30:00.500Z"},
		{timestamp, "1969-12-31T23:59:59.999999000Z", "1969-12-31T23:59:59.999999Z"},
		{millis, "1720631224939", "2024-07-10T17:07:04.939Z"},
		{kind(schema.LocalTimestamp), "2026-01-31 13:45", "2026-01-31T13:45:00"},
	} {
		values, err := Parse(c.text, c.t)
		if err != nil {
			t.Errorf("%s %q: %v", c.t, c.text, err)
		} else if got := string(Appender(values, c.t)(nil, 0)); got != c.want {
			t.Errorf("%s %q printed as %q, want %q", c.t, c.text, got, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	point := schema.StructOf(schema.Field{Name: "x", Type: long})
	for _, c := range []struct {
		t          schema.Type
		text, want string
	}{
		{kind(schema.Boolean), "2", "neither"},
		{kind(schema.Int), "2147483648", "out of range"},
		{long, "9223372036854775808", "out of range"},
		{long, "1e999999999999", "out of range"},
		{long, "1.5", "fraction"},
		{long, "", "not a number"},
		{long, "1e", "not a number"},
		{double, "0x1p2", "not a number"},
		{double, "1_000", "not a number"},
		{double, "1e400", "out of range"},
		{double, "9007199254740993", "lose digits"},
		{kind(schema.Float), "16777217", "lose digits"},
		{kind(schema.Float), "1e39", "out of range"},
		{schema.DecimalOf(4, 2), "100", "out of range"},
		{schema.DecimalOf(4, 2), "1.005", "lose digits"},
		{kind(schema.String), "\xff", "UTF-8"},
		{schema.Type{Kind: schema.Enum, Symbols: []string{"a"}}, "b", "symbols"},
		{kind(schema.Bytes), "a b!", "Base64"},
		{schema.Type{Kind: schema.Fixed, Size: 3}, "AP8=", "2 bytes"},
		{kind(schema.Date), "2023-02-29", "not a date"},
		{kind(schema.Date), "03/04/2026", "not a date"},
		{kind(schema.Date), "2026-01-31T01:00:00", "time of day"},
		{kind(schema.Time), "24:00", "not a time"},
		{millis, "2026-01-31T00:00:00.0001Z", "more precise"},
		{timestamp, "2026-01-31T00:00:00.0000000001Z", "not a timestamp"},
		{timestamp, "+300000-01-01", "out of range"},
		{timestamp, "1720631224939", "unit"},
		{millis, "1720631224", "unit"},
		{kind(schema.LocalTimestamp), "2026-01-31T00:00:00+01:00", "time zone"},
		{schema.VectorOf(2, schema.Float32), "[1]", "length 1"},
		{schema.VectorOf(2, schema.Float32), "[1,null]", "null as element 2"},
		{schema.VectorOf(1, schema.Int8), "[128]", "out of range"},
		{schema.ArrayOf(long), "[1] x", "not JSON"},
		{schema.ArrayOf(kind(schema.String)), "[1]", "unasked"},
		{schema.MapOf(long), `{"a":1,"\u0061":2}`, "twice"},
		{point, `{"x":1,"y":null}`, `no member "y"`},
		{point, `{"x":1,"x":1}`, "twice"},
		{point, `{}`, "null or missing"},
		{kind(schema.Variant), `{"a":1e999}`, "VARIANT"},
	} {
		if _, err := Parse(c.text, c.t); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want %q", c.t, c.text, err, c.want)
		}
	}
}

func TestNestedText(t *testing.T) {
	for _, c := range []struct {
		t          schema.Type
		text, want string
	}{
		{schema.ArrayOf(schema.ArrayOf(long)), `[[1, null], null, []]`, `[[[1,null],null,[]]]`},
		{schema.MapOf(kind(schema.Boolean)), `{"é\n": true}`, `[[{"key":"é\n","value":true}]]`},
		{schema.VectorOf(2, schema.Int8), `[-128, "5"]`, `[[-128,5]]`},
		{
			schema.StructOf(schema.Field{Name: "a", Type: long, Nullable: true}, schema.Field{Name: "b", Type: double}),
			`{"b": 0.5}`, `[{"a":null,"b":0.5}]`,
		},
	} {
		values, err := Parse(c.text, c.t)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(values); string(got) != c.want {
			t.Errorf("%s gave %s, want %s", c.text, got, c.want)
		}
	}
}

func TestEveryValueComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	counts := []int64{math.MinInt64, math.MaxInt64}
	for range 5000 {
		counts = append(counts, int64(random.Uint64())>>random.IntN(64))
	}
	for _, count := range counts {
		printed := string(AppendTimestamp(nil, count, 1000, true))
		if back, err := ParseTimestamp(printed, timestamp); err != nil || back != count {
			t.Fatalf("%d printed as %s came back as %d, %v", count, printed, back, err)
		}
		if standard, err := time.Parse(time.RFC3339Nano, printed); printed[0] > '-' && (err != nil || standard.UnixMicro() != count) {
			t.Fatalf("%d printed as %s is %v to package time, %v", count, printed, standard, err)
		}
		printed = string(AppendDate(nil, int64(int32(count))))
		if back, err := ParseDate(printed); err != nil || back != int32(count) {
			t.Fatalf("day %d printed as %s came back as %d, %v", int32(count), printed, back, err)
		}
		value := math.Float64frombits(random.Uint64())
		printed = string(AppendFloat(nil, value, 64))
		if back, err := ParseFloat(printed, 64); err != nil || back != value && !math.IsNaN(value) {
			t.Fatalf("%v printed as %s came back as %v, %v", value, printed, back, err)
		}
	}
}

func FuzzScannerAgreesWithJSONText(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e+3,true,null,"\u00e9\n"]}`, `[1,]`, `01`, `"\ud800"`, `{"a" 1}`, "\"\xff\"", "1\x00", `1.`, ``} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") || len(text) > MaxDepth {
			return
		}
		var s Scanner
		s.Reset(text)
		s.Skip()
		if got, want := s.Fault() == "" && s.Done(), jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)); got != want {
			t.Errorf("%q: valid is %v (%s), want %v", text, got, s.Fault(), want)
		}
	})
}

func FuzzParsedTextPrintsAndParsesAlike(f *testing.F) {
	for _, seed := range []string{"-1.50e2", "2026-01-31T01:02:03.004+01:00", "1:02 pm", "AP8="} {
		f.Add(seed)
	}
	types := []schema.Type{
		long, double, timestamp, millis, kind(schema.Float), kind(schema.Date), kind(schema.Time), kind(schema.Bytes), schema.DecimalOf(38, 9),
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range types {
			values, err := Parse(text, typ)
			if err != nil {
				continue
			}
			printed := string(Appender(values, typ)(nil, 0))
			if back, err := Parse(printed, typ); err != nil || string(Appender(back, typ)(nil, 0)) != printed {
				t.Errorf("%s %q printed as %q came back as %v, %v", typ, text, printed, back, err)
			}
		}
	})
}

func BenchmarkWalkJSON(b *testing.B) {
	text := "[" + strings.Repeat(`{"id":"4f9c2d1e-77aa","ts":1720631224939,"fare":12.75,"city":"Lisbon","paid":true},`, 1000) + "null]"
	b.Run("Scanner", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		var s Scanner
		for b.Loop() {
			s.Reset(text)
			s.Skip()
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
			for err := error(nil); err == nil; {
				_, err = decoder.ReadToken()
			}
		}
	})
}
