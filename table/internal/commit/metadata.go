package commit

import (
	"cmp"
	"context"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Metadata keeps Hudi's metadata table in step with the table. It is called only
// for tables whose properties list one.
type Metadata interface {
	// Check refuses, by name, an index that it cannot keep current.
	Check(ctx context.Context, table *snapshot.Snapshot) error
	// Prepare does the work that needs no lock. It is called again, under the lock,
	// if the table's indexes have changed. Record runs just before the instant completes.
	Prepare(ctx context.Context, table *snapshot.Snapshot, change Change) (record func(context.Context, *Hold) error, err error)
	// Undo removes what was recorded for an instant that is not completed, if
	// anything was. Rollback is the time of the rollback that does so, or empty
	// where a write withdraws itself.
	Undo(ctx context.Context, hold *Hold, failed timeline.Instant, rollback string) error
}

// Change is what one instant does to a table's files.
type Change struct {
	Instant   timeline.Instant
	Operation string
	// Schema is the table's once the change is made, without meta columns.
	Schema *schema.Schema
	// Before holds the slices on which a change that adds files began.
	Before         []filegroup.Slice
	Added, Removed []filegroup.File
	Replaced       []filegroup.ID
}

func hasMetadata(table *snapshot.Snapshot) bool { return len(table.Config.MetadataPartitions) > 0 }

// CheckWritable refuses, by name, whatever makes a write to the table unsafe.
func (e *Env) CheckWritable(ctx context.Context, table *snapshot.Snapshot) error {
	if c := table.Config; c.NeedsAdopting() && e.AdoptionFlags != nil {
		return cmp.Or(c.CheckFeatures(), e.CheckIndexes(ctx, table), c.AdoptFirst(e.AdoptionFlags(ctx, e, table)))
	}
	if err := table.Config.CheckWritable(); err != nil {
		return err
	}
	return e.CheckIndexes(ctx, table)
}

// CheckIndexes refuses a metadata table that cannot be kept current.
func (e *Env) CheckIndexes(ctx context.Context, table *snapshot.Snapshot) error {
	if !hasMetadata(table) {
		return nil
	}
	if e.Metadata == nil {
		return errs.New(errs.ErrUnsupported, "cannot write to table %s: nothing keeps its metadata table", table.Config.Name)
	}
	return e.Metadata.Check(ctx, table)
}

func (e *Env) prepareMetadata(ctx context.Context, table *snapshot.Snapshot, change Change) (func(context.Context, *Hold) error, error) {
	if !hasMetadata(table) {
		return func(context.Context, *Hold) error { return nil }, nil
	}
	return e.Metadata.Prepare(ctx, table, change)
}

func (h *Hold) undoMetadata(ctx context.Context, failed timeline.Instant, rollback string) error {
	if !hasMetadata(h.Snapshot) {
		return nil
	}
	return h.env.Metadata.Undo(ctx, h, failed, rollback)
}
