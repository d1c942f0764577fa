package schema_test

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/avro"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

func record(fields string) string {
	return `{"type":"record","name":"r","namespace":"n","fields":[` + fields + `]}`
}

func TestRandomSchemasSurviveAvroAndArrow(t *testing.T) {
	for seed := range uint64(300) {
		s := testrows.Schema(rand.New(rand.NewPCG(seed, 0)), testrows.Options{})
		text := s.Avro()
		if _, err := avro.Parse(text); err != nil {
			t.Fatalf("seed %d: a strict parser refuses %s: %v", seed, text, err)
		}
		parsed, err := schema.ParseAvro(text)
		if err != nil || !parsed.Equal(s) || parsed.Avro() != text {
			t.Fatalf("seed %d: %s came back as %v (%v)", seed, s, parsed, err)
		}
		if converted, err := schema.FromArrow(s.Arrow()); err != nil || !converted.Arrow().Equal(s.Arrow()) {
			t.Fatalf("seed %d: %s came back from Arrow as %v (%v)", seed, s, converted, err)
		}
	}
}

func TestTypesAreNamedAsSparkNamesThem(t *testing.T) {
	s := &schema.Schema{Name: "hoodie.t.t_record", Fields: []schema.Field{
		{Name: "price", Type: schema.DecimalOf(10, 2), Nullable: true},
		{Name: "place", Type: schema.StructOf(schema.Field{Name: "rate", Type: schema.DecimalOf(15, 0)})},
	}}
	want := `{"type":"record","name":"t_record","namespace":"hoodie.t","fields":[` +
		`{"name":"price","type":["null",{"type":"fixed","name":"fixed","namespace":"hoodie.t.t_record.price","size":5,"logicalType":"decimal","precision":10,"scale":2}],"default":null},` +
		`{"name":"place","type":{"type":"record","name":"place","namespace":"hoodie.t.t_record","fields":[` +
		`{"name":"rate","type":{"type":"fixed","name":"fixed","namespace":"hoodie.t.t_record.place.rate","size":7,"logicalType":"decimal","precision":15,"scale":0}}]}}]}`
	if got := s.Avro(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// Spark refers to a second vector or variant by a bare name, which hudi-rs and
// strict parsers cannot follow.
func TestBareNamesAreReadAndNeverWritten(t *testing.T) {
	s, err := schema.ParseAvro(record(`
		{"name":"a","type":{"type":"fixed","name":"vector_int8_4","namespace":"","size":4,"logicalType":"vector","dimension":"4","elementType":"INT8"}},
		{"name":"b","type":["vector_int8_4","null"]},
		{"name":"c","type":{"type":"record","name":"variant","namespace":"","logicalType":"variant","fields":[{"name":"value","type":"bytes"},{"name":"metadata","type":"bytes"}]}},
		{"name":"d","type":{"type":"array","items":"variant"}}`))
	if err != nil {
		t.Fatal(err)
	}
	if want := "a VECTOR(4, INT8) not null, b VECTOR(4, INT8), c VARIANT not null, d array<VARIANT not null> not null"; s.String() != want {
		t.Errorf("got %s", s)
	}
	if _, err := avro.Parse(s.Avro()); err != nil {
		t.Errorf("%s: %v", s.Avro(), err)
	}
}

func TestWhatCannotBeHeldIsRefusedByName(t *testing.T) {
	const vector = `{"type":"fixed","name":"v","size":8,"logicalType":"vector","dimension":2}`
	for _, c := range []struct {
		fields string
		kind   error
		names  string
	}{
		{`{"name":"a","type":["int","string"]}`, errs.ErrUnsupported, "union"},
		{`{"name":"a","type":["null","r"]}`, errs.ErrUnsupported, "recursive"},
		{`{"name":"a","type":{"type":"bytes","logicalType":"decimal","precision":50}}`, errs.ErrUnsupported, "precision"},
		{`{"name":"a","type":"integer"}`, errs.ErrInvalid, "integer"},
		{`{"name":"a","type":{"type":"fixed","name":"v","size":7,"logicalType":"vector","dimension":2}}`, errs.ErrInvalid, "7 bytes"},
		{`{"name":"a","type":{"type":"array","items":` + vector + `}}`, errs.ErrInvalid, "nested VECTOR"},
		{`{"name":"a b","type":"int"}`, errs.ErrInvalid, `"a b"`},
		{`{"name":"a","type":"int"},{"name":"A","type":"int"}`, errs.ErrInvalid, "cannot tell"},
		{`{"name":"a","type":` + strings.Repeat(`{"type":"array","items":`, 200) + `"int"` + strings.Repeat("}", 201), errs.ErrUnsupported, "levels"},
	} {
		s, err := schema.ParseAvro(record(c.fields))
		if err == nil {
			err = s.Validate()
		}
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.names) {
			t.Errorf("%.80s: got %v", c.fields, err)
		}
	}
}

func TestVectorDescriptors(t *testing.T) {
	for text, want := range map[string]string{
		"VECTOR(128)": "VECTOR(128)", " vector( 64,int8 ) ": "VECTOR(64, INT8)", "VECTOR(3, FLOAT, FIXED_BYTES)": "VECTOR(3)",
		"VECTOR(0)": "", "VECTOR(3, HALF)": "", "VECTOR": "", "VECTOR(3, FLOAT, LIST)": "",
	} {
		if parsed, err := schema.ParseVector(text); (err == nil) != (want != "") || err == nil && parsed.String() != want {
			t.Errorf("%q: got %s, %v", text, parsed, err)
		}
	}
}

func FuzzParseAvro(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(testrows.Schema(rand.New(rand.NewPCG(seed, 0)), testrows.Options{}).Avro())
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := schema.ParseAvro(text)
		if err != nil || s.Validate() != nil {
			return
		}
		if again, err := schema.ParseAvro(s.Avro()); err != nil || !again.Arrow().Equal(s.Arrow()) {
			t.Fatalf("%s came back as %v (%v)", s, again, err)
		}
	})
}

func Example() {
	s := &schema.Schema{Fields: []schema.Field{
		{Name: "id", Type: schema.Type{Kind: schema.String}},
		{Name: "fare", Type: schema.DecimalOf(10, 2), Nullable: true},
		{Name: "embedding", Type: schema.VectorOf(384, schema.Float32), Nullable: true},
	}}
	parsed, err := schema.ParseAvro(s.Avro())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parsed)
	fmt.Println(parsed.Arrow().Field(2).Type)
	// Output:
	// id string not null, fare decimal(10,2), embedding VECTOR(384)
	// fixed_size_list<element: float32>[384]
}
