package wire

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/text"
)

func plain(t Tree) any {
	switch t[0].Kind {
	case Object:
		members := map[string]any{}
		for member := range t.Children() {
			members[member[0].Name] = plain(member)
		}
		return members
	case Array:
		elements := []any{}
		for element := range t.Children() {
			elements = append(elements, plain(element))
		}
		return elements
	case Number:
		return json.Number(t.Text())
	case String:
		return t.Text()
	case Bool:
		return t[0].Int == 1
	default:
		return nil
	}
}

// FuzzJSONParser wants what text.Scanner accepts, and the values that encoding/json finds.
func FuzzJSONParser(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, -0.5e3, 0, true, false, null, {}, [ ]], "long enough to be read by words": "é\u00e9\n \"q\"", "":"" } `,
		`[1,]`, `{"a":1,}`, `[01]`, `[1}`, "\"tab\tinside a string\"", "\"not UTF-8 \xff at all\"", `{"a"}`, `[NaN]`, `"unclosed string`, `1 2`, `[`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var s text.Scanner
		s.Reset(source)
		s.Skip()
		tree, err := new(Parser).JSON(source, nil)
		if valid := s.Fault() == "" && s.Done(); valid != (err == nil) && len(source) < maxDepth {
			t.Fatalf("error %v, but the scanner says %q", err, s.Fault())
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(source))
		if decoder.UseNumber(); err == nil && decoder.Decode(&want) == nil && !reflect.DeepEqual(plain(tree), want) {
			t.Fatalf("got %#v, want %#v", plain(tree), want)
		}
	})
}

func FuzzBase64(f *testing.F) {
	long := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\xfb\xff\x00 any bytes", 20)))
	for _, seed := range []string{"", "QQ==", "QQ", long, long[:90] + "\n" + long[90:], "-" + long[1:], "QQ==" + long, long[:40] + "\xc1" + long[41:]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		got, err := AppendBase64([]byte("kept"), encoded)
		want, wantErr := base64.StdEncoding.AppendDecode([]byte("kept"), []byte(encoded))
		if (err == nil) != (wantErr == nil) || err == nil && string(got) != string(want) {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}
