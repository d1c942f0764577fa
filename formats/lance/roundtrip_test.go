package lance_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/lance/internal/samples"
)

func TestRandomSchemasRoundTrip(t *testing.T) {
	for seed := range 120 {
		sample := samples.Random(seed)
		t.Run(sample.Name, func(t *testing.T) { roundTrip(t, sample) })
	}
}

func TestCornersRoundTrip(t *testing.T) {
	for _, sample := range must(samples.Corners()) {
		t.Run(sample.Name, func(t *testing.T) { roundTrip(t, sample) })
	}
}

func roundTrip(t *testing.T, sample samples.Sample) {
	data, err := sample.Encode()
	if err != nil {
		t.Fatalf("%s: %v", sample.Schema, err)
	}
	f := must(open(data))
	if got := must(f.Schema()); !got.Equal(sample.Schema) {
		t.Fatalf("schema\n%s\nwant\n%s", got, sample.Schema)
	}
	expectRanges(t, f, rowsOf(sample.Batches), nil)
	for batch, err := range f.Read(t.Context(), 0, f.Rows(), nil) {
		if !must(batch, err).Schema().Equal(sample.Schema.Arrow()) {
			t.Fatalf("batch of\n%s\nwant\n%s", batch.Schema(), sample.Schema.Arrow())
		}
		for i, field := range batch.Schema().Fields() {
			expectCanonical(t, field, batch.Column(i))
		}
	}
}

// expectCanonical checks what the text of a row does not show.
func expectCanonical(t *testing.T, field arrow.Field, column arrow.Array) {
	t.Helper()
	if !field.Nullable && column.NullN() > 0 {
		t.Fatalf("required field %s has nulls", field.Name)
	}
	switch a := column.(type) {
	case *array.Struct:
		for i, member := range field.Type.(*arrow.StructType).Fields() {
			expectCanonical(t, member, a.Field(i))
		}
	case *array.List:
		expectCanonical(t, field.Type.(*arrow.ListType).ElemField(), a.ListValues())
	case *array.FixedSizeList:
		expectCanonical(t, field.Type.(*arrow.FixedSizeListType).ElemField(), a.ListValues())
		for row := range a.Len() {
			for element, end := a.ValueOffsets(row); a.IsNull(row) && element < end; element++ {
				if value := a.ListValues().ValueStr(int(element)); value != "0" {
					t.Fatalf("null vector %d of %s holds %s", row, field.Name, value)
				}
			}
		}
	}
}
