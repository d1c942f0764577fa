package input

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/text/encoding/unicode"

	"github.com/parkalake/parka/schema"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name,fare,day\n1,\"Zoë, Z\",1234.5,2026-01-31\n2,Al,0.25,2026-03-04\n"
	const want = `{"id":1,"name":"Zoë, Z","fare":1234.5,"day":"2026-01-31"} {"id":2,"name":"Al","fare":0.25,"day":"2026-03-04"}`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	semicolons := with(", ", ", ", ",", ";")
	target := piped(t, nil, Options{}, clean).schema
	for name, content := range map[string]string{
		"clean":              clean,
		"byte-order mark":    utf8Mark + clean,
		"UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"gzip":               gzipped(clean[:30]) + gzipped(clean[30:]),
		"zstd":               zstded(clean),
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"no last newline":    strings.TrimSpace(clean),
		"blank rows":         "\n" + with("\n", "\n \n,,,\n"),
		"semicolons":         semicolons,
		"tabs":               with(", ", ", ", ",", "\t"),
		"sep line":           "sep=^\r\n" + with(", ", ", ", ",", "^"),
		"padded":             with(", ", ", ", ",", ", "),
		"title":              "Trips\nExported,today\n\n" + clean,
		"title in a sheet":   "Trips" + strings.Repeat(",", strings.Count(strings.SplitN(clean, "\n", 2)[0], ",")) + "\n" + clean,
		"title alone":        "Trips\n" + clean,
		"trailing separator": with("\n", ",\n"),
		"in the rows only":   with("day\n", "day\n", "\n", ",\n"),
		"in the header only": with("day\n", "day,\n"),
		"decimal comma":      strings.NewReplacer("1234.5", "1.234,5", "0.25", "0,25").Replace(semicolons),
		"thousands":          with("1234.5", `"1,234.5"`),
		"day first":          with("2026-01-31", "31/01/2026", "2026-03-04", "04/03/2026"),
		"month first":        with("2026-01-31", "1/31/2026", "2026-03-04", "3/4/2026"),
		"month names":        with("2026-01-31", "31-Jan-2026", "2026-03-04", `"March 4, 2026"`),
	} {
		t.Run(name, func(t *testing.T) {
			piped(t, nil, Options{}, content).want(t, want)
			piped(t, target, Options{}, content).want(t, want)
		})
	}
	piped(t, target, Options{}, with("id,name,fare", " ID ,Name,FARE")).want(t, want)
	piped(t, nil, Options{Encoding: "windows-1252"}, with("ë", "\xeb")).want(t, want)
}

func TestCSVInference(t *testing.T) {
	for cells, want := range map[string]string{
		"1 -2 NA":                             "long",
		"1 2.5 NaN 1e3":                       "double",
		"-122.90254470000001":                 "double",
		"1.000000000000000056e-01":            "double",
		"1 007":                               "string",
		"+4930123":                            "string",
		"1 9223372036854775808":               "string",
		"12e345":                              "string",
		"0.5 9007199254740993":                "decimal(38,1)",
		"12345678901234567.89":                "decimal(38,2)",
		"true FALSE":                          "boolean",
		"true 1":                              "string",
		"NA":                                  "string",
		"NaN":                                 "string",
		"2026-01-31 NULL":                     "date",
		"2026-02-30":                          "string",
		"2026-01-31 2026-01-31T01:00:00":      "local-timestamp",
		"2026-01-31T01:00:00+01:00":           "timestamp",
		"2026-01-31T01:00:00.000000001Z":      "string",
		"2026-01-31T01:00Z 2026-01-31T01:00":  "string",
		"1.2.2026 13.2.2026":                  "date",
		"192.168.100.200 10.0.0.1 1.2.3 v1.2": "string",
	} {
		r := piped(t, nil, Options{}, "id,c\n0,\n1,"+strings.ReplaceAll(cells, " ", "\n1,"))
		if r.err != nil || r.schema.Fields[1].Type.String() != want {
			t.Errorf("%s: got %v, %v, want %s", cells, r.schema, r.err, want)
		}
	}
}

