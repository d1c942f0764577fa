// Package create makes a new table, and holds a caller's definition against an existing one.
package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// Definition is what a caller has asked for.
type Definition struct {
	// Folder names the table, unless Settings does.
	Folder   string
	Settings config.Settings
	// Schema binds an existing table too, and Default is only for a new one.
	// Either may be nil.
	Schema, Default *schema.Schema
}

// Draft returns the table that Store would make, and touches nothing. Without a
// schema of its own it asks infer, if that is not nil.
func (d Definition) Draft(store storage.Storage, infer func() (*schema.Schema, error)) (t *sliceio.Table, err error) {
	columns := cmp.Or(d.Schema, d.Default)
	if columns == nil && infer != nil {
		if columns, err = infer(); err != nil {
			return nil, err
		}
	}
	if columns == nil {
		return nil, errs.New(errs.ErrInvalid, "a new table at %s needs a schema; give one, or rows to take it from", store.Location(""))
	}
	properties, columns, err := config.New(d.Folder, d.Settings, columns)
	if err != nil {
		return nil, err
	}
	if err := basefile.Check(properties, columns); err != nil {
		return nil, err
	}
	return sliceio.NewTable(store, properties, columns)
}

// Store makes a draft exist, in one atomic step. It fails with ErrExists if a table does already.
func Store(ctx context.Context, draft *sliceio.Table) error {
	location := draft.Store.Location("")
	exists := errs.New(errs.ErrExists, "there is a table at %s already", location)
	used, err := holdsTableFiles(ctx, draft.Store)
	if err != nil {
		return err
	}
	if used {
		if _, err := config.Load(ctx, draft.Store); errors.Is(err, errs.ErrNotFound) {
			return fmt.Errorf("%s has Hudi files but no %s, so it is a partition or a damaged table; use another folder", location, layout.Properties)
		}
		return exists
	}
	if err = draft.Config.Store(ctx, draft.Store); errors.Is(err, fs.ErrExist) {
		return exists
	}
	return err
}

// holdsTableFiles looks for files that a new table would take for its own.
func holdsTableFiles(ctx context.Context, store storage.Storage) (bool, error) {
	line, err := timeline.Load(ctx, store)
	if err != nil || len(line.Instants()) > 0 {
		return true, err
	}
	files, err := filegroup.List(ctx, store)
	return len(files) > 0, err
}

// CheckAgrees reports the first way in which an existing table departs from the definition.
func (d Definition) CheckAgrees(t *sliceio.Table) error {
	if err := d.Settings.CheckAgrees(t.Config); err != nil {
		return err
	}
	wanted := t.Schema
	if d.Schema != nil {
		wanted = d.Schema.WithoutMeta()
		if err := wanted.Validate(); err != nil {
			return err
		}
	}
	wanted, err := d.Settings.Declare(wanted)
	if err != nil {
		return errs.New(errs.ErrInvalid, "table %s: %v", t.Config.Name, err)
	}
	for _, f := range wanted.Fields {
		if stored, ok := t.Schema.Field(f.Name); !ok {
			return errs.New(errs.ErrInvalid, "table %s has no column %q; leave it out, or write to a new table", t.Config.Name, f.Name)
		} else if !stored.Type.Equal(f.Type) {
			return errs.New(errs.ErrInvalid, "column %q of table %s is %s, not %s; use the table's type, or write to a new table",
				f.Name, t.Config.Name, stored.Type, f.Type)
		}
	}
	return t.Config.With(map[string]string{config.KeyFor: d.Settings[config.KeyFor]}).CheckEngines(t.Schema)
}
