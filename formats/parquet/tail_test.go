package parquet

import (
	"bytes"
	"maps"
	"reflect"
	"strings"
	"testing"
)

func TestOpenWithoutEmptiesOneValueAndKeepsNoSharedMemory(t *testing.T) {
	var checks []func()
	// The lengths take one, two and three bytes. The two longest footers are read into lent memory, which tests spoil on its release.
	for i, length := range []int{5 * tailSize, 3 * tailSize, 200, 1, 0} {
		value := strings.Repeat(string(rune('a'+i)), length)
		var out bytes.Buffer
		w, err := NewWriter(&out, embeddingSchema, WriterOptions{})
		check(t, err)
		check(t, w.Write(embeddings(i+1)))
		check(t, w.Close(map[string]string{"a": value, "large": value, "z": "large"}))
		for _, key := range []string{"large", "absent"} {
			got, err := OpenWithout(bytes.NewReader(out.Bytes()), int64(out.Len()), key)
			check(t, err)
			whole := open(t, out.Bytes())
			want := whole.Footer()
			if key == "large" {
				want[key] = ""
			}
			checks = append(checks, func() {
				if !maps.Equal(got.Footer(), want) || !reflect.DeepEqual(got.meta.Groups, whole.meta.Groups) {
					t.Errorf("without %q of %d bytes: got the footer %.40q", key, length, got.Footer())
				}
			})
		}
	}
	for _, check := range checks {
		check()
	}
}
