package write

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// Evolution says how a write may change the table's schema.
type Evolution struct {
	// Refuse keeps the schema as it is, unless the table has none yet.
	Refuse bool
	// Schema, if not nil, has columns and types that the table is to have.
	Schema *schema.Schema
	// Settings may declare new columns to be VECTOR or VARIANT.
	Settings config.Settings
}

// Asked returns the table's columns with those that e.Schema adds or promotes.
// A number that the table has widened since stays as it is.
func (e Evolution) Asked(t *sliceio.Table) (*schema.Schema, error) {
	if e.Schema == nil {
		return t.Schema, nil
	}
	asked, err := e.Settings.DeclareAmong(e.Schema.WithoutMeta())
	if err != nil {
		return nil, err
	}
	var refusal error
	step := func(path string, have, given schema.Type) schema.Type {
		if !conform.Promotes(have, given) {
			return have
		}
		if why := obstacle(t.Config, t.Schema, path, have, given); why != "" {
			refusal = cmp.Or(refusal, errs.New(errs.ErrInvalid, "column %q of table %s is %s, and cannot become %s: %s", path, t.Config.Name, have, given, why))
		}
		return given
	}
	merged := conform.Merge("", schema.StructOf(t.Schema.Fields...), schema.StructOf(asked.Fields...), step)
	for _, f := range asked.Fields {
		if stored := merged.Fields[(&schema.Schema{Fields: merged.Fields}).Index(f.Name)]; !holds(stored.Type, f.Type) {
			return nil, errs.New(errs.ErrInvalid, "column %q of table %s is %s, not %s; use the table's type, or write to a new table",
				f.Name, t.Config.Name, stored.Type, f.Type)
		}
	}
	return &schema.Schema{Name: cmp.Or(t.Schema.Name, asked.Name), Fields: merged.Fields}, refusal
}

// holds reports whether stored is asked, or has evolved from it.
func holds(stored, asked schema.Type) bool {
	switch {
	case stored.Kind == asked.Kind && stored.Elem != nil:
		return holds(stored.Elem.Type, asked.Elem.Type)
	case stored.Kind == asked.Kind && stored.Kind == schema.Struct:
		return !slices.ContainsFunc(asked.Fields, func(member schema.Field) bool {
			f, _ := (&schema.Schema{Fields: stored.Fields}).Field(member.Name)
			return !holds(f.Type, member.Type)
		})
	default:
		return stored.Equal(asked) || stored.Kind != schema.String && conform.Promotes(asked, stored)
	}
}

// obstacle says why one of Hudi's promotions would change the meaning of what
// this table stores, or lock some of its readers out.
func obstacle(table *config.Table, columns *schema.Schema, path string, from, to schema.Type) string {
	column, topLevel := columns.Field(path)
	spelledAlike := from.Kind == schema.Int && to.Kind == schema.Long
	switch {
	case slices.Contains(table.Key, path) && !spelledAlike:
		return "the stored keys would be spelled otherwise"
	case slices.Contains(table.Partition, path) && !spelledAlike:
		return "the partition folders would be spelled otherwise"
	case hasRole(table, path) && !spelledAlike:
		return "it decides which version of a key stands"
	case table.BaseFormat == "lance" && from.Kind == schema.Float:
		return "Hudi cannot read a float in a Lance file as another type"
	case table.Version == 6 && from.Kind == schema.Decimal:
		return "Hudi 0.15 cannot read a decimal as a wider one"
	case table.Version == 6 && (!topLevel || !column.Type.Scalar()):
		return "Spark with Hudi 0.15 cannot read a nested value as another type"
	default:
		return ""
	}
}

func hasRole(table *config.Table, path string) bool {
	return slices.Contains(slices.Concat(table.Key, table.Partition, table.Ordering, []string{table.LogOrdering()}), path)
}

// evolve returns the schema that holds the table's rows and the input's.
func (in *Input) evolve(t *sliceio.Table) (*schema.Schema, error) {
	if in.Evolution.Refuse && len(t.Schema.Fields) > 0 || !slices.ContainsFunc(in.pieces, piece.hasRows) {
		return t.Schema, nil
	}
	asked, err := in.Evolution.Asked(t)
	if err != nil {
		return nil, err
	}
	e := evolver{Evolution: in.Evolution, table: t.Config, columns: &schema.Schema{Name: asked.Name, Fields: slices.Clone(asked.Fields)}}
	for _, p := range in.pieces {
		for i := 0; p.hasRows() && i < int(p.rows.NumCols()); i++ {
			values := func() (_ arrow.Array, err error) {
				if p, err = p.loaded(nil); err != nil {
					return nil, err
				}
				return p.rows.Column(i), nil
			}
			if err := e.take(p.rows.Schema().Field(i), values); err != nil {
				return nil, p.place(err)
			}
		}
	}
	if _, err := in.Evolution.Settings.Declare(e.columns); err != nil {
		return nil, in.InFirstFile(err)
	}
	if e.columns.Equal(t.Schema) {
		return t.Schema, nil
	}
	e.columns.Name = cmp.Or(e.columns.Name, t.Config.RecordName())
	return e.columns, in.InFirstFile(checkEvolved(t, e.columns))
}

