// Package history reads and writes the files that hold a table's archived instants.
//
// Timeline layout 2 keeps them in a tree of Parquet files, each named for the
// range of its instants and its level, and listed by a numbered manifest. Layout 1
// keeps them in a run of log files, whose names say only which came later.
package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/storage"
)

// Entry is one completed instant.
type Entry struct {
	Time, CompletionTime, Action string
	// Metadata is the content of its completed file, and Plan that of its requested one.
	Metadata, Plan []byte
	// PendingAction is its action before it completed. It is only written, and only in layout 1.
	PendingAction string
}

// File is one file of history. Its content never changes.
type File struct {
	Path string
	Size int64
	// First and Last bound the requested times in it. They are empty in layout 1.
	First, Last string
	// rank is its level in layout 2, and its number in layout 1.
	rank int
}

// Files returns the files that make up history, the newest first.
func Files(ctx context.Context, store storage.Storage, timelineLayout int) ([]File, error) {
	if timelineLayout == 1 {
		return logFiles(ctx, store)
	}
	tree, err := loadTree(ctx, store)
	if err != nil {
		return nil, err
	}
	return tree.newestFirst(), nil
}

// Read returns a file's entries, with their metadata if that is asked for. A file
// that a merge has removed is an error that matches [fs.ErrNotExist].
func Read(ctx context.Context, store storage.Storage, file File, withMetadata bool) (entries []Entry, err error) {
	reader, err := store.Open(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if file.First == "" {
		entries, err = readLog(reader, withMetadata)
	} else {
		entries, err = readParquet(ctx, reader, withMetadata)
	}
	if err != nil {
		return nil, fmt.Errorf("history file %s: %w", store.Location(file.Path), err)
	}
	return entries, nil
}

// maxAttempts bounds the tries of a read that merges keep overtaking.
const maxAttempts = 4

// Again repeats a read that found a file gone, since a merge may have replaced it.
// A file that stays missing is damage.
func Again(read func(attempt int) error) (err error) {
	for attempt := range maxAttempts {
		if err = read(attempt); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errs.New(errs.ErrCorrupt, "a file of the timeline's history is missing; restore it from a copy: %v", err)
}
