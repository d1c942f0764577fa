package lance_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// refusals lists, by case, the columns that must be refused and the feature that
// the error must name. Hudi writes none of these. All else must be read.
var refusals = map[string]map[string]string{
	"other_types":            {"null": `the type "null"`, "dictionary": "Arrow dictionary types"},
	"packed_struct":          {"pair": "packed structs"},
	"packed_struct_variable": {"point": "packed structs"},
	"vectors_null_items": {
		"float_4": nullElements, "float_70": nullElements, "only_null_items": nullElements,
	},
}

const nullElements = "null elements in a fixed-size list"

func lanceFixtures() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(must(fixtures()))) {
		if path.Ext(name) == ".lance" {
			names = append(names, name)
		}
	}
	return names
}

func TestFilesOfPylance(t *testing.T) {
	read, refused := 0, 0
	for _, name := range lanceFixtures() {
		if refusals[path.Dir(name)] == nil {
			read++
		} else {
			refused++
		}
		t.Run(name, func(t *testing.T) { checkFixture(t, name) })
	}
	if read != 74 || refused != 10 {
		t.Errorf("%d files are to be read and %d refused, want 74 and 10", read, refused)
	}
}

func checkFixture(t *testing.T, name string) {
	files, refusedColumns := must(fixtures()), refusals[path.Dir(name)]
	f := must(open(files[name]))
	if want := path.Base(name); f.Version()+".lance" != want {
		t.Errorf("version %s in %s", f.Version(), want)
	}
	for column, feature := range refusedColumns {
		_, err := readRows(t, f, 0, int(f.Rows()), []string{column})
		expectError(t, err, errs.ErrUnsupported, feature)
		expectError(t, err, errs.ErrUnsupported, column)
	}
	expected := must(ipc.NewFileReader(bytes.NewReader(files[path.Dir(name)+"/expected.arrow"])))
	if want := expected.Schema().Metadata().ToMap(); !maps.Equal(f.Footer(), want) {
		t.Errorf("footer %v, want %v", f.Footer(), want)
	}
	names, rows := readable(expected, refusedColumns)
	if refusedColumns == nil {
		names = nil
		checkFixtureSchema(t, f, expected.Schema())
	}
	expectRanges(t, f, rows, names)
}

// readable returns the columns that are not refused, and their rows.
func readable(expected *ipc.FileReader, refused map[string]string) (names, rows []string) {
	names = []string{}
	var kept []arrow.Field
	for _, field := range expected.Schema().Fields() {
		if refused[field.Name] == "" {
			names, kept = append(names, field.Name), append(kept, field)
		}
	}
	for i := range expected.NumRecords() {
		batch := must(expected.RecordBatchAt(i))
		var columns []arrow.Array
		for _, name := range names {
			columns = append(columns, batch.Column(batch.Schema().FieldIndices(name)[0]))
		}
		rows = append(rows, rowsOf([]arrow.RecordBatch{array.NewRecordBatch(arrow.NewSchema(kept, nil), columns, batch.NumRows())})...)
	}
	return names, rows
}

func checkFixtureSchema(t *testing.T, f *lance.File, written *arrow.Schema) {
	want := must(schema.FromArrow(written))
	elements := map[arrow.Type]schema.Element{arrow.FLOAT32: schema.Float32, arrow.FLOAT64: schema.Float64, arrow.INT8: schema.Int8}
	for i, field := range written.Fields() {
		if list, ok := field.Type.(*arrow.FixedSizeListType); ok {
			want.Fields[i].Type = schema.VectorOf(int(list.Len()), elements[list.Elem().ID()])
		}
	}
	if got := must(f.Schema()); !got.Equal(want) {
		t.Errorf("schema\n%s\nwant\n%s", got, want)
	}
	foreign := []string{"int8", "int16", "timestamp_s", "timestamp_ns"}
	for batch, err := range f.Read(t.Context(), 0, 1, nil) {
		for i, field := range must(batch, err).Schema().Fields() {
			native := slices.ContainsFunc(foreign, func(name string) bool { return field.Name == name || field.Name == name+"_or_null" })
			if canonical := want.Fields[i].Arrow(); native && !arrow.TypeEqual(field.Type, written.Field(i).Type) || !native && !field.Equal(canonical) {
				t.Errorf("read %s, written as %s", field, written.Field(i))
			}
		}
	}
}

// expectRanges reads the whole file, then ranges that start and end inside pages and chunks.
func expectRanges(t *testing.T, f *lance.File, rows, columns []string) {
	t.Helper()
	if f.Rows() != int64(len(rows)) {
		t.Fatalf("%d rows, want %d", f.Rows(), len(rows))
	}
	expectRange(t, f, 0, len(rows), rows, columns)
	if len(rows) == 0 {
		return
	}
	rng := rand.New(rand.NewPCG(1, uint64(len(rows))))
	for _, longest := range []int{1, 1, 2, 3, 9, 40, 250} {
		start := rng.IntN(len(rows))
		expectRange(t, f, start, 1+rng.IntN(min(longest, len(rows)-start)), rows, columns)
	}
	expectRange(t, f, len(rows)-1, 1, rows, columns)
}
