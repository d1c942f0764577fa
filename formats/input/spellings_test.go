package input

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/parkalake/parka/schema"
)

var date, moment = plain(schema.Date), plain(schema.LocalTimestamp)

func (r result) wantWarning(t *testing.T, message string) {
	t.Helper()
	if r.err != nil || !strings.Contains(r.log, message) {
		t.Errorf("got %v and the log %q, want a warning with %s", r.err, r.log, message)
	}
}

func TestEncodingsThatAreNotNamed(t *testing.T) {
	const want = `{"année":1,"name":"“Größe” – 5 €"}`
	for _, content := range []string{"année,name\n1,“Größe” – 5 €\n", want} {
		r := piped(t, nil, Options{}, must(charmap.Windows1252.NewEncoder().String(content)))
		r.want(t, strings.Replace(want, "é", "e", 1))
		r.wantWarning(t, "read as Windows-1252")
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			piped(t, nil, Options{}, must(unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(content))).want(t, r.rows())
		}
	}
	late := "a\n" + strings.Repeat(strings.Repeat("x", 999)+"\n", 1500) + "caf\xe9\n"
	r := load(t, nil, Options{}, folder(t, "1.csv", "a\né\n", "2.csv", late, "3.csv", "a\nü\n"))
	if rows := r.rows(); !strings.HasPrefix(rows, `{"a":"é"}`) || !strings.HasSuffix(rows, `{"a":"café"} {"a":"ü"}`) {
		t.Errorf("got %.100s", rows)
	}
	for _, other := range []string{
		must(charmap.Windows1251.NewEncoder().String("Москва")), must(japanese.ShiftJIS.NewEncoder().String("東京都")), "é and \xe9", "cut \xe2\x82", "\xff",
	} {
		piped(t, nil, Options{}, "a\n"+other+"\n").wantRefusal(t, "--encoding")
	}
	piped(t, nil, Options{Encoding: "utf-8"}, "a\n\xe9\n").wantRefusal(t, "--encoding")
}

func TestSpellingsOfBooleansAndNumbers(t *testing.T) {
	for cells, want := range map[string]string{
		"yes|No":                  "true false",
		"Y|N":                     "true false",
		"f|t":                     "false true",
		"NO|NO":                   `"NO" "NO"`,
		"Y|F":                     `"Y" "F"`,
		"yes|no|maybe":            `"yes" "no" "maybe"`,
		"1 234,5|2":               "1234.5 2.0",
		"12 000|7":                "12000 7",
		"600 123 456|700 100 200": `"600 123 456" "700 100 200"`,
	} {
		r := piped(t, nil, Options{}, "n;c\n1;"+strings.ReplaceAll(cells, "|", "\n1;"))
		if got := strings.NewReplacer(`{"n":1,"c":`, "", "}", "").Replace(r.rows()); got != want {
			t.Errorf("%s: got %s, want %s", cells, got, want)
		}
	}
	piped(t, table(column("c", long)), Options{}, "c\n600 123\n").want(t, `{"c":600123}`)
}

func TestOneBadCellDoesNotHideHowTheOthersAreWritten(t *testing.T) {
	existing := table(column("d", date), column("n", double))
	piped(t, existing, Options{}, "d;n\n31/01/2026;1,5\nsoon;2\n").wantRefusal(t, `row 2 (line 3), column "d": cannot store "soon"`)
	piped(t, existing, Options{}, "d;n\n;1,5\n;lots\n").wantRefusal(t, `row 2 (line 3), column "n": cannot store "lots"`)
	piped(t, existing, Options{}, "d;n\n;1.234\n;lots\n").wantRefusal(t, "--decimal-mark")
	piped(t, existing, Options{}, "d;n\n31/01/2026;\n01/31/2026;\n").wantRefusal(t, "--date-order")
	piped(t, existing, Options{DateOrder: "dmy"}, "d;n\n31/01/2026;\n01/31/2026;\n").wantRefusal(t, `row 2 (line 3), column "d"`)
	piped(t, nil, Options{}, "d;n\n31/01/2026;1,5\nsoon;lots\n").want(t, `{"d":"31/01/2026","n":"1,5"} {"d":"soon","n":"lots"}`)
}

func TestDatesInJSON(t *testing.T) {
	const want = `{"d":"2026-01-31"} {"d":"2026-03-04"} {"d":null}`
	for _, pair := range [][2]string{{"31/01/2026", "04/03/2026"}, {"1/31/2026", "3/4/2026"}, {"31 Jan 2026", "March 4, 2026"}, {"2026/01/31", "2026/3/4"}} {
		content := `{"d":"` + pair[0] + `"} {"d":"` + pair[1] + `"} {"d":null}`
		piped(t, table(column("d", date)), Options{}, content).want(t, want)
		piped(t, nil, Options{Declared: []schema.Field{column("d", date)}}, content).want(t, want)
		r := piped(t, nil, Options{}, content)
		r.want(t, content)
		r.wantWarning(t, "--column-types d:date")
	}
	piped(t, table(column("d", date)), Options{}, `{"d":"03/04/2026"}`).wantRefusal(t, `column "d": nothing in the file says`)
}

