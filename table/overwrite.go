package table

import (
	"context"

	"github.com/parkalake/parka/table/internal/write"
)

// OverwriteOptions adjust [Table.Overwrite].
type OverwriteOptions struct {
	// All replaces every partition, not just those that the rows are in.
	All bool
	// DryRun checks the rows and counts what would change, and touches nothing.
	DryRun bool
}

// Overwrite makes the rows the only ones of their partitions, in one commit and
// whatever the stored ordering values. Under [GlobalIndex] a key that arrives
// leaves its old partition too. With options.All and no rows it empties the table.
func (t *Table) Overwrite(ctx context.Context, rows Batches, options OverwriteOptions) (Commit, error) {
	how := manner{replace: write.ReplacePartitions, dryRun: options.DryRun}
	if options.All {
		how.replace = write.ReplaceAll
	}
	return t.writeOne(ctx, write.Upsert, rows, how)
}

// Overwrite is [Table.Overwrite] for structs.
func (t *Typed[T]) Overwrite(ctx context.Context, rows []T, options OverwriteOptions) (Commit, error) {
	return t.Table.Overwrite(ctx, t.encode(rows), options)
}
