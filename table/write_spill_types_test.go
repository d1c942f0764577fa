package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A spill stores the caller's batches as they come, in slices and in any of Arrow's layouts.
func TestEveryLayoutSurvivesASpill(t *testing.T) {
	text, long := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: text}
	member := func(of arrow.DataType) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: "m", Type: of, Nullable: true})
	}
	for _, c := range []struct {
		of    arrow.DataType
		value string
	}{
		{coded, `"v#"`},
		{arrow.BinaryTypes.LargeString, `"v#"`},
		{arrow.BinaryTypes.StringView, `"longer than a view holds #"`},
		{arrow.FixedWidthTypes.Boolean, `true`},
		{arrow.FixedWidthTypes.Float16, `#`},
		{&arrow.Decimal32Type{Precision: 9, Scale: 1}, `"#.5"`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 3}, `"AAA#"`},
		{arrow.ListOf(coded), `["v#", null]`},
		{arrow.ListOf(member(text)), `[{"m": "v#"}, null]`},
		{arrow.LargeListOf(text), `["v#", null]`},
		{arrow.ListViewOf(long), `[#, null]`},
		{arrow.LargeListViewOf(coded), `["v#", null]`},
		{member(arrow.ListViewOf(text)), `{"m": ["v#"]}`},
		{arrow.ListOf(arrow.ListViewOf(long)), `[[#], [], null]`},
		{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), `[#, 1]`},
		{arrow.MapOf(text, arrow.ListOf(long)), `[{"key": "k#", "value": [#]}]`},
		{member(arrow.ListOf(text)), `{"m": ["v#"]}`},
		{member(arrow.FixedWidthTypes.Boolean), `{"m": true}`},
		{extensions.NewUUIDType(), `"00000000-0000-0000-0000-00000000000#"`},
		{must(extensions.NewJSONType(text)), `"[#]"`},
	} {
		t.Run(c.of.String(), func(t *testing.T) {
			var objects []string
			for row := range 100 {
				value := strings.ReplaceAll(c.value, "#", fmt.Sprint(row%10))
				if row%7 == 3 {
					value = "null"
				}
				objects = append(objects, fmt.Sprintf(`{"id": %d, "v": %s}`, row, value))
			}
			shape := arrow.NewSchema([]arrow.Field{{Name: "id", Type: long}, {Name: "v", Type: c.of, Nullable: true}}, nil)
			batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, shape, strings.NewReader("["+strings.Join(objects, ",")+"]"))
			must(0, err)
			stored := func(budget int64) []string {
				table := openBudgeted(t, budget, Definition{Key: []string{"id"}})
				must(table.Upsert(t.Context(), BatchesOf(longRows("id", 1, func(string, int) int64 { return -1 }))))
				if _, err := table.Upsert(t.Context(), BatchesOf(batch.NewSlice(1, 100))); err != nil {
					t.Fatalf("under a budget of %d: %v", budget, err)
				}
				return sortedTexts(table.Scan(t.Context(), Query{}))
			}
			want := stored(0)
			wantSame(t, "rows", stored(32<<10), want)
		})
	}
}
