package parquet

import (
	"encoding/base64"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// In these rows bytes are base64. The metadata names "z", AA== is the variant null,
// DAc= is the number 7, and AgEAAAIMBw== is {"z":7}.
const namesZ = `"metadata":"AQEAAXo="`

func shredded(typed schema.Type, first ...schema.Field) schema.Type {
	return schema.StructOf(append(first, optional(valueName, of(schema.Bytes)), optional(typedName, typed))...)
}

func shreddedObject() schema.Type {
	list := schema.Type{Kind: schema.Array, Elem: &schema.Field{Type: shredded(of(schema.String))}}
	return shredded(schema.StructOf(
		schema.Field{Name: "n", Type: shredded(of(schema.Long))},
		schema.Field{Name: "tags", Type: shredded(list)},
		schema.Field{Name: "price", Type: shredded(schema.DecimalOf(20, 2))},
	), variantParts[0])
}

const shreddedRows = `[
	{` + namesZ + `, "typed_value": {"n": {"typed_value": 1}, "tags": {}, "price": {"typed_value": "-1.25"}}},
	{` + namesZ + `, "value": "AgEAAAIMBw==", "typed_value": {"n": {"value": "AA=="}, "price": {},
		"tags": {"typed_value": [{"typed_value": "a"}, {"value": "DAc="}, {}]}}},
	{` + namesZ + `, "value": "DAc="},
	{` + namesZ + `},
	null]`

func TestShreddedVariants(t *testing.T) {
	want := []string{`{"n":1,"price":-1.25}`, `{"n":null,"tags":["a",7,null],"z":7}`, `7`, `null`, `NULL`}

	batch := read(t, writeJSON(t, shreddedObject(), shreddedRows), schemaOf(optional("v", of(schema.Variant))))[0]
	sameRows(t, variantTexts(t, batch.Column(0).(*array.Struct)), want)

	nested := writeJSON(t, schema.ArrayOf(shreddedObject()), "[null, "+shreddedRows+"]")
	batch = read(t, nested, schemaOf(optional("v", schema.ArrayOf(of(schema.Variant)))))[0]
	sameRows(t, variantTexts(t, batch.Column(0).(*array.List).ListValues().(*array.Struct)), want)
}

func TestShreddedPrimitives(t *testing.T) {
	for _, c := range []struct {
		typed        schema.Type
		stored, want string
	}{
		{of(schema.Boolean), `true`, `true`},
		{of(schema.Int), `-5`, `-5`},
		{of(schema.Float), `1.5`, `1.5`},
		{of(schema.Double), `-0.25`, `-0.25`},
		{of(schema.Date), `1`, `"1970-01-02"`},
		{of(schema.Time), `1000000`, `"00:00:01"`},
		{of(schema.Timestamp), `1000000`, `"1970-01-01T00:00:01Z"`},
		{of(schema.LocalTimestamp), `1000000`, `"1970-01-01T00:00:01"`},
	} {
		data := writeJSON(t, shredded(c.typed, variantParts[0]), `[{`+namesZ+`, "typed_value": `+c.stored+`}]`)
		batch := read(t, data, schemaOf(optional("v", of(schema.Variant))))[0]
		sameRows(t, variantTexts(t, batch.Column(0).(*array.Struct)), []string{c.want})
	}
}

func TestBadShredding(t *testing.T) {
	want := schemaOf(optional("v", of(schema.Variant)))
	for _, c := range []struct {
		stored schema.Type
		row    string
		kind   error
		text   string
	}{
		{shredded(of(schema.Long), variantParts[0]), `"value": "DAc=", "typed_value": 1`, errs.ErrCorrupt, "both a value and"},
		{shreddedObject(), `"value": "DAc=", "typed_value": {"n": {}, "tags": {}, "price": {}}`, errs.ErrCorrupt, "not both objects"},
		{
			shredded(schema.StructOf(schema.Field{Name: "z", Type: shredded(of(schema.Int))}), variantParts[0]),
			`"value": "AgEAAAIMBw==", "typed_value": {"z": {}}`, errs.ErrCorrupt, `"z" is shredded`,
		},
		{shredded(schema.Type{Kind: schema.Fixed, Size: 2}, variantParts[0]), `"value": "DAc="`, errs.ErrUnsupported, "FIXED_LEN"},
	} {
		_, err := tryRead(writeJSON(t, c.stored, "[{"+namesZ+","+c.row+"}]"), want)
		wantError(t, err, c.kind, c.text)
	}
}

func TestVariantMembersInEitherOrder(t *testing.T) {
	data := writeJSON(t, schema.StructOf(variantParts[1], variantParts[0]), `[{`+namesZ+`, "value": "AgEAAAIMBw=="}]`)
	batch := read(t, data, schemaOf(optional("v", of(schema.Variant))))[0]
	sameRows(t, variantTexts(t, batch.Column(0).(*array.Struct)), []string{`{"z":7}`})
}

// readResidue reads a variant whose shredded field holds the given bytes, with the names a and b.
func readResidue(t *testing.T, value []byte) error {
	stored := shredded(schema.StructOf(schema.Field{Name: "n", Type: shredded(of(schema.Long))}), variantParts[0])
	row := `[{"metadata": "AQIAAQJhYg==", "typed_value": {"n": {"value": "` + base64.StdEncoding.EncodeToString(value) + `"}}}]`
	_, err := tryRead(writeJSON(t, stored, row), schemaOf(optional("v", of(schema.Variant))))
	return err
}

func TestAShreddedVariantCannotRunAway(t *testing.T) {
	// The two fields of each object share their bytes, so the last stands for 2^16 nulls.
	doubling := []byte{0}
	for range 16 {
		doubling = append([]byte{2, 2, 0, 1, 0, 0, byte(len(doubling))}, doubling...)
	}
	wantError(t, readResidue(t, doubling), errs.ErrCorrupt, "overlap")

	deep := []byte{0}
	for range 2000 {
		deep = append([]byte{3 | 1<<2, 1, 0, 0, byte(len(deep)), byte(len(deep) >> 8)}, deep...)
	}
	wantError(t, readResidue(t, deep), errs.ErrCorrupt, "nested more than")
}
