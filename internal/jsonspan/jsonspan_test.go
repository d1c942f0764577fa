package jsonspan

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// FuzzValue wants the values that jsontext finds.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`""`, ` "long enough to be read by words" `, `"a\"b\\\n"`, `"é\u00e9\ud83d\ude00"`, `"\ud83d"`, "\"\xff\"", "\"a\tb\"", `"a\`, `"\x"`, "\"\x7f\"",
		"0", "\t-12345678901234567890.123456789e-7\r\n", "01", "-", "1.", "1.e1", "1e", "1E+1", "1234567:", "1234567/", "123\xb1\xff\xff\xff1", "\x001",
		` {"a" : [1, true, {}, [ ], {"b":null}], "":false } `, `[1,]`, `{"a":1,}`, `[1}`, `{"a"}`, `{"a":`, `[[]`, `[]]`, `nul`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := Value(text, 0, new([]byte))
		valid := end != Broken && Space(text, end) == len(text)
		deep := strings.Count(text, "[")+strings.Count(text, "{") > 62
		if valid != jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) && (valid || !deep) {
			t.Fatalf("the value ends at %d", end)
		}
		if at := Space(text, 0); valid && text[at] == '"' {
			got, _ := Unquote([]byte("kept"), text, at)
			if want, _ := jsontext.AppendUnquote([]byte("kept"), []byte(text[at:end])); string(got) != string(want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
