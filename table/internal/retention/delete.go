package retention

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
)

// deletesAtOnce hides the latency of an object store.
const deletesAtOnce = 16

// Remove deletes files, and leaves it to the caller to sync their Partitions.
func Remove(ctx context.Context, store storage.Storage, files []filegroup.File) error {
	return parallel.Each(ctx, deletesAtOnce, len(files), func(ctx context.Context, i int) error { return store.Delete(ctx, files[i].Path()) })
}

// Delete is durable before it returns: a file that came back after its instant had
// gone would one day count as committed.
func Delete(ctx context.Context, store storage.Storage, files []filegroup.File) error {
	if len(files) == 0 {
		return nil
	}
	if err := Remove(ctx, store, files); err != nil {
		return err
	}
	return store.Sync(ctx, Partitions(files)...)
}

// Partitions returns the folders in which files lie, sorted.
func Partitions(files []filegroup.File) []string {
	partitions := make([]string, len(files))
	for i, file := range files {
		partitions[i] = file.Partition
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}
