package config

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// Store makes the table exist. It fails with fs.ErrExist if one does already.
func (t *Table) Store(ctx context.Context, store storage.Storage) error {
	// Spark cannot open a table without a timeline folder. On storage where
	// folders exist by themselves, a file that is begun and dropped leaves one.
	folder := layout.TimelineOf(t.Version)
	placeholder, err := store.Create(ctx, folder+"/empty", storage.CreateOptions{})
	if err != nil {
		return err
	}
	placeholder.Abort()
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	err = storage.WriteFile(ctx, store, layout.Properties, formatProperties(t.Properties), storage.CreateOptions{IfAbsent: true})
	if errors.Is(err, fs.ErrExist) {
		return err
	}
	return t.settle(ctx, store, err, folder, layout.Meta)
}

// With returns the table with some properties changed. An empty value removes one.
func (t *Table) With(changes map[string]string) *Table {
	p := maps.Clone(t.Properties)
	for key, value := range changes {
		if p[key] = value; value == "" {
			delete(p, key)
		}
	}
	changed := interpret(p)
	changed.Location = t.Location
	return changed
}

// Replace stores the properties of an existing table, in one atomic step. The
// caller holds the table's lock, and confirm fails if it has lost it.
func (t *Table) Replace(ctx context.Context, store storage.Storage, confirm func(context.Context) error) (err error) {
	swapper, conditional := store.(storage.Swapper)
	version := ""
	if conditional { // so that a write which stalls cannot undo a later holder's
		if _, version, err = swapper.ReadVersion(ctx, layout.Properties); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := confirm(ctx); err != nil {
		return err
	}
	ctx, content := context.WithoutCancel(ctx), formatProperties(t.Properties)
	if !conditional {
		err = storage.WriteFile(ctx, store, layout.Properties, content, storage.CreateOptions{Scratch: layout.LockScratch})
	} else if _, err = swapper.Swap(ctx, layout.Properties, content, version); errors.Is(err, storage.ErrChanged) {
		return errs.New(errs.ErrOvertaken, "another writer changed the table's properties")
	}
	return t.settle(ctx, store, err, layout.Meta)
}

// settle reads the properties back if writing them gave an error, and makes them durable.
func (t *Table) settle(ctx context.Context, store storage.Storage, writeErr error, folders ...string) error {
	unknown := func(cause error) error {
		return errs.New(errs.ErrOutcomeUnknown, "cannot tell whether %s was written; run the command again: %w", store.Location(layout.Properties), cause)
	}
	if writeErr != nil {
		stored, err := storage.ReadFile(ctx, store, layout.Properties)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return unknown(writeErr)
		}
		if !bytes.Equal(stored, formatProperties(t.Properties)) {
			return writeErr
		}
	}
	if err := store.Sync(ctx, folders...); err != nil {
		return unknown(err)
	}
	return nil
}
