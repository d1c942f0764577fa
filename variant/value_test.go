package variant

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	peer "github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/internal/errs"
)

const noNames = "\x01\x00\x00"

func raw(metadata, data string) Value { return Value{Metadata: []byte(metadata), Data: []byte(data)} }

func TestPrimitivesOfAnotherWriter(t *testing.T) {
	for _, c := range []struct {
		value peer.Value
		kind  Kind
		json  string
	}{
		{peer.Null(), KindNull, `null`},
		{peer.Bool(false), KindBool, `false`},
		{peer.Int64(-1), KindInt, `-1`},
		{peer.Decimal8(-5, 3), KindDecimal, `-0.005`},
		{peer.Float(0.1), KindFloat, `0.1`},
		{peer.Double(math.Inf(-1)), KindFloat, `"-Infinity"`},
		{peer.Double(math.NaN()), KindFloat, `"NaN"`},
		{peer.String("<\"\n"), KindString, `"<\"\n"`},
		{peer.Binary([]byte{0xff}), KindBinary, `"/w=="`},
		{peer.UUID(uuid.NameSpaceDNS), KindUUID, `"6ba7b810-9dad-11d1-80b4-00c04fd430c8"`},
		{peer.Date(-1), KindDate, `"1969-12-31"`},
		{peer.Time(3_600_000_001), KindTime, `"01:00:00.000001"`},
		{peer.Timestamp(-1), KindTimestamp, `"1969-12-31T23:59:59.999999Z"`},
		{peer.TimestampNanos(1), KindTimestamp, `"1970-01-01T00:00:00.000000001Z"`},
		{peer.TimestampNTZ(1e6), KindLocalTimestamp, `"1970-01-01T00:00:01"`},
		{peer.TimestampNTZNanos(1e6), KindLocalTimestamp, `"1970-01-01T00:00:00.001"`},
	} {
		v := raw(noNames, string(peer.Encode(new(peer.MetadataBuilder), c.value)))
		if v.Kind() != c.kind || v.String() != c.json || v.Validate() != nil {
			t.Errorf("got the %s %s, want the %s %s", v.Kind(), v, c.kind, c.json)
		}
	}
}

func TestAccessorsTakeOnlyTheirKinds(t *testing.T) {
	for want, goValue := range map[string]any{
		"": nil, "bool=true": true, "int=7 float=7 decimal=7": 7, "float=-2.5 decimal=-2.50": json.Number("-2.50"), "float=0.5": 0.5,
		"text=a bytes=[97]": "a", "bytes=[1]": []byte{1}, "time=1970-01-01 00:00:01 +0000 UTC": time.Unix(1, 0),
	} {
		var got []string
		note := func(name string) func(any, bool) {
			return func(value any, ok bool) {
				if ok {
					got = append(got, fmt.Sprint(name, "=", value))
				}
			}
		}
		v := must(Of(goValue))
		note("bool")(v.Bool())
		note("int")(v.Int())
		note("float")(v.Float())
		note("decimal")(v.Decimal())
		note("text")(v.Text())
		note("bytes")(v.Bytes())
		note("time")(v.Time())
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", v, got, want)
		}
	}
}

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		d := Decimal{High: rng.Int64() >> (1 + rng.IntN(120)), Low: rng.Uint64() >> rng.IntN(64), Scale: rng.IntN(maxDigits + 1)}
		unscaled := new(big.Int).Lsh(big.NewInt(d.High), 64)
		if unscaled.Add(unscaled, new(big.Int).SetUint64(d.Low)); rng.IntN(2) == 0 {
			d, _ = d.negated(), unscaled.Neg(unscaled)
		}
		want := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.Scale)), nil))
		nearest, _ := want.Float64()
		if parsed, _ := parse(d.String()).Decimal(); d.String() != want.FloatString(d.Scale) || d.Float() != nearest || parsed != d {
			t.Fatalf("%s: printed %s, near %v, parsed as %s", want.FloatString(d.Scale), d, d.Float(), parsed)
		}
	}
}

