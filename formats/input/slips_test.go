package input

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/parkalake/parka/schema"
)

func TestWideningWarnsOfLikelySlips(t *testing.T) {
	stored := table(column("id", long), column("amount", double), column("note", str), column("place", schema.StructOf(column("city", str))))
	const mistyped = `column \"amouunt\" is new to the table, and the input lacks \"amount\", which `
	for _, c := range []struct {
		options Options
		// files are parted by |, and want is "" for no warning.
		files, want string
	}{
		{Options{}, "id,amouunt\n1,5", mistyped + "becomes null"},
		{Options{}, "id,amount\n1,5|id,amouunt\n2,6", mistyped + "becomes null"},
		{Options{NoteAbsent: true}, `{"id":1,"amouunt":5}`, mistyped + "keeps its stored values"},
		{Options{NoteAbsent: true}, `{"id":1,"place":{"cty":"Oslo"}}`, `\"place.cty\" is new to the table, and the input lacks \"place.city\", which becomes null`},
		{Options{}, "id,amount,amounts\n1,5,6", ""},
		{Options{}, "id,tip\n1,5", ""},
		{Options{Drop: []string{"amouunt"}}, "id,amouunt\n1,5", ""},

		{Options{DateOrder: "dmy"}, "id,note\n1,03/04/2026", `\"note\" is text in the table, and --date-order cannot change`},
		{Options{DateOrder: "dmy"}, `{"id":1,"note":"03/04/2026"}`, "--date-order cannot change"},
		{Options{DecimalMark: ","}, "id;note\n1;1,234", "--decimal-mark cannot change"},
		{Options{DateOrder: "dmy", DecimalMark: ","}, "id,note\n1,03/04/2026\n2,soon", ""},
		{Options{DateOrder: "dmy", Declared: []schema.Field{column("note", str)}}, "id,note\n1,03/04/2026", ""},
		{Options{}, "id,note\n1,31/01/2026", ""},
	} {
		var files []string
		for i, content := range strings.Split(c.files, "|") {
			files = append(files, string(rune('a'+i)), content+"\n")
		}
		var log strings.Builder
		c.options.Logger = slog.New(slog.NewTextHandler(&log, nil))
		source := must(Open(t.Context(), []string{folder(t, files...)}, c.options))
		must(source.Widen(t.Context(), stored))
		must(0, source.Close())
		if got := log.String(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%q: got the log %q, want %q", c.files, got, c.want)
		}
	}
}

func TestAddressesAreNotNumbers(t *testing.T) {
	for _, separator := range []string{",", ";"} {
		for _, options := range []Options{{}, {DecimalMark: ","}} {
			for _, second := range []string{"172.116.254.101", "10.0.0.1"} {
				r := piped(t, nil, options, strings.ReplaceAll("n|ip\n1|192.168.100.200\n2|"+second+"\n", "|", separator))
				if r.want(t, `{"n":1,"ip":"192.168.100.200"} {"n":2,"ip":"`+second+`"}`); r.log != "" {
					t.Errorf("%s beside %s: %s", separator, second, r.log)
				}
			}
		}
	}
	// They prove nothing about the file's numbers, and a number may look like one.
	piped(t, nil, Options{}, "ip\tn\n192.168.100.200\t1.234\n").want(t, `{"ip":"192.168.100.200","n":1.234}`)
	piped(t, nil, Options{}, "a;n\nx;1.100.200.123\ny;2.500.000\n").want(t, `{"a":"x","n":1100200123} {"a":"y","n":2500000}`)
	piped(t, table(column("a", str), column("n", long)), Options{}, "a;n\nx;1.100.200.123\n").want(t, `{"a":"x","n":1100200123}`)
}
