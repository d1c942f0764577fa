// Package snapshot is a table as it stood at one moment: its properties, its
// timeline and its schema, read together.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// SchemaKey is where a commit's extra metadata holds the table's schema.
const SchemaKey = "schema"

// Snapshot is immutable and safe for concurrent use.
type Snapshot struct {
	*sliceio.Table
	Timeline *timeline.Timeline
}

// Loader reads one table's snapshots, and each of its timeline's records only once.
// It is safe for concurrent use.
type Loader struct {
	Store storage.Storage
	last  atomic.Pointer[timeline.Timeline]
}

func (l *Loader) timeline(ctx context.Context) (line *timeline.Timeline, err error) {
	if last := l.last.Load(); last != nil {
		line, err = last.Reload(ctx)
	} else {
		line, err = timeline.Load(ctx, l.Store)
	}
	if err == nil {
		l.last.Store(line)
	}
	return line, err
}

// Snapshot reads the table as it stands.
func (l *Loader) Snapshot(ctx context.Context) (*Snapshot, error) {
	store := l.Store
	properties, err := config.Load(ctx, store)
	if err != nil {
		return nil, err
	}
	line, err := l.timeline(ctx)
	if err != nil {
		return nil, err
	}
	text, err := schemaText(ctx, properties, line)
	if err != nil {
		return nil, err
	}
	columns := &schema.Schema{}
	if text != "" {
		if columns, err = schema.ParseAvro(text); errors.Is(err, errs.ErrInvalid) {
			return nil, errs.New(errs.ErrCorrupt, "table %s: %v", store.Location(""), err)
		} else if err != nil {
			return nil, fmt.Errorf("table %s: %w", store.Location(""), err)
		}
	}
	table, err := sliceio.NewTable(store, properties, columns)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Table: table, Timeline: line}, nil
}

// Slices lists the table's files and returns its current slices.
func (s *Snapshot) Slices(ctx context.Context) ([]filegroup.Slice, error) {
	return filegroup.Current(ctx, s.Store, s.Timeline)
}

// schemaText returns the schema of the newest write. Upkeep records the schema
// with which it began, which may be stale, so that is only a fallback.
func schemaText(ctx context.Context, properties *config.Table, line *timeline.Timeline) (string, error) {
	fallback := ""
	for _, commit := range slices.Backward(line.Commits()) {
		metadata, err := line.CommitMetadata(ctx, commit)
		if err != nil {
			return "", err
		}
		if metadata.Extra["latest_schema"] != "" {
			return "", errs.New(errs.ErrUnsupported, "cannot read table %s: schema-on-read is not supported", properties.Name)
		}
		switch text := metadata.Extra[SchemaKey]; {
		case text == "" || text == `"null"`:
		case !slices.Contains([]string{"COMPACT", "LOG_COMPACT", "CLUSTER", "INDEX"}, metadata.Operation):
			return text, nil
		case fallback == "":
			fallback = text
		}
	}
	if fallback == "" {
		return properties.CreateSchema(), nil
	}
	return fallback, nil
}