func TestGet(t *testing.T) {
	v := parse(`{"items":[{"sku":"A"},[5]],"a.b":{"":null},"it's":1}`)
	for path, want := range map[string]string{
		"": v.String(), "items[0].sku": `"A"`, "items[1][0]": "5", `["a.b"]['']`: "null", `["it's"]`: "1",
		"a.b": "", "items[2]": "", "items[-1]": "", "items.0": "", "[0]": "", "items[0]sku": "", "items[0": "", "items.": "", `["a.b`: "",
	} {
		if got, ok := v.Get(path); ok != (want != "") || ok && got.String() != want || ok == got.IsZero() {
			t.Errorf("%s: got %s, %v, want %q", path, got, ok, want)
		}
	}
}

func TestFieldsInSparksOrder(t *testing.T) {
	var b builder
	b.reset()
	at := b.open()
	var names []string
	for _, first := range []string{"a", "\U0001F600", "\uFF5E"} {
		for i := range searchThreshold {
			names = append(names, fmt.Sprintf("%s%02d", first, i))
			b.field([]byte(names[len(names)-1]))
			b.int(int64(len(names) - 1))
		}
	}
	b.insertHeader(at, basicObject, b.parts, 1)
	v := must(b.finish())
	for i, name := range names {
		if field, _ := v.Field(name); field.String() != fmt.Sprint(i) || v.Validate() != nil {
			t.Fatalf("%s is %s (%v)", name, field, v.Validate())
		}
	}
}

func TestMalformedValues(t *testing.T) {
	doubling := "\x00"
	for range 40 {
		doubling = "\x03\x02\x00\x00" + string([]byte{byte(len(doubling))}) + doubling
	}
	for _, c := range []struct {
		value Value
		want  error
	}{
		{raw("", "\x00"), errMetadata},
		{raw("\x02\x00\x00", "\x00"), errMetadata},
		{raw("\x01\x01\x00\x05a", "\x00"), errMetadata},
		{raw(noNames, ""), errTruncated},
		{raw(noNames, "\x54"), errTruncated},
		{raw(noNames, "\x13\xff\xff\xff\xff\x00"), errTruncated},
		{raw(noNames, "\x05\xff"), errUTF8},
		{raw(noNames, "\x20\x27\x01\x00\x00\x00"), errDecimal},
		{raw(noNames, "\x44"+strings.Repeat("\xff", 8)), errTimeOfDay},
		{raw(noNames, "\x02\x01\x00\x00\x01\x00"), errFieldName},
		{raw("\x01\x01\x00\x01a", "\x02\x02\x00\x00\x00\x01\x02\x00\x00"), errOrder},
		{raw(noNames, doubling), errOverlap},
	} {
		if err := c.value.Validate(); !errors.Is(err, c.want) || !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%x: got %v, want %v", c.value.Data, err, c.want)
		}
		exercise(t, c.value.Metadata, c.value.Data)
	}
}

func TestASmallValueCannotStandForHugeText(t *testing.T) {
	v := parse("[" + strings.Repeat(`{"a":0},`, 1000) + "0]")
	v.Metadata = parse(`{"` + strings.Repeat("a", 1<<20) + `":0}`).Metadata
	if err := v.Decode(new(any)); !errors.Is(err, errLongNames) {
		t.Errorf("got %v", err)
	}
}

func everyType() map[string]any {
	return map[string]any{
		"null": nil, "bool": true, "int": int64(-70000), "single": float32(0.1), "double": 0.1, "text": strings.Repeat("é", 40),
		"decimal": Decimal{High: -2, Low: 1, Scale: 4}, "bytes": []byte{0, 1}, "id": uuid.NameSpaceDNS,
		"micros": time.UnixMicro(1).UTC(), "nanos": time.Unix(0, 1).UTC(), "list": []any{[]any{}, map[string]any{"int": int64(1)}},
	}
}

