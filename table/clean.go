package table

import (
	"context"
	"time"

	"github.com/parkalake/parka/table/internal/clean"
)

// CleanOptions say how much history a clean leaves. With neither limit, the table's
// settings give both: by default ten commits and an hour. With both, both hold.
type CleanOptions struct {
	// KeepCommits keeps the table readable as it stood after each of that many commits.
	KeepCommits int
	// KeepFor keeps it readable as it stood at any time that long ago or later.
	KeepFor time.Duration
	// DryRun finds the files and deletes none.
	DryRun bool
}

// Cleaning is what a clean deleted.
type Cleaning struct {
	// Instant is that of the last clean, or empty if none was needed.
	Instant string
	// Files holds paths from the table's root.
	Files []string
	Bytes int64
}

// Clean deletes the data files that were superseded long enough ago, and those that
// failed writes left. It never deletes one that the table, a savepoint or a pending
// instant needs, and deletes nothing from a table that lacks a file. Writes go on meanwhile.
func (t *Table) Clean(ctx context.Context, options CleanOptions) (Cleaning, error) {
	leave, err := t.enter()
	if err != nil {
		return Cleaning{}, err
	}
	defer leave()
	result, err := clean.Run(ctx, t.env, clean.Options{KeepCommits: options.KeepCommits, KeepFor: options.KeepFor, DryRun: options.DryRun})
	cleaning := Cleaning{Instant: result.Instant}
	for _, file := range result.Files {
		cleaning.Files, cleaning.Bytes = append(cleaning.Files, file.Path()), cleaning.Bytes+file.Size
	}
	return cleaning, err
}
