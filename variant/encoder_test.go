package variant

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	arrowvariant "github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/errs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) Value { return must(ParseJSON([]byte(text))) }

func plainJSON(text []byte) (decoded any) { return *must(&decoded, json.Unmarshal(text, &decoded)) }

func TestNumbersTakeTheNarrowestType(t *testing.T) {
	nines := strings.Repeat("9", maxDigits)
	for typ, numbers := range map[byte][]string{
		typeInt8:      {"0", "127", "-128"},
		typeInt16:     {"128", "-129", "32767"},
		typeInt32:     {"32768", "-2147483648"},
		typeInt64:     {"2147483648", "9223372036854775807", "-9223372036854775808"},
		typeDecimal4:  {"1.10", "0.0", "-99999999.9", "0.000000001"},
		typeDecimal8:  {"100000000.0", "0.0000000001", "-0.999999999999999999"},
		typeDecimal16: {"9223372036854775808", "-9223372036854775809", "18446744073709551616", "1.000000000000000000", nines, "-0." + nines},
		typeDouble:    {"1e+38", "1.5e-7", "5e-324"},
	} {
		for _, number := range numbers {
			if v := parse(number); v.Data[0] != typ<<2 || v.String() != number {
				t.Errorf("%s became %s of type %d, want type %d", number, v, v.Data[0]>>2, typ)
			}
		}
	}
	for number, want := range map[string]float64{nines + "9": 1e39, "0.0" + nines: 0.1, "1E2": 100, "1e-999": 0} {
		if got, _ := parse(number).Float(); got != want || parse(number).Kind() != KindFloat {
			t.Errorf("%s became the %s %v", number, parse(number).Kind(), got)
		}
	}
}

func TestBytesFollowTheFormat(t *testing.T) {
	v := parse(`{"b":[true,"x"],"a":null}`)
	want := Value{
		Metadata: []byte("\x01\x02\x00\x01\x02ba"),
		Data:     []byte("\x02\x02\x01\x00\x08\x00\x09" + "\x03\x02\x00\x01\x03\x04\x05x" + "\x00"),
	}
	if !reflect.DeepEqual(v, want) {
		t.Errorf("got %x %x", v.Metadata, v.Data)
	}
}

func TestTheLastOfARepeatedNameWins(t *testing.T) {
	for _, repeats := range []int{1, 300} {
		v := parse(`{` + strings.Repeat(`"a":"secret","b":0,`, repeats) + `"\u0061":{"a":1,"a":2},"b":3}`)
		if v.String() != `{"a":{"a":2},"b":3}` || v.Validate() != nil || bytes.Contains(v.Data, []byte("secret")) {
			t.Errorf("got %s in %q", v, v.Data)
		}
	}
}

func TestRefusedJSONLeavesTheEncoderUsable(t *testing.T) {
	var e Encoder
	for text, want := range map[string]string{
		"": "empty", " ": "empty", `{"a":1}x`: "byte 8", "1 2": "byte 3", "01": "byte 2", `[1,]`: "invalid", `[1}`: "byte 3",
		`{"a"}`: "byte 5", `{1:2}`: "byte 2", `{"a":`: "EOF", "[": "EOF", "]": "byte 1", "NaN": "byte 1",
		"\"\xff\"": "UTF-8", `"\ud800"`: "invalid", "1e999": "too large",
		strings.Repeat("[", MaxDepth+1): "1000 deep",
	} {
		if _, err := e.Encode([]byte(text)); !errors.Is(err, errs.ErrBadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
		if v, err := e.Encode([]byte(" [1]\n")); err != nil || v.String() != "[1]" {
			t.Fatalf("after %.20q: got %s, %v", text, v, err)
		}
	}
	deepest := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	if v := parse(deepest); v.String() != deepest || v.Validate() != nil {
		t.Errorf("%d levels gave %.50s", MaxDepth, v)
	}
}

// Each size passes a width of count, field number or offset.
func TestArrowReadsLargeContainers(t *testing.T) {
	for _, size := range []struct{ count, text int }{{1, 0}, {255, 63}, {256, 64}, {257, 300}, {66_000, 1}} {
		fields, elements := map[string]any{}, []any{}
		for i := range size.count {
			fields[fmt.Sprint("field number ", i)] = float64(i)
			elements = append(elements, strings.Repeat("x", size.text))
		}
		want := map[string]any{"fields": fields, "elements": elements}
		v := must(ParseJSON(must(json.Marshal(want))))
		theirs := must(must(arrowvariant.New(v.Metadata, v.Data)).MarshalJSON())
		if v.Validate() != nil || !reflect.DeepEqual(plainJSON(theirs), want) || !reflect.DeepEqual(plainJSON([]byte(v.String())), want) {
			t.Fatalf("%+v: the value differs (%v)", size, v.Validate())
		}
		for name, number := range fields {
			if field, _ := v.Get("fields." + name); field.String() != fmt.Sprint(number) {
				t.Fatalf("%+v: %s is %s", size, name, field)
			}
		}
	}
}

func TestOffsetsOfFourBytes(t *testing.T) {
	v := must(Of([]any{make([]byte, 1<<24), "last"}))
	theirs := must(must(arrowvariant.New(v.Metadata, v.Data)).Value().(arrowvariant.ArrayValue).Value(1))
	if ours, _ := v.Index(1); ours.String() != `"last"` || theirs.Value() != "last" {
		t.Errorf("got %s, and arrow-go %v", ours, theirs.Value())
	}
}

func TestEncodeString(t *testing.T) {
	var e Encoder
	for text, want := range map[string]Kind{"": KindString, `{"a`: KindString, strings.Repeat("é", 40): KindString, "\xff": KindBinary} {
		v := e.EncodeString(text)
		if got, _ := v.Bytes(); string(got) != text || v.Kind() != want || v.Validate() != nil {
			t.Errorf("%q became the %s %s", text, v.Kind(), v)
		}
	}
}

func TestEncodingAndPathsDoNotAllocate(t *testing.T) {
	var e Encoder
	document := sampleDocument()
	allocations := testing.AllocsPerRun(20, func() {
		if _, ok := must(e.Encode(document)).Get(`items[3]["price"]`); !ok {
			t.Fatal("no price")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzEncode(f *testing.F) {
	for _, seed := range []string{string(sampleDocument()), `{"a":1,"a":[-0.10,1e5,"\ud83d\ude00"]}`, "123456789012345678901234567890.5"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		input := bytes.Clone(text)
		v, err := ParseJSON(input)
		var want any
		valid := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) && json.Unmarshal(text, &want) == nil
		if valid != (err == nil) && !errors.Is(err, errTooDeep) || !bytes.Equal(input, text) {
			t.Fatalf("valid is %v, but got %v and left %q", valid, err, input)
		}
		if err == nil && (v.Validate() != nil || !reflect.DeepEqual(plainJSON(must(v.AppendJSON(nil))), want)) {
			t.Fatalf("got %s (%v)", v, v.Validate())
		}
	})
}

func TestEncodeFirstStopsAfterOneValue(t *testing.T) {
	var e Encoder
	if v, end, err := e.EncodeFirst([]byte(` {"a":[1]}, "b":2}`)); err != nil || end != 10 || v.String() != `{"a":[1]}` {
		t.Errorf("got %s up to %d, and error %v", v, end, err)
	}
	if _, _, err := e.EncodeFirst([]byte(`{"a":[1}, 2`)); err == nil {
		t.Error("broken JSON was encoded")
	}
}
