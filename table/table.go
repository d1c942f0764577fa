package table

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/create"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Table is an open Hudi table. Each call sees the table as it then stands,
// whoever wrote to it. A Table is safe for concurrent use, and queues its own writes.
type Table struct {
	env *commit.Env
	// wanted is the caller's definition, and createOnWrite whether a write may act on it.
	wanted        create.Definition
	createOnWrite bool
	// turn admits one write at a time, since two would only make each other retry.
	turn     chan struct{}
	noEvolve bool
	upkeep   upkeep
	hook     hook

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// Open opens the table at location, which is a folder, or a file://, s3:// or s3a:// URL.
// If there is none it fails with [ErrNotFound], unless the options say to create it.
func Open(ctx context.Context, location string, options Options) (*Table, error) {
	return open(ctx, location, options, nil)
}

func open(ctx context.Context, location string, options Options, defaultSchema *schema.Schema) (*Table, error) {
	t, err := newTable(location, options)
	if err != nil {
		return nil, err
	}
	t.wanted.Default = defaultSchema
	current, err := t.env.Snapshot(ctx)
	switch absent := errors.Is(err, ErrNotFound); {
	case absent && options.CreateOnWrite:
		t.notePicks()
		return t, nil
	case absent && options.CreateIfAbsent:
		err = t.create(ctx)
		if errors.Is(err, ErrExists) { // another process was quicker
			options.CreateIfAbsent = false
			return open(ctx, location, options, defaultSchema)
		}
	case err == nil:
		if err = t.checkAgrees(current.Table); err == nil {
			t.noteUnkept(current.Config)
		}
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Create makes an empty table from options.Definition. If there is one already it
// fails with [ErrExists].
func Create(ctx context.Context, location string, options Options) (*Table, error) {
	t, err := newTable(location, options)
	if err == nil {
		err = t.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func newTable(location string, options Options) (*Table, error) {
	env, err := options.env(location)
	if err != nil {
		return nil, err
	}
	if options.Storage == nil {
		location = env.Store.Location("")
	}
	var settings config.Settings
	if settings, err = options.Definition.settings(); err != nil {
		return nil, err
	}
	if _, _, err := settings.ForEngines(); err != nil {
		return nil, err
	}
	wanted := create.Definition{Folder: filepath.Base(location), Settings: settings, Schema: options.Definition.Schema}
	t := &Table{env: env, wanted: wanted, createOnWrite: options.CreateOnWrite, noEvolve: options.NoEvolve, turn: make(chan struct{}, 1)}
	t.upkeep.off, t.hook.call = options.NoMaintain, options.AfterCommit
	return t, nil
}

func (t *Table) create(ctx context.Context) error {
	draft, err := t.wanted.Draft(t.env.Store, nil)
	if err != nil {
		return err
	}
	if err := create.Store(ctx, draft); err != nil {
		return err
	}
	t.notePicks()
	if err := t.applyIndexSettings(ctx); err != nil {
		return commit.Unsettled(err)
	}
	t.afterCommit(ctx)
	return nil
}

// Close waits for the writes and upkeep that are running, and for
// [Options].AfterCommit. Later calls of the other methods fail.
func (t *Table) Close() error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.running.Wait()
	return nil
}

// enter registers a call that Close must wait for.
func (t *Table) enter() (leave func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, errs.New(ErrInvalid, "table %s is closed", t.env.Store.Location(""))
	}
	t.running.Add(1)
	return t.running.Done, nil
}

func (t *Table) snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	leave, err := t.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	return t.env.Snapshot(ctx)
}

// snapshotOrDraft returns the table, or the one that the next write would create.
func (t *Table) snapshotOrDraft(ctx context.Context) (*sliceio.Table, error) {
	current, err := t.snapshot(ctx)
	if errors.Is(err, ErrNotFound) && t.createOnWrite {
		return t.wanted.Draft(t.env.Store, nil)
	}
	if err != nil {
		return nil, err
	}
	return current.Table, nil
}
