package stats

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func columnOf(t schema.Type) *schema.Schema {
	return &schema.Schema{Name: "r", Fields: []schema.Field{{Name: "c", Type: t, Nullable: true}}}
}

func of(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

// measureBoth measures values as a base file and as a log, and reads them as the type now.
func measureBoth(t *testing.T, written, now schema.Type, values, name string, typed bool) []*record.Stats {
	stored := columnOf(written)
	column, _, err := array.FromJSON(memory.DefaultAllocator, written.Arrow(), strings.NewReader(values))
	batch := array.NewRecordBatch(stored.Arrow(), []arrow.Array{must(column, err)}, int64(column.Len()))
	var base, log bytes.Buffer
	writer := must(parquet.NewWriter(&base, stored, parquet.WriterOptions{}))
	must(0, errors.Join(writer.Write(batch), writer.Close(nil), logfile.NewWriter(&log, "1", stored).WriteRows(batch)))
	table := &sliceio.Table{Store: storage.NewMemory(), Config: &config.Table{Version: 9}}
	indexed, ok := Definition{Typed: typed}.Column(columnOf(now), name)
	if !ok {
		t.Fatalf("%s has no scalar %s", now, name)
	}
	var measured []*record.Stats
	for format, content := range map[string][]byte{"parquet": base.Bytes(), "": log.Bytes()} {
		file := filegroup.File{FileID: "f", Instant: "1", Token: "0-0-0", Format: format}
		must(0, storage.WriteFile(t.Context(), table.Store, file.Path(), content, storage.CreateOptions{}))
		measured = append(measured, must(Measure(t.Context(), table, file, []Column{indexed}))[0])
	}
	return measured
}

func TestMeasure(t *testing.T) {
	inner := schema.StructOf(schema.Field{Name: "n", Type: of(schema.Long)})
	millis := schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}
	for _, c := range []struct {
		written, now       schema.Type
		values, name, want string
		untyped            bool
	}{
		{of(schema.Double), of(schema.Double), `[2, "NaN", null, -1]`, "c", `{5 0 -1 ""} {5 0 NaN ""} 1/4 type 6`, false},
		{of(schema.Int), of(schema.Long), `[5, 3]`, "c", `{3 3 0 ""} {3 5 0 ""} 0/2 type 4`, false},
		{of(schema.Int), of(schema.String), `[9, 10]`, "c", `{7 0 0 "10"} {7 0 0 "9"} 0/2 type 7`, false},
		{of(schema.String), of(schema.String), `[null]`, "c", `{0 0 0 ""} {0 0 0 ""} 1/1 type 7`, false},
		{of(schema.String), of(schema.String), `["a\uff5eb"]`, "c", `{7 0 0 "a\ud7ff"} {7 0 0 "a\U0010ffff"} 0/1 type 7`, false},
		{inner, inner, `[{"n": 4}, null, {"n": 6}]`, "c.n", `{3 4 0 ""} {3 6 0 ""} 1/3 type 4`, false},
		{schema.ArrayOf(of(schema.Int)), schema.ArrayOf(of(schema.Int)), `[[1, null], [8]]`, "c.list.element", `{2 1 0 ""} {2 8 0 ""} 1/3 type 3`, false},
		{of(schema.Date), of(schema.Date), `["1970-01-03"]`, "c", `{8 2 0 ""} {8 2 0 ""} 0/1 type 0`, true},
		{millis, millis, `[2, 3]`, "c", `{3 2 0 ""} {3 3 0 ""} 0/2 type 15`, false},
		{millis, millis, `[2, 3]`, "c", `{3 2 0 ""} {3 3000 0 ""} 0/2 type 0`, true},
		{schema.DecimalOf(20, 16), schema.DecimalOf(20, 16), `["0.0000000000000015"]`, "c", `{9 0 0 "\x01"} {9 0 0 "\x02"} 0/1 type 0`, true},
	} {
		for _, s := range measureBoth(t, c.written, c.now, c.values, c.name, !c.untyped) {
			spell := func(v record.Value) string {
				return fmt.Sprintf("{%d %d %v %+q}", v.Wrapper, v.Integer, v.Real, v.Text)
			}
			if got := fmt.Sprintf("%s %s %d/%d type %d", spell(s.Min), spell(s.Max), s.Nulls, s.Values, s.Type.Ordinal); got != c.want {
				t.Errorf("%s in %s: got %s, want %s", c.values, s.Name, got, c.want)
			}
		}
	}
}