func TestCSVNulls(t *testing.T) {
	existing := table(column("n", long), column("s", str))
	piped(t, nil, Options{}, "n,s\n1,NA\nNA,a\n2,\"NA\"\n3,\n4,\"\"\n5,NULL\n").
		want(t, `{"n":1,"s":null} {"n":null,"s":"a"} {"n":2,"s":"NA"} {"n":3,"s":null} {"n":4,"s":""} {"n":5,"s":"NULL"}`)
	piped(t, nil, Options{}, "n,s\n1,NA\n").want(t, `{"n":1,"s":"NA"}`)
	piped(t, existing, Options{}, "n,s\nNA,NA\n").want(t, `{"n":null,"s":null}`)
	piped(t, existing, Options{}, "n,s\nNA,NA\n").wantWarning(t, `NA in the text column \"s\" is read as null`)
	for _, plain := range []string{"n,s\n1,NA\n", "n,s\nNA,\"NA\"\n", "n,s\nNULL,NULL\n"} {
		if r := piped(t, existing, Options{}, plain); r.log != "" {
			t.Errorf("%q: got the warning %s", plain, r.log)
		}
	}
	piped(t, existing, Options{}, "n,s\n1,NA\n2,3\n").want(t, `{"n":1,"s":"NA"} {"n":2,"s":"3"}`)
	piped(t, nil, Options{Null: []string{"-"}}, "n,s\n-,NA\n1,2\n").want(t, `{"n":null,"s":"NA"} {"n":1,"s":"2"}`)
	piped(t, existing, Options{Null: []string{}}, "n,s\nNA,a\n").wantRefusal(t, `row 1 (line 2), column "n"`)
}

func TestCSVVariants(t *testing.T) {
	r := piped(t, nil, Options{Declared: []schema.Field{column("v", plain(schema.Variant))}}, "n,v\n1,null\nnull,\n3,\"{\"\"a\"\":1}\"\n4,x\n5,y\n")
	r.want(t, `{"n":1,"v":null} {"n":null,"v":null} {"n":3,"v":{"a":1}} {"n":4,"v":"x"} {"n":5,"v":"y"}`)
	if v := r.batches[0].Column(1); v.IsNull(0) || !v.IsNull(1) || strings.Count(r.log, "not JSON") != 1 {
		t.Errorf("got %v and the log %s", v, r.log)
	}
}

func TestAmbiguousCellsAreNotGuessed(t *testing.T) {
	for _, c := range []struct {
		content, plain string
		t              schema.Type
		settled        Options
		want, flag     string
	}{
		{"n,c\n1,03/04/2026\n", "03/04/2026", plain(schema.Date), Options{DateOrder: "dmy"}, `"2026-04-03"`, "--date-order"},
		{"n;c\n1;1,234\n", "1,234", double, Options{DecimalMark: ","}, "1.234", "--decimal-mark"},
		{"n;c\n1;1.000\n", "1.000", long, Options{DecimalMark: ","}, "1000", "--decimal-mark"},
		{"n,c\n1,\"1,5\"\n", "1,5", double, Options{DecimalMark: ","}, "1.5", "--decimal-mark"},
	} {
		r := piped(t, nil, Options{}, c.content)
		if r.want(t, `{"n":1,"c":"`+c.plain+`"}`); !strings.Contains(r.log, c.flag) {
			t.Errorf("%q: the log is %q", c.content, r.log)
		}
		existing := table(column("n", long), column("c", c.t))
		piped(t, existing, Options{}, c.content).wantRefusal(t, `row 1 (line 2), column "c": nothing in the file says`)
		piped(t, existing, c.settled, c.content).want(t, `{"n":1,"c":`+c.want+`}`)
		piped(t, nil, c.settled, c.content).want(t, `{"n":1,"c":`+c.want+`}`)
	}
	piped(t, nil, Options{}, "a;b\n0,5;12.000\n").want(t, `{"a":0.5,"b":12000}`)
	piped(t, nil, Options{}, "a,b\n1,1.234\n").want(t, `{"a":1,"b":1.234}`)
	piped(t, table(column("a", str)), Options{}, "a\n31/01/2026\n").want(t, `{"a":"31/01/2026"}`)
}

