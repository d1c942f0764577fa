package filegroup

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
)

// listingsAtOnce hides the latency of a listing, which costs little CPU.
const listingsAtOnce = 16

// List returns every base and log file in a table's partitions, committed or not.
func List(ctx context.Context, store storage.Storage) ([]File, error) {
	if tree, ok := store.(storage.TreeLister); ok {
		return listTree(ctx, tree)
	}
	var files []File
	for folders := []string{""}; len(folders) > 0; {
		found, below := make([][]File, len(folders)), make([][]string, len(folders))
		err := parallel.Each(ctx, listingsAtOnce, len(folders), func(ctx context.Context, i int) error {
			entries, err := store.List(ctx, folders[i])
			found[i], below[i] = splitListing(folders[i], entries)
			return err
		})
		if err != nil {
			return nil, err
		}
		files, folders = append(files, slices.Concat(found...)...), slices.Concat(below...)
	}
	return files, nil
}

func listTree(ctx context.Context, tree storage.TreeLister) ([]File, error) {
	entries, err := tree.ListTree(ctx, "", layout.Meta)
	if err != nil {
		return nil, err
	}
	folders := map[string][]storage.Entry{}
	var otherTables []string
	for _, entry := range entries {
		if root, _, nested := strings.Cut(entry.Name, "/"+layout.Meta+"/"); nested {
			otherTables = slices.Compact(append(otherTables, root+"/"))
			continue
		}
		folder, name := path.Split(entry.Name)
		entry.Name = name
		folders[folder] = append(folders[folder], entry)
	}
	var files []File
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if !slices.ContainsFunc(otherTables, func(root string) bool { return strings.HasPrefix(folder, root) }) {
			found, _ := splitListing(strings.TrimSuffix(folder, "/"), folders[folder])
			files = append(files, found...)
		}
	}
	return files, nil
}

// splitListing looks below a partition too: where values are not URL-encoded,
// "a" and "a/b" can both be one.
func splitListing(folder string, entries []storage.Entry) (files []File, folders []string) {
	isPartition := false
	for _, entry := range entries {
		switch {
		case entry.Name == layout.Meta && folder != "":
			return nil, nil // another table
		case entry.Name == layout.Meta:
		case entry.IsFolder:
			folders = append(folders, path.Join(folder, entry.Name))
		case strings.HasPrefix(entry.Name, layout.PartitionMarker):
			isPartition = true
		default:
			if file, ok := ParseFile(folder, entry.Name); ok {
				file.Size = entry.Size
				files = append(files, file)
			}
		}
	}
	if !isPartition && folder != "" {
		return nil, folders
	}
	return files, folders
}
