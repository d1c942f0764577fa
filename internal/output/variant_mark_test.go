package output

import (
	"strings"
	"testing"

	"github.com/parkalake/parka/schema"
)

func TestArrowMarksAVariantAtAnyDepth(t *testing.T) {
	v := schema.Type{Kind: schema.Variant}
	for _, holder := range []schema.Type{v, schema.ArrayOf(v), schema.MapOf(v), schema.StructOf(schema.Field{Name: "v", Type: schema.ArrayOf(v)})} {
		for _, format := range []string{"arrow", "arrow-file"} {
			if !strings.Contains(render(format, Options{}, batchOf(col("c", holder, null))), "arrow.parquet.variant") {
				t.Errorf("%s: %s has no mark", format, holder)
			}
		}
	}
}