func TestCSVRefusals(t *testing.T) {
	existing := table(schema.Field{Name: "a", Type: long}, column("b", str), column("v", schema.VectorOf(2, schema.Float32)))
	for content, message := range map[string]string{
		"a,b\n1,\"x\ny\"\nz,w\n":  `row 2 (line 4), column "a": cannot store "z" as long`,
		"a,b\n,x\n":               `row 1 (line 2), column "a": the value is null`,
		"a,b\n1,x\n2\n":           `row 2 (line 3), column "b": the row has 1 cell and the header has 2`,
		"a,b\n1,x\n2,y,\n":        `row 2 (line 3): the row has 3 cells`,
		"a,b\n1,x,y\n2,y,z\n":     `row 1 (line 2): the row has 3 cells`,
		"a,b\n1,\"x\n2,y\n":       `row 1 (line 2), column "b": a quote is opened and never closed`,
		"a,b\n1,\"x\"y\n":         `text follows the closing quote`,
		"a,b\n1,é\xeb\n":          `--encoding`,
		"a,b,A\n1,2,3\n":          `line 1, column "A": the header has this name twice`,
		",column_1\n1,2\n":        `the header has this name twice`,
		"a,,b\n1,2,3\n":           `cell 2 has a value`,
		"a,c\n1,2\n":              `column "c": the table has no such column`,
		"a,v\n1,[1]\n":            `row 1 (line 2), column "v": the vector has length 1`,
		"a\x00,\x00b\x00\n\x00":   `binary`,
		"PK\x03\x04":              `Excel`,
		strings.Repeat(",", 1e5):  `more columns than the limit`,
		strings.Repeat("ab", 2e5): `no header ends`,
	} {
		piped(t, existing, Options{}, content).wantRefusal(t, message)
	}
}

func TestCSVAgreesWithEncodingCSVAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var content strings.Builder
	w := csv.NewWriter(&content)
	records := [][]string{{"a", "b"}}
	for ; content.Len() < 3*chunkSize; w.Flush() {
		must(0, w.Write(records[len(records)-1]))
		cell := "x"
		for range random.IntN(60) {
			cell += []string{"\n", `"`, ",", "é", " "}[random.IntN(5)]
		}
		records = append(records, []string{fmt.Sprint("r", len(records)), cell})
	}
	r := piped(t, nil, Options{}, content.String())
	number, line := int64(1), int64(2)
	for _, b := range r.batches {
		for row := range int(b.NumRows()) {
			got := []string{b.Column(0).(*array.String).Value(row), b.Column(1).(*array.String).Value(row)}
			if _, gotNumber, gotLine := b.(*batch).Origin(row); !slices.Equal(got, records[number]) || gotNumber != number || gotLine != line {
				t.Fatalf("got %q as row %d, line %d; want %q as row %d, line %d", got, gotNumber, gotLine, records[number], number, line)
			}
			number, line = number+1, line+1+int64(strings.Count(got[1], "\n"))
		}
	}
	if r.err != nil || len(r.batches) < 3 || int(number) != len(records)-1 {
		t.Errorf("got %d of %d rows in %d batches, %v", number-1, len(records)-2, len(r.batches), r.err)
	}
}

func TestALateRowWidensTheGuessAndSettlesNulls(t *testing.T) {
	r := piped(t, nil, Options{}, "a,b,c,d,e\n"+strings.Repeat("1,1,1,NA,5\" disk\n", 100_000)+"1.5,x,NA,y,z\n")
	if r.err != nil || r.schema.String() != "a double, b string, c long, d string, e string" || r.batches[0].Column(3).IsValid(0) {
		t.Errorf("got %v, %v", r.schema, r.err)
	}
	if !strings.Contains(r.log, `\"b\" is read as text`) {
		t.Errorf("the log is %q", r.log)
	}
}
