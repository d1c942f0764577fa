package text

import (
	"strings"
	"testing"

	"github.com/parkalake/parka/schema"
)

func TestABuilderStopsWhereItsOffsetsWould(t *testing.T) {
	str := schema.Type{Kind: schema.String}
	for value, column := range map[string]schema.Type{
		"abcdefgh":       str,
		"YWJjZGVmZ2g=":   {Kind: schema.Bytes},
		`"abcdefgh"`:     {Kind: schema.Variant},
		`["abcdefgh"]`:   schema.ArrayOf(str),
		`{"abcdefgh":1}`: schema.MapOf(schema.Type{Kind: schema.Long}),
		`[1,2]`:          schema.ArrayOf(schema.Type{Kind: schema.Long}),
	} {
		b := NewBuilder(schema.Field{Name: "c", Type: column}, 1)
		b.room.mostValues, b.room.mostLists = 12, 3*leastBytes
		if err := b.AppendText(value); err != nil {
			t.Fatal(err)
		}
		if err := b.AppendText(value); err == nil || !strings.Contains(err.Cause, "2 GiB") && !strings.Contains(err.Cause, "limit") {
			t.Errorf("%s: got %v", column, err)
		}
	}
}