func TestGoValuesKeepTheirTypes(t *testing.T) {
	v := must(Of(everyType()))
	var got map[string]any
	if err := v.Decode(&got); err != nil || !reflect.DeepEqual(got, everyType()) {
		t.Errorf("got %v, %v", got, err)
	}
	if err := v.Decode(new(int)); !errors.Is(err, errs.ErrInvalid) {
		t.Errorf("an object went into an int with %v", err)
	}
}

func TestOf(t *testing.T) {
	type tagged struct {
		Name  string `json:"name"`
		Inner Value  `json:"inner"`
	}
	inner := parse(`{"z":1.50,"name":[]}`)
	v := must(Of([]any{
		uint64(math.MaxUint64), (*int)(nil), []int(nil), new(int8(3)), &inner, Value{}, json.RawMessage(`{"b":1}`),
		map[int]bool{1: true}, [2]string{"a"}, &tagged{Name: "n", Inner: inner},
	}))
	want := `[18446744073709551615,null,null,3,{"name":[],"z":1.50},null,{"b":1},{"1":true},["a",""],{"inner":{"name":[],"z":1.50},"name":"n"}]`
	if v.String() != want || v.Validate() != nil {
		t.Errorf("got %s", v)
	}
	var decoded tagged
	if last, _ := v.Index(v.Len() - 1); last.Decode(&decoded) != nil || decoded.Inner.String() != inner.String() {
		t.Errorf("decoded %+v", decoded)
	}
	if sqlNull, jsonNull := must(Of(Value{})), must(Of(nil)); !sqlNull.IsZero() || jsonNull.Kind() != KindNull {
		t.Error("SQL null and JSON null are confused")
	}
}

func TestOfRefuses(t *testing.T) {
	loop, pointerLoop := map[string]any{}, new(any)
	loop["self"], *pointerLoop = &loop, pointerLoop
	for i, value := range []any{loop, pointerLoop, "\xff", map[string]int{"\xff": 1}, make(chan int), Decimal{Scale: 39}, time.Unix(1<<60, 0)} {
		if _, err := Of(value); !errors.Is(err, errs.ErrBadInput) {
			t.Errorf("value %d: got %v", i, err)
		}
	}
}

// exercise calls everything on any bytes. What passes Validate must convert.
func exercise(t *testing.T, metadata, data []byte) {
	v := Value{Metadata: slices.Clip(metadata), Data: slices.Clip(data)}
	first, _ := v.Index(0)
	field, _ := v.Get("list[1].int")
	parts := []Value{v, first, field}
	for _, part := range v.Fields() {
		parts = append(parts, part)
	}
	for _, part := range parts {
		part.Bool()
		part.Int()
		part.Float()
		part.Decimal()
		part.Bytes()
		part.Time()
	}
	text, printErr := v.AppendJSON(nil)
	if printErr == nil && !json.Valid(text) {
		t.Fatalf("printed %s", text)
	}
	if v.Validate() != nil {
		return
	}
	copied, copyErr := Of(v)
	if err := errors.Join(printErr, copyErr, v.Decode(new(any)), copied.Validate()); err != nil {
		t.Fatalf("%x %x is valid, but gave %v", metadata, data, err)
	}
}

func TestDamageNeverPanics(t *testing.T) {
	v := must(Of(everyType()))
	whole, split := slices.Concat(v.Metadata, v.Data), len(v.Metadata)
	for bit := range 8 * len(whole) {
		flipped := bytes.Clone(whole)
		flipped[bit/8] ^= 1 << (bit % 8)
		exercise(t, flipped[:split], flipped[split:])
	}
	for size := range whole {
		cut := Value{Metadata: whole[:min(size, split)], Data: v.Data}
		if size >= split {
			cut.Data = whole[split:size]
		}
		if exercise(t, cut.Metadata, cut.Data); cut.Validate() == nil {
			t.Fatalf("%d bytes pass for all %d", size, len(whole))
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, v := range []Value{must(Of(everyType())), must(ParseJSON(sampleDocument())), parse("[1.5,[]]")} {
		f.Add(v.Metadata, v.Data)
	}
	f.Fuzz(exercise)
}