func checkEvolved(t *sliceio.Table, columns *schema.Schema) error {
	err := cmp.Or(columns.Validate(), basefile.Check(t.Config, columns), t.Config.CheckEngines(columns))
	if errors.Is(err, errs.ErrInvalid) {
		return &errs.InputError{Cause: err.Error()}
	}
	for _, f := range columns.Fields[len(t.Schema.Fields):] {
		if strings.HasPrefix(f.Name, "_hoodie_") && (f.Name != config.DeletedColumn || f.Type.Kind != schema.Boolean) {
			return &errs.InputError{Column: f.Name, Cause: "Hudi reserves such names, but for a boolean " + config.DeletedColumn, Remedy: "rename it"}
		}
	}
	return err
}

// evolver grows a schema by one column of input at a time.
type evolver struct {
	Evolution
	table   *config.Table
	columns *schema.Schema
}

// take asks for the values only where they decide, since they may be spilled.
func (e *evolver) take(field arrow.Field, values func() (arrow.Array, error)) error {
	at := e.columns.Index(field.Name)
	if schema.IsMeta(field.Name) || field.Type.ID() == arrow.NULL || at >= 0 && arrow.TypeEqual(field.Type, e.columns.Fields[at].Type.Arrow()) {
		return nil
	}
	given, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{field}, nil))
	switch known, typed := at >= 0, err == nil; {
	case known && typed:
		return e.grow(&e.columns.Fields[at], conform.Inferred(given.Fields[0].Type), values)
	case known:
		return nil // Hudi lacks the type, but its values may still convert
	case !typed:
		return err
	}
	given.Fields[0].Type = conform.Inferred(given.Fields[0].Type)
	if given, err = e.Settings.DeclareAmong(given); err == nil {
		e.columns.Fields = append(e.columns.Fields, conform.Added(given.Fields[0]))
	}
	return err
}

// grow follows a wider type of the same sort at once. An integer becomes a double,
// and a column with a role changes, only for a value that it cannot hold.
func (e *evolver) grow(column *schema.Field, given schema.Type, values func() (arrow.Array, error)) error {
	undecided := false
	column.Type = conform.Merge(column.Name, column.Type, given, func(path string, have, given schema.Type) schema.Type {
		wider := conform.Promoted(have, given)
		sameSort := wider.Kind != schema.Double || have.Kind == schema.Float
		if sameSort && !hasRole(e.table, path) && obstacle(e.table, e.columns, path, have, wider) == "" {
			return wider
		}
		undecided = undecided || !wider.Equal(have)
		return have
	})
	for undecided {
		loaded, err := values()
		if err == nil {
			_, err = conform.Input(columns.Batch(loaded), &schema.Schema{Fields: []schema.Field{{Type: column.Type, Nullable: true}}})
		}
		bad, misfit := errors.AsType[*errs.InputError](err)
		if !misfit {
			return err
		}
		bad.Column = strings.TrimSuffix(column.Name+"."+bad.Column, ".")
		if undecided, err = e.promoteFor(column, given, bad); err != nil {
			return err
		}
	}
	return nil
}

// promoteFor takes the part of a column that refused a value one step up.
func (e *evolver) promoteFor(column *schema.Field, given schema.Type, bad *errs.InputError) (promoted bool, refusal error) {
	column.Type = conform.Merge(column.Name, column.Type, given, func(path string, have, given schema.Type) schema.Type {
		wider := conform.Promoted(have, given)
		if path != bad.Column || wider.Equal(have) {
			return have
		}
		if have.Kind == schema.Int {
			wider = schema.Type{Kind: schema.Long}
		}
		if why := obstacle(e.table, e.columns, path, have, wider); why != "" {
			bad.Remedy = fmt.Sprintf("correct the value; the column cannot become %s, since %s", wider, why)
			refusal = bad
		}
		promoted = true
		return wider
	})
	return promoted, refusal
}