func TestDatesAsNumbers(t *testing.T) {
	const content = "due_date;at\n46053;46053,34409722\n20260304;46053,500005787\n"
	existing := table(column("due_date", date), column("at", moment))
	piped(t, nil, Options{}, content[:strings.Index(content, "2026")]).wantWarning(t, "--serial-dates 1900 --column-types due_date:date")
	piped(t, existing, Options{}, content).wantRefusal(t, "--serial-dates")
	piped(t, existing, Options{SerialDates: "1900"}, content).
		want(t, `{"due_date":"2026-01-31","at":"2026-01-31T08:15:30"} {"due_date":"2026-03-04","at":"2026-01-31T12:00:00.500"}`)
	piped(t, existing, Options{SerialDates: "1904"}, `{"due_date":44591,"at":1769817600000000}`).want(t, `{"due_date":"2026-01-31","at":"2026-01-31T00:00:00"}`)
	if r := piped(t, nil, Options{}, "salary\n46053\n"); r.log != "" {
		t.Errorf("the log is %q", r.log)
	}
}

func TestWhatSurroundsATable(t *testing.T) {
	const rows, want = "id,n\n1,2\n3,4\n", `{"id":1,"n":2} {"id":3,"n":4}`
	piped(t, nil, Options{}, rows+utf8Mark+rows).wantWarning(t, "line 4 repeats the header")
	piped(t, nil, Options{}, rows+"Total,6\n").wantWarning(t, "line 4 looks like a row of totals")
	piped(t, nil, Options{}, rows+",\n\n,\n").wantWarning(t, "skipped 2 rows of nothing but separators, from line 4")
	piped(t, nil, Options{SkipFooter: 2}, rows+"Total,6\n,\nMade by \"us\r\n\n").want(t, want)
	piped(t, nil, Options{}, "Keys,,Values\nid,n,m\n").wantRefusal(t, "--header-line")
	piped(t, nil, Options{HeaderLine: 3}, "a,\"b\n\n"+rows).want(t, want)
	piped(t, nil, Options{HeaderLine: 9}, rows).wantRefusal(t, "--header-line")
	piped(t, nil, Options{Separator: ":"}, "a,b:c\nx,y:3\n").want(t, `{"a_b":"x,y","c":3}`)
	piped(t, nil, Options{}, "price\n$1.50\n").wantWarning(t, "the unit in")
	piped(t, nil, Options{}, `{"n":1} {"n":"n/a"}`).wantWarning(t, "is a VARIANT")

	row := strings.Repeat("x", 1023) + "\n"
	for _, count := range []int{1023, 1024, 1025} {
		r := piped(t, nil, Options{SkipFooter: 1}, "a\n"+strings.Repeat(row, count)+"Total\n")
		if got := strings.Count(r.rows(), "{"); got != count {
			t.Errorf("got %d of %d rows", got, count)
		}
	}
}

func TestDrop(t *testing.T) {
	for _, content := range []string{"id,Card No\n1,x\n", `{"id":1,"Card No":{"a":1}}`} {
		for _, name := range []string{"card no", "Card_No"} {
			piped(t, nil, Options{Drop: []string{name}}, content).want(t, `{"id":1}`)
			piped(t, table(column("id", long), column("Card_No", str)), Options{Drop: []string{name}}, content).want(t, `{"id":1}`)
		}
		if r := piped(t, nil, Options{Drop: []string{"crad no"}}, content); !strings.Contains(r.rows(), `did you mean "Card No"?`) {
			t.Errorf("got %s", r.rows())
		}
	}
}

func TestPlainTypes(t *testing.T) {
	rich := piped(t, nil, Options{Declared: []schema.Field{column("e", schema.VectorOf(2, schema.Float32))}},
		`{"v":{"a":[1]},"e":[1,2]} {"v":"x"} {"v":1.5} {"v":null}`)
	const want = `{"v":"{\"a\":[1]}","e":[1.0,2.0]} {"v":"x","e":null} {"v":"1.5","e":null} {"v":null,"e":null}`
	for _, format := range []string{"jsonl", "parquet", "arrow"} {
		r := piped(t, nil, Options{PlainTypes: true}, encoded(format, rich.batches...))
		if r.want(t, want); r.schema.Fields[1].Type.Kind != schema.Array {
			t.Errorf("%s: got %s", format, r.schema)
		}
		r.wantWarning(t, "is stored as string")
	}
}

func TestJSONInACellWidensAsJSONDoes(t *testing.T) {
	existing := table(column("s", schema.StructOf(column("a", long))), column("l", schema.ArrayOf(long)))
	source := must(Open(t.Context(), []string{folder(t, "a.csv", "s;l\n{\"a\":1,\"b\":true};[1.5]\n;[\n")}, Options{}))
	defer source.Close()
	if got := must(source.Widen(t.Context(), existing)).String(); got != "s struct<a: long, b: boolean>, l array<double>" {
		t.Errorf("got %s", got)
	}
}
