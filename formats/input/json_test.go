package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parkalake/parka/schema"
)

func TestJSONFramings(t *testing.T) {
	for _, content := range []string{
		"{\"a\":1}\n{\"a\":2}",
		utf8Mark + "{\"a\":1}\r\n\r\n" + utf8Mark + " {\"a\":2}\r\n",
		`{"a":1}{"a":2}`,
		"{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n",
		`[{"a":1},{"a":2}]`,
		"\n[\n  {\n    \"a\": 1\n  }\n  , {\"\\u0061\": 2}\n]\n",
		"{\"a\":1}\n{\" A\":2}",
	} {
		piped(t, nil, Options{}, content).want(t, `{"a":1} {"a":2}`)
	}
}

func TestJSONInferenceKeepsValues(t *testing.T) {
	var sparse []string
	for i := range 50 {
		sparse = append(sparse, fmt.Sprintf(`{"k%d":1}`, i))
	}
	for values, want := range map[string]string{
		`1 null -9223372036854775808`:    "long",
		`1.0 0.5 "NaN" "-Infinity"`:      "double",
		`1 18446744073709551615`:         "decimal(38,0)",
		`"1" "true" "2026/01/31"`:        "string",
		`null`:                           "string",
		`"2026-01-31"`:                   "date",
		`"2026-01-31T01:02:03.004Z"`:     "timestamp",
		`"2026-01-31T01:02:03"`:          "local-timestamp",
		`[] [1,null]`:                    "array<long>",
		`{"a":[{"b":true}],"c":null}`:    "struct<a: array<struct<b: boolean>>, c: string>",
		`1 "a"`:                          "VARIANT",
		`true 1`:                         "VARIANT",
		`{"a":1} [1]`:                    "VARIANT",
		`{"a":{"b":1}} {"a":{"b":"x"}}`:  "VARIANT",
		`{"a-b":1}`:                      "VARIANT",
		`{"A":2,"a":1}`:                  "VARIANT",
		`{"a":[{"b.c":1}]}`:              "VARIANT",
		`{}`:                             "VARIANT",
		strings.Join(sparse, " "):        "VARIANT",
		nest(`[`, `1`, `]`, 1000):        "VARIANT",
		nest(`{"a":`, `1`, `}`, 32+1):    "VARIANT",
		`"\u0000\"\\\n" "😀" "" "\u001b"`: "string",
	} {
		content := `{"c":` + strings.ReplaceAll(values, " ", `} {"c":`) + "}"
		r := piped(t, nil, Options{}, strings.ReplaceAll(content, " ", "\n"))
		if r.want(t, content); r.err == nil && r.schema.Fields[0].Type.String() != want {
			t.Errorf("%s: got %v, want %s", values, r.schema, want)
		}
	}
	huge := strings.Repeat("9", 50)
	piped(t, nil, Options{}, "{\"c\":1}\n{\"c\":"+huge+"}").want(t, `{"c":"1"} {"c":"`+huge+`"}`)
}

func nest(opener, inside, closer string, depth int) string {
	return strings.Repeat(opener, depth) + inside + strings.Repeat(closer, depth)
}

func TestABatchHasTheColumnsThatItsFileNames(t *testing.T) {
	existing := table(column("a", long), column("b", long), column("v", plain(schema.Variant)))
	dir := folder(t, "1.jsonl", "{\"v\":null}\n{\"a\":1,\"_hoodie_record_key\":\"1\"}", "2.csv", "b\n2\n")
	r := load(t, existing, Options{}, dir)
	if r.want(t, `{"a":null,"v":null} {"a":1,"v":null} {"b":2}`); r.batches[0].Column(1).NullN() != 2 {
		t.Error("JSON's null is not SQL null")
	}
	load(t, existing.Select("b"), Options{IgnoreUnknown: true}, dir).want(t, `{} {} {"b":2}`)
}

func TestJSONRefusals(t *testing.T) {
	existing := table(column("a", long), column("s", str), column("p", schema.StructOf(column("x", long))), column("v", plain(schema.Variant)))
	for content, message := range map[string]string{
		"{\"a\":1}\n\n{\"a\":\"x\"}":           `row 2 (line 3), column "a": cannot store "x" as long`,
		"{\"a\":1,\n{\"a\":2}":                 `row 1: broken JSON`,
		"{\"a\":1}\n{\"a\":2":                  `row 2: broken JSON: it ends where`,
		"{\"a\":1}\n{\"a\":tru}":               `row 2, column "a": broken JSON`,
		"{\"a\":1}\n[1]":                       `row 2: broken JSON: "[1]" stands where an object`,
		"{\"a\":1}\n{\"b\":1}":                 `row 2, column "b": the table has no such column`,
		"[{\"a\":1},\n{\n\"a\":1.5}]":          `row 2 (line 3), column "a": cannot store 1.5 as long`,
		`[{"a":1}`:                             `it ends where a comma or ]`,
		`[{"a":1}] x`:                          `the end of the file`,
		`{"a":1,"a":2}`:                        `"a" appears twice`,
		`{"a":1,"A":2}`:                        `"A" appears twice`,
		`{"s":1}`:                              `unasked`,
		`{"s":{}}`:                             `cannot store an object as string`,
		"{\"s\":\"é\xeb\"}":                    `--encoding`,
		`{"p":{"x":"y"}}`:                      `column "p.x"`,
		`{"p":{"y":1}}`:                        `no member "y"`,
		`{"v":` + nest("[", "", "]", 1e5):      `nested more than 1000 deep`,
		`{"s":"` + strings.Repeat("x", maxRow): `row 1: the row is longer than the limit`,
	} {
		piped(t, existing, Options{}, content).wantRefusal(t, message)
	}
}

func TestJSONAcrossChunks(t *testing.T) {
	const rows = 60_000
	for _, form := range []struct{ opener, row, separator, closer, place string }{
		{"", `{"n":%v,"s":"}\\\"{ ] %s"}`, "\n", "\n", "row 60000,"},
		{"[", `{"n":%v,"s":"}\\\"{ ] %s"}`, ",", "]", "row 60000 (line 1),"},
		{"", "{\n\"n\":%v,\"s\":\"} %s\"}", "\n", "", "row 60000 (line 120000),"},
	} {
		var all []string
		for n := range rows {
			all = append(all, fmt.Sprintf(form.row, n, "padding to fill some chunks"))
		}
		all[5] = fmt.Sprintf(form.row, 5, strings.Repeat("x", 2*chunkSize))
		r, next := piped(t, nil, Options{}, form.opener+strings.Join(all, form.separator)+form.closer), 0
		for _, b := range r.batches {
			for row := range int(b.NumRows()) {
				if b.Column(0).ValueStr(row) != fmt.Sprint(next) {
					t.Fatalf("row %d is %s", next, b.Column(0).ValueStr(row))
				}
				next++
			}
		}
		if next != rows {
			t.Fatalf("got %d rows, %v", next, r.err)
		}
		all[rows-1] = fmt.Sprintf(form.row, true, "")
		piped(t, r.schema, Options{}, form.opener+strings.Join(all, form.separator)+form.closer).wantRefusal(t, form.place)
	}
}