func TestLongTextHasShortBounds(t *testing.T) {
	for _, letter := range []string{"é", "\U0010ffff"} {
		text := strings.Repeat(letter, 300) + strings.Repeat("z", 5000)
		for _, s := range measureBoth(t, of(schema.String), of(schema.String), `["`+text+`"]`, "c", true) {
			if s.Min.Text > text || s.Max.Text < text || len(s.Min.Text+s.Max.Text) > 2000 || !utf8.ValidString(s.Min.Text+s.Max.Text) {
				t.Errorf("%s: %q to %q", s.Name, s.Min.Text, s.Max.Text)
			}
		}
	}
}

func TestExactBoundsCoverThoseThatWereCut(t *testing.T) {
	column, _ := Definition{}.Column(columnOf(of(schema.String)), "c")
	only := func(text string) *record.Stats {
		return &record.Stats{Min: record.Value{Wrapper: record.String, Text: text}, Max: record.Value{Wrapper: record.String, Text: text}}
	}
	for _, text := range []string{"a\uff5e", strings.Repeat("é", 1000)} {
		for _, measured := range measureBoth(t, column.Type, column.Type, `["`+text+`"]`, "c", false) {
			if !column.Covers(only(text), measured) || column.Covers(only("b"), measured) {
				t.Errorf("%s: %q to %q", measured.Name, measured.Min.Text, measured.Max.Text)
			}
		}
	}
}

func TestColumnsThatHudiWouldStartIndexing(t *testing.T) {
	stored := columnOf(schema.ArrayOf(of(schema.Int)))
	for i := range 40 {
		stored.Fields = append(stored.Fields, schema.Field{Name: fmt.Sprint("n", i), Type: of(schema.Int)})
	}
	var names []string
	for _, column := range (Definition{Columns: []string{"n39", "gone"}, Typed: true}).Of(stored.WithMeta()) {
		names = append(names, column.Name)
	}
	if len(names) != 3+32+1 || !slices.Contains(names, "n31") || !slices.Contains(names, "n39") {
		t.Errorf("indexed: %v", names)
	}
}

func TestStatisticsThatMayHideAValueAreNotTrusted(t *testing.T) {
	text := func(s string) record.Value { return record.Value{Wrapper: record.String, Text: s} }
	number, fraction := record.Value{Wrapper: record.Int, Integer: 1}, record.Value{Wrapper: record.Double, Real: math.Pi}
	for _, c := range []struct {
		kind    schema.Kind
		stored  record.Stats
		trusted bool
	}{
		{schema.String, record.Stats{Min: text("a"), Max: text("b"), Values: 2, Size: 9}, true},
		{schema.String, record.Stats{Min: text("a"), Max: text("b"), Values: 2, Nulls: 1}, true},
		{schema.String, record.Stats{Min: text("a"), Max: text("b"), Values: 2, Nulls: 1, Size: 9}, false},
		{schema.String, record.Stats{Min: text("a"), Max: text("\uff5e"), Values: 2}, false},
		{schema.String, record.Stats{Values: 2, Nulls: 2}, false},
		{schema.String, record.Stats{Min: number, Max: number, Values: 1}, false},
		{schema.Long, record.Stats{Min: number, Max: number, Values: 1}, true},
		{schema.Double, record.Stats{Min: fraction, Max: fraction, Values: 1}, true},
		{schema.Double, record.Stats{Min: fraction, Max: fraction, Values: 1, Size: 9}, false},
	} {
		column, _ := Definition{}.Column(columnOf(of(c.kind)), "c")
		if trusted := column.Trusted(&c.stored) != nil; trusted != c.trusted {
			t.Errorf("%s with %+v: trusted is %v", c.kind, c.stored, trusted)
		}
	}
}
