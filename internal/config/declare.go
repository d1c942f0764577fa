package config

import (
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Declaration is a column that a setting makes a VECTOR or a VARIANT.
type Declaration struct {
	schema.Field
	// ElementOpen means that a vector's element type was not stated.
	ElementOpen bool
}

// Declarations returns the columns that the settings give a type.
func (s Settings) Declarations() ([]Declaration, error) {
	var declared []Declaration
	for _, entry := range splitList(s[KeyVectorColumns]) {
		name, shape, _ := strings.Cut(entry, ":")
		t, err := schema.ParseVector("VECTOR(" + strings.Replace(shape, ":", ",", 1) + ")")
		if err != nil {
			return nil, errs.New(errs.ErrInvalid,
				"vector column %q: write NAME:LENGTH or NAME:LENGTH:TYPE, where TYPE is float, double or int8", entry)
		}
		declared = append(declared, Declaration{nullable(name, t), !strings.Contains(shape, ":")})
	}
	for _, name := range splitList(s[KeyVariantColumns]) {
		declared = append(declared, Declaration{Field: nullable(name, schema.Type{Kind: schema.Variant})})
	}
	for i, d := range declared {
		if strings.Contains(d.Name, ".") {
			return nil, errs.New(errs.ErrInvalid, "column %q: a nested %s cannot be declared; name a top-level column", d.Name, d.Type)
		}
		if slices.ContainsFunc(declared[:i], func(earlier Declaration) bool { return earlier.Name == d.Name }) {
			return nil, errs.New(errs.ErrInvalid, "column %q is declared twice; keep one", d.Name)
		}
	}
	return declared, nil
}

func nullable(name string, t schema.Type) schema.Field {
	return schema.Field{Name: strings.TrimSpace(name), Type: t, Nullable: true}
}

// Declare returns columns with the types that the settings declare. A vector
// whose element type is open takes that of the column.
func (s Settings) Declare(columns *schema.Schema) (*schema.Schema, error) {
	declarations, err := s.Declarations()
	if err != nil {
		return nil, err
	}
	declared := &schema.Schema{Name: columns.Name, Fields: slices.Clone(columns.Fields)}
	for _, d := range declarations {
		i := declared.Index(d.Name)
		if i < 0 {
			return nil, missingColumn("declared", d.Name, columns)
		}
		switch have := declared.Fields[i].Type; {
		case !d.ElementOpen:
		case have.Kind == schema.Vector:
			d.Type.Element = have.Element
		case have.Kind == schema.Array && have.Elem.Type.Kind == schema.Double:
			d.Type.Element = schema.Float64
		}
		declared.Fields[i].Type, declared.Fields[i].Default = d.Type, ""
	}
	return declared, nil
}

// DeclareAmong is Declare for columns that need not include all that the settings name.
func (s Settings) DeclareAmong(columns *schema.Schema) (*schema.Schema, error) {
	declarations, err := s.Declarations()
	if err != nil {
		return nil, err
	}
	all := &schema.Schema{Name: columns.Name, Fields: slices.Clone(columns.Fields)}
	for _, d := range declarations {
		if all.Index(d.Name) < 0 {
			all.Fields = append(all.Fields, d.Field)
		}
	}
	if all, err = s.Declare(all); err != nil {
		return nil, err
	}
	return all.Select(columns.Names()...), nil
}
