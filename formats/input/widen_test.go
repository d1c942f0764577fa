package input

import (
	"strings"
	"testing"

	"github.com/parkalake/parka/schema"
)

func TestTextWidensAColumnOnlyForAValueThatNeedsIt(t *testing.T) {
	integer := plain(schema.Int)
	for _, c := range []struct {
		have         schema.Type
		values, want string
	}{
		{integer, "2147483647 -2147483648 3.000 1e9 null", "int"},
		{integer, "2147483647 2147483648", "long"},
		{integer, "1000000000 -2147483649", "long"},
		{integer, "1 3e9", "long"},
		{integer, "1.0 1.5", "double"},
		{plain(schema.Long), "1.00 5e-1", "double"},
		{plain(schema.Float), "0.1 16777217 1e37", "float"},
		{plain(schema.Float), "1e39", "double"},
		{schema.DecimalOf(2, 2), "0.25 0.500", "decimal(2,2)"},
		{schema.DecimalOf(4, 2), "123.4 0.125", "decimal(6,3)"},
		{plain(schema.String), "1.5", "string"},
		{schema.ArrayOf(integer), "[1,5000000000]", "array<long>"},
		{schema.MapOf(integer), `{"a":1} {"b":0.5}`, "map<string, double>"},
	} {
		rows := `{"v":` + strings.ReplaceAll(c.values, " ", "}\n"+`{"v":`) + "}"
		source, err := Open(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(rows)})
		if err != nil {
			t.Fatal(err)
		}
		wide, err := source.Widen(t.Context(), &schema.Schema{Fields: []schema.Field{{Name: "v", Type: c.have, Nullable: true}}})
		if err != nil || wide.String() != "v "+c.want {
			t.Errorf("%s meeting %s: got %v, %v; want %s", c.have, c.values, wide, err, c.want)
		}
		_ = source.Close()
	}
}
