package samples

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/schema"
)

// corner is one nullable column, with its rows as JSON.
type corner struct {
	name string
	kind schema.Type
	rows []string
	// versions are tried besides the default.
	versions []string
}

// Corners returns rows that random ones do not reach: those at the limits of a
// chunk or a dictionary, and those that trip the readers of Lance 4 to 12.
func Corners() ([]Sample, error) {
	var all []Sample
	for _, c := range corners() {
		s := &schema.Schema{Fields: []schema.Field{{Name: "v", Type: c.kind, Nullable: true}}}
		column, _, err := array.FromJSON(memory.DefaultAllocator, c.kind.Arrow(), strings.NewReader(list(c.rows...)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		batches := []arrow.RecordBatch{array.NewRecordBatch(s.Arrow(), []arrow.Array{column}, int64(column.Len()))}
		for _, version := range append(c.versions, "") {
			for _, pageBytes := range []int{0, 6000} {
				name := fmt.Sprintf("%s_v%s_page%d", c.name, strings.ReplaceAll(version, ".", ""), pageBytes)
				all = append(all, Sample{name, s, lance.WriterOptions{Version: version, PageBytes: pageBytes}, batches})
			}
		}
	}
	return all, nil
}

func corners() []corner {
	var (
		text, number, flag = schema.Type{Kind: schema.String}, schema.Type{Kind: schema.Int}, schema.Type{Kind: schema.Boolean}
		arrayOf            = schema.ArrayOf
		later, latest      = []string{"2.1", "2.2"}, []string{"2.2"}
		long, huge         = strconv.Quote(strings.Repeat("wool ", 60)), strconv.Quote(strings.Repeat("down ", 9000))
		wide               = list(each(96, strconv.Itoa)...)
	)
	return []corner{
		{"no_rows", arrayOf(holder(arrayOf(text))), nil, []string{"2.0", "2.2"}},
		{"no_items", arrayOf(holder(arrayOf(text))), cycle(10, "[]", "null"), []string{"2.0", "2.2"}},
		{"no_inner_items", arrayOf(arrayOf(number)), cycle(12, "[[],null]", "[]", "null"), later},
		{"null_items", arrayOf(holder(text)), cycle(12, `[{"m":null},{"m":null}]`, "[]"), []string{"2.0", "2.2"}},
		{"null_structs", holder(arrayOf(number)), cycle(9000, "null"), latest},
		{"sparse_lists", arrayOf(flag), slices.Concat(cycle(9000, "null", "[]"), cycle(3, "[true,null,false]"), cycle(17_000, "[]")), later},
		{"long_rows", arrayOf(number), []string{"[1]", list(each(9000, strconv.Itoa)...), "null", "[]", list(cycle(5000, "null", "2")...)}, later},
		{"many_item_pages", arrayOf(holder(arrayOf(text))), cycle(1500, `[{"m":["alder","birch"]},{"m":["cedar"]}]`), []string{"2.0"}},
		{"many_inner_lists", arrayOf(arrayOf(number)), []string{"[[1]]", list(cycle(34_000, "[]", "null")...), "[[2,3]]"}, later},
		{"many_flags", flag, cycle(9000, "true", "null", "false", "false"), later},
		{"long_strings", text, cycle(40, long, "null", `""`, huge), later},
		{"long_strings_in_lists", arrayOf(text), cycle(20, list(long, "null", huge), "null", "[]"), later},
		{"long_strings_in_struct", holder(arrayOf(text)),
			cycle(24, `{"m":`+list(long, long)+`}`, "null", `{"m":null}`, `{"m":[]}`, `{"m":`+list(huge, "null", huge)+`}`), latest},
		{"long_strings_in_two_lists", holder(arrayOf(arrayOf(text))), cycle(9, `{"m":[[],null,`+list(huge, huge, long)+`]}`, "null"), nil},
		{"few_strings", text, cycle(9000, `"alder"`, `"alder"`, "null", `""`, `"birch"`), later},
		{"few_bytes", schema.Type{Kind: schema.Bytes}, cycle(900, `"AAECAwQFBgc="`, "null"), later},
		{"few_strings_in_lists", arrayOf(text), slices.Concat(cycle(300, `["alder",null]`, "[]"), cycle(9000, "null"), cycle(9, `["birch"]`)), later},
		{"few_huge_strings", holder(arrayOf(text)), cycle(120, `{"m":`+list(huge)+`}`, `{"m":null}`, `{"m":["a","b","c"]}`), latest},
		{"full_dictionary", text, cycle(2000, append(each(255, quoted), "null")...), later},
		{"overfull_dictionary", text, cycle(2000, each(256, quoted)...), later},
		{"only_null_strings", text, slices.Concat(cycle(1500, "null"), cycle(2, long)), later},
		{"narrow_vectors", schema.VectorOf(3, schema.Float64), slices.Concat(cycle(400, "null"), cycle(1500, "[1,2,3]", "null", "[4,5,6]")), later},
		{"wide_vectors", schema.VectorOf(96, schema.Float32), slices.Concat(cycle(30, wide), cycle(30, "null"), cycle(30, wide, "null")), later},
		{"late_null_structs", holder(number), slices.Concat(cycle(1500, `{"m":1}`), cycle(1500, "null", `{"m":null}`), cycle(1500, `{"m":2}`)), latest},
	}
}

func holder(member schema.Type) schema.Type {
	return schema.StructOf(schema.Field{Name: "m", Type: member, Nullable: true})
}

func list(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func quoted(i int) string { return strconv.Quote("value " + strconv.Itoa(i)) }

func each(count int, value func(i int) string) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = value(i)
	}
	return all
}

func cycle(count int, values ...string) []string {
	return each(count, func(i int) string { return values[i%len(values)] })
}
