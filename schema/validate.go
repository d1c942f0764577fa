package schema

import (
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// maxDepth bounds nesting, so that every walk over a type may recurse.
const maxDepth = 100

// ValidName reports whether Avro allows name for a column.
func ValidName(name string) bool {
	for i, c := range []byte(name) {
		letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// Validate reports the first reason why Hudi could not store this schema.
func (s *Schema) Validate() error {
	if len(s.Fields) == 0 {
		return errs.New(errs.ErrInvalid, "the schema has no columns")
	}
	return validateFields(s.Fields, "", 0)
}

func validateFields(fields []Field, parent string, depth int) error {
	seen := make(map[string]string, len(fields))
	for _, f := range fields {
		path := joinPath(parent, f.Name)
		if !ValidName(f.Name) {
			return invalidColumn(path, "Avro allows only letters, digits and _ in a name, and no digit first; rename it")
		}
		folded := strings.ToLower(f.Name)
		if other, ok := seen[folded]; ok {
			return invalidColumn(path, fmt.Sprintf("Spark cannot tell it from column %q; rename one of them", other))
		}
		seen[folded] = path
		if err := validateType(f.Type, path, depth); err != nil {
			return err
		}
	}
	return nil
}

func validateType(t Type, path string, depth int) error {
	if problem := typeProblem(t, depth); problem != "" {
		return invalidColumn(path, problem)
	}
	switch t.Kind {
	case Array, Map:
		return validateType(t.Elem.Type, path, depth+1)
	case Struct:
		return validateFields(t.Fields, path, depth+1)
	default:
		return nil
	}
}

func typeProblem(t Type, depth int) string {
	switch {
	case depth > maxDepth:
		return fmt.Sprintf("it is nested more than %d deep", maxDepth)
	case t.Kind == 0 || t.Kind > Variant:
		return "it has no type"
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > MaxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return fmt.Sprintf("%s needs a precision from 1 to %d and a scale no larger", t, MaxPrecision)
	case t.Kind == Decimal && t.Size != 0 && t.Size < decimalSize(t.Precision):
		return fmt.Sprintf("%s does not fit in %d bytes", t, t.Size)
	case t.Kind == Fixed && t.Size < 1:
		return "a fixed needs a size"
	case t.Kind == Enum && len(t.Symbols) == 0:
		return "an enum needs symbols"
	case (t.Kind == Array || t.Kind == Map) && t.Elem == nil:
		return "it has no element type"
	case t.Kind == Struct && len(t.Fields) == 0:
		return "Parquet cannot store a struct without fields"
	case t.Kind == Vector && (t.Dimension < 1 || t.Dimension > maxDimension):
		return fmt.Sprintf("a VECTOR needs a length from 1 to %d", maxDimension)
	case t.Kind == Vector && depth > 0:
		return "a nested VECTOR is not allowed; make it a top-level column, or a plain array"
	default:
		return ""
	}
}

func invalidColumn(path, problem string) error {
	return errs.New(errs.ErrInvalid, "column %q: %s", path, problem)
}

func joinPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
