package lance

import (
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Check reports the first reason why a Hudi table of Lance files cannot have
// this schema. Lance itself has maps, blobs and INT8 vectors, but Spark
// could not safely update or compact a table that held them.
func Check(s *schema.Schema) error {
	if err := s.Validate(); err != nil {
		return err
	}
	for _, f := range s.Fields {
		if err := checkType(f.Type, f.Name); err != nil {
			return err
		}
	}
	return nil
}

// isBlob recognises the record of Hudi's BLOB by its members, which Hudi fixes.
func isBlob(t schema.Type) bool {
	members := schema.Schema{Fields: t.Fields}
	return slices.Equal(members.Names(), []string{"type", "data", "reference"}) &&
		slices.Equal(t.Fields[0].Type.Symbols, []string{"INLINE", "OUT_OF_LINE"})
}

func checkType(t schema.Type, path string) error {
	refuse := func(what, instead string) error {
		return errs.New(errs.ErrUnsupported, "column %q: Hudi cannot keep %s in Lance files; make it %s, or use Parquet", path, what, instead)
	}
	switch t.Kind {
	case schema.Variant:
		return refuse("a VARIANT", "a string")
	case schema.Map:
		return refuse("a map", "an array of structs")
	case schema.Vector:
		if t.Element == schema.Int8 {
			return refuse("an INT8 vector", "a FLOAT vector")
		}
	case schema.Array:
		return checkType(t.Elem.Type, path)
	case schema.Struct:
		if isBlob(t) {
			return errs.New(errs.ErrUnsupported, "column %q: writing a BLOB to Lance files is not supported, "+
				"since Hudi's Lance loses the values that follow a null or empty one; make it bytes, or use Parquet", path)
		}
		for _, member := range t.Fields {
			if err := checkType(member.Type, path+"."+member.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
