package parquet

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func boundsText(t *testing.T, data []byte) string {
	t.Helper()
	minMax, _ := open(t, data).Bounds(0, "v")
	if minMax == nil {
		return "none"
	}
	return strings.Join(texts(batchOf(minMax)), " ")
}

// TestBoundsAgreeWithPeer has two writers compute statistics for the same values.
func TestBoundsAgreeWithPeer(t *testing.T) {
	without := []schema.Kind{schema.Array, schema.Map, schema.Struct, schema.Vector, schema.Variant, schema.Float, schema.Double}
	forSeeds(t, 80, func(t *testing.T, rng *rand.Rand) {
		s := schemaOf(optional("v", testrows.Schema(rng, testrows.Options{Without: without}).Fields[0].Type))
		batch := testrows.Batch(rng, s, oneOf(rng, 1, 20, 6000))
		ours := open(t, write(t, s, WriterOptions{}, batch))
		got, nulls := ours.Bounds(0, "v")
		if nulls != int64(batch.Column(0).NullN()) || (got == nil) != (nulls == batch.NumRows()) {
			t.Fatalf("got bounds %v and %d nulls, of %d", got, nulls, batch.Column(0).NullN())
		}
		want, _ := open(t, peerWrite(t, batch)).Bounds(0, "v")
		stats := ours.meta.Groups[0].Chunks[0].Pages.Statistics.V
		if want != nil && stats.MinExact.V && stats.MaxExact.V && !array.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestFloatBounds(t *testing.T) {
	double := of(schema.Double)
	for values, want := range map[string]string{
		`[2.5, null, -1, 1]`: "v=-1 v=2.5",
		`[0, 0]`:             "v=-0 v=0",
		`[1, "NaN", 2]`:      "none",
		`["NaN", 1]`:         "none",
	} {
		if got := boundsText(t, writeJSON(t, double, values)); got != want {
			t.Errorf("%s has bounds %s, want %s", values, got, want)
		}
	}
	minMax, _ := open(t, peerWrite(t, columnOf(t, double.Arrow(), `[1, "NaN", 2]`))).Bounds(0, "v")
	if got := minMax.(*array.Float64); got.Value(0) != 1 || !math.IsNaN(got.Value(1)) {
		t.Errorf("the peer's statistics, which hide a NaN, gave %v", got)
	}
}

func TestLongValuesHaveShortBounds(t *testing.T) {
	for _, unit := range []string{"a", "é", "\u007f", "\ud7ff", "語", "b\U0010ffff"} {
		values := []string{strings.Repeat(unit, 3000) + "x", strings.Repeat(unit, 3000) + "y"}
		data := write(t, schemaOf(optional("v", of(schema.String))), WriterOptions{}, stringsOf(2, func(i int) string { return values[i] }))
		minMax, _ := open(t, data).Bounds(0, "v")
		least, greatest := minMax.(*array.String).Value(0), minMax.(*array.String).Value(1)
		if least > values[0] || greatest < values[1] || len(least+greatest) > 300 || !utf8.ValidString(least) || !utf8.ValidString(greatest) {
			t.Errorf("repeats of %q have bounds %q and %q", unit, least, greatest)
		}
	}
	highest := `["` + string(bytes.Repeat([]byte("/"), 400)) + `"]`
	if got := boundsText(t, writeJSON(t, of(schema.Bytes), highest)); got != "none" {
		t.Errorf("bytes that are all ff have bounds %s", got)
	}
}

func TestUntrustedStatistics(t *testing.T) {
	stats := func(f *meta.File) *meta.Statistics { return &f.Groups[0].Chunks[0].Pages.Statistics.V }
	signed := func(f *meta.File) { *stats(f) = meta.Statistics{SignedMin: stats(f).Min, SignedMax: stats(f).Max} }
	text, long := writeJSON(t, of(schema.String), `["a", "é"]`), writeJSON(t, of(schema.Long), `[-1, 5]`)
	unsigned := peerWrite(t, columnOf(t, arrow.PrimitiveTypes.Uint32, `[1, 4294967295]`))
	for name, c := range map[string]struct {
		data []byte
		edit func(*meta.File)
		want string
	}{
		"signed text":     {text, signed, "none"},
		"signed long":     {long, signed, "v=-1 v=5"},
		"signed unsigned": {unsigned, signed, "none"},
		"unsigned":        {unsigned, func(*meta.File) {}, "v=1 v=4294967295"},
		"unknown order":   {text, func(f *meta.File) { f.ColumnOrders = nil }, "none"},
		"short long":      {long, func(f *meta.File) { stats(f).Max.V = "\x05" }, "none"},
		"old Arrow decimal": {
			writeJSON(t, schema.DecimalOf(20, 0), `["1", "300"]`), func(f *meta.File) { f.CreatedBy = "parquet-cpp version 1.5.1" }, "none",
		},
	} {
		if got := boundsText(t, editFooter(t, slices.Clone(c.data), c.edit)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if _, nulls := open(t, editFooter(t, long, signed)).Bounds(0, "v"); nulls != -1 {
		t.Errorf("an absent null count gave %d", nulls)
	}
}
