package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/rows"
	"github.com/parkalake/parka/table"
)

// loadTable settles the layout: the table's if there is one, and otherwise what the options say of it.
func (r *runner) loadTable(ctx context.Context, t *target) (err error) {
	definition := r.Table.Definition
	t.layout = &rows.Layout{
		Rules: r.rules, Key: r.names(definition.Key, config.KeyRecordKey), Ordering: r.names(definition.Ordering, config.KeyOrdering),
		Given: definition.Schema != nil, Fixed: definition.Schema != nil && r.Table.NoEvolve,
	}
	if definition.Schema != nil {
		given, err := r.settings.DeclareAmong(definition.Schema.WithoutMeta())
		if err != nil {
			return err
		}
		t.layout.Fields = given.Fields
	}
	if options := r.Table; t.table == nil {
		// The table has the columns that the sink added too, so the given ones need only be among them.
		options.Definition.Schema = nil
		if t.table, err = table.Open(ctx, t.location, options); errors.Is(err, table.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
	stored, err := t.table.Describe(ctx)
	if err = cmp.Or(err, stored.ReadOnly); err != nil {
		return err
	}
	if stored.Schema, err = r.makeText(ctx, t, stored.Schema); err != nil {
		return err
	}
	return r.takeColumns(t, stored)
}

// makeText returns the table's columns with those numbers as text that the given schema
// has as text. The next commit stores them so, which no write does unless its table is told.
func (r *runner) makeText(ctx context.Context, t *target, stored *schema.Schema) (_ *schema.Schema, err error) {
	promoted := &schema.Schema{Name: stored.Name, Fields: slices.Clone(stored.Fields)}
	for _, given := range t.layout.Fields {
		if at := stored.Index(given.Name); at >= 0 && given.Type.Kind == schema.String && conform.Promotes(stored.Fields[at].Type, given.Type) {
			promoted.Fields[at].Type = given.Type
		}
	}
	if r.Table.NoEvolve || promoted.Equal(stored) {
		return stored, nil
	}
	options := r.Table
	options.Definition.Schema = promoted
	told, err := table.Open(ctx, t.location, options)
	if err != nil {
		return nil, err
	}
	err, t.table = t.table.Close(), told
	return promoted, err
}

// lookAgain finds a table that another writer has made meanwhile. Until then
// its deletes are passed over, as having no row to delete.
func (r *runner) lookAgain(ctx context.Context, t *target) error {
	if len(t.waiting) == 0 || len(t.parts) > 0 || !t.layout.Empty() {
		return nil
	}
	if err := r.awaitCommit(); err != nil {
		return err
	}
	return r.loadTable(ctx, t)
}

func (r *runner) takeColumns(t *target, stored table.Description) error {
	wanted, err := r.settings.DeclareAmong(stored.Schema)
	if err != nil {
		return err
	}
	fields := slices.Clone(stored.Schema.Fields)
	for _, f := range slices.Concat(wanted.Fields, t.layout.Fields) {
		switch have, ok := stored.Schema.Field(f.Name); {
		case !ok && !r.Table.NoEvolve:
			f.Nullable = true
			fields = append(fields, f)
		case ok && !have.Type.Equal(f.Type) && (f.Type.Kind == schema.Vector || f.Type.Kind == schema.Variant):
			return errs.New(errs.ErrInvalid, "column %q of %s is %s, not %s; leave the option out, or write to a new table", f.Name, t.location, have.Type, f.Type)
		}
	}
	t.layout.Fields, t.layout.Key, t.layout.Ordering = fields, stored.Key, stored.Ordering
	t.layout.Fixed = r.Table.NoEvolve && len(fields) > 0
	return nil
}

func (r *runner) names(given []string, setting string) []string {
	if len(given) > 0 || r.settings[setting] == "" {
		return given
	}
	return strings.Split(r.settings[setting], ",")
}

// create makes the table, unless another process has just done so.
func (r *runner) create(ctx context.Context, t *target, layout *rows.Layout) (err error) {
	options := r.Table
	options.Definition.Schema = layout.Schema()
	if given := r.Table.Definition.Schema; given != nil {
		options.Definition.Schema.Name = given.Name
	}
	if len(r.names(options.Definition.Key, config.KeyRecordKey)) == 0 {
		options.Definition.Key = layout.Named(layout.Key)
	}
	switch made, err := table.Create(ctx, t.location, options); {
	case err == nil:
		r.log.Info(fmt.Sprintf("made %s with key %s and columns %s", t.location, strings.Join(layout.Key, ","), layout.Schema()))
		if err := made.Close(); err != nil {
			return err
		}
	case !errors.Is(err, table.ErrExists):
		return err
	}
	for _, name := range slices.Concat(r.NullKeeps, (&schema.Schema{Fields: r.rules.Declared}).Names()) {
		if len(layout.Named([]string{name})) == 0 && !r.router.varies() {
			r.warnOnce(t, rows.Warning{Column: name, Text: "an option names it, but no record has had it so far"})
		}
	}
	options.Definition.Schema = nil
	t.table, err = table.Open(ctx, t.location, options)
	return err
}
