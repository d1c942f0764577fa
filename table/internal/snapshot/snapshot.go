// Package snapshot is a table as it stood at one moment: its properties, its
// timeline and its schema, read together.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// SchemaKey is where a commit's extra metadata holds the table's schema.
const SchemaKey = "schema"

// Snapshot is immutable and safe for concurrent use.
type Snapshot struct {
	*sliceio.Table
	Timeline *timeline.Timeline

	loader *Loader
	// stored is the timeline as it was listed, and past whether Timeline leaves out commits of it.
	stored *timeline.Timeline
	past   bool
	listed *lazy[[]filegroup.File]
	slices *lazy[[]filegroup.Slice]
}

// Loader reads one table's snapshots, and each of its timeline's records only once.
// It is safe for concurrent use.
type Loader struct {
	Store  storage.Storage
	Memory spill.Budget
	// Cache is the record index. It may be nil.
	Cache *keycache.Cache
	// Index plans reads of tables that have a metadata table. It may be nil.
	Index Index
	// Progress watches long work. It may be nil.
	Progress progress.Func
	last     atomic.Pointer[timeline.Timeline]
	newest   atomic.Pointer[Snapshot]
	parsed   atomic.Pointer[parsedSchema]
}

// Last returns the snapshot that was loaded last, or nil, and asks storage nothing.
func (l *Loader) Last() *Snapshot { return l.newest.Load() }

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

// Snapshot reads the table as readers see it. A restore, or the rollback of a
// commit, takes effect for them as soon as it is planned.
func (l *Loader) Snapshot(ctx context.Context) (*Snapshot, error) {
	return l.load(ctx, true)
}

// Stored reads the table with every instant that is on its timeline.
func (l *Loader) Stored(ctx context.Context) (*Snapshot, error) {
	return l.load(ctx, false)
}

// maxLoads bounds the search for a timeline that is not being archived as it is read.
const maxLoads = 5

func (l *Loader) load(ctx context.Context, forReading bool) (s *Snapshot, err error) {
	for range maxLoads {
		if s, err = l.loadOnce(ctx, forReading); !errors.Is(err, errs.ErrOvertaken) {
			break
		}
	}
	if err == nil {
		l.newest.Store(s)
	}
	return s, err
}

func (l *Loader) loadOnce(ctx context.Context, forReading bool) (*Snapshot, error) {
	properties, err := config.Load(ctx, l.Store)
	if err != nil {
		return nil, err
	}
	line, err := l.timeline(ctx)
	if err != nil {
		return nil, err
	}
	if len(line.Instants()) > 0 && (line.Layout() == 1) != (properties.Version == 6) {
		return nil, errs.New(errs.ErrUnsupported,
			"cannot read table %s: a change of its version that is unfinished is not supported; finish it with Spark", properties.Name)
	}
	s := &Snapshot{Table: &sliceio.Table{Store: l.Store, Config: properties, Memory: l.Memory}, loader: l, stored: line, listed: newLazy[[]filegroup.File]()}
	if forReading {
		if line, err = s.lessUndone(ctx); err != nil {
			return nil, err
		}
	}
	return s.over(ctx, line)
}

// over returns the table as another view of its timeline has it.
func (s *Snapshot) over(ctx context.Context, line *timeline.Timeline) (*Snapshot, error) {
	text, err := schemaText(ctx, s.Config, line)
	if err != nil {
		return nil, err
	}
	columns, err := s.loader.parse(text)
	if errors.Is(err, errs.ErrInvalid) {
		return nil, errs.New(errs.ErrCorrupt, "table %s: %v", s.Store.Location(""), err)
	} else if err != nil {
		return nil, fmt.Errorf("table %s: %w", s.Store.Location(""), err)
	}
	view := *s
	if view.Table, err = sliceio.NewTable(s.Store, s.Config, columns); err != nil {
		return nil, err
	}
	view.Memory, view.Cache, view.Current = s.Memory, s.loader.Cache, view.Slices
	view.Visible, view.Timeline, view.slices = line.Committed, line, newLazy[[]filegroup.Slice]()
	return &view, nil
}

// SchemaIn returns the schema that a commit records, if any, and whether it became the table's.
func SchemaIn(metadata *timeline.CommitMetadata) (text string, decides bool) {
	if text = metadata.Extra[SchemaKey]; text == "" || text == `"null"` {
		return "", false
	}
	return text, !slices.Contains([]string{"COMPACT", "LOG_COMPACT", "CLUSTER", "INDEX"}, metadata.Operation)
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
		text, decides := SchemaIn(metadata)
		if decides {
			return text, nil
		}
		fallback = cmp.Or(fallback, text)
	}
	if fallback == "" {
		return properties.CreateSchema(), nil
	}
	return fallback, nil
}
