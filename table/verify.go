package table

import (
	"context"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/table/internal/verify"
)

// Finding is one thing that is wrong with a table.
type Finding struct {
	// Kind is a word for scripts, such as "missing_file" or "log_backlog". docs/upkeep.md lists them.
	Kind string
	// Message names the file, key or instant.
	Message string
	// Command helps, where one does.
	Command string
}

// Verification is what [Table.Verify] read and found.
type Verification struct {
	// Files and Bytes count the data files that were read, and Rows the rows that they make.
	Files       int
	Bytes, Rows int64
	// Problems make answers wrong or impossible. Warnings are stray files and pending instants.
	Problems, Warnings []Finding
}

// Verify reads the timeline, its history, and every byte of the current slices.
// It looks for missing and damaged files, keys with several rows, rows in the wrong
// partition or bucket, and a metadata table that disagrees. If it finds any, it
// returns all of them beside an error that matches [ErrCorrupt].
func (t *Table) Verify(ctx context.Context) (Verification, error) {
	leave, err := t.enter()
	if err != nil {
		return Verification{}, err
	}
	defer leave()
	report, err := verify.Run(ctx, &t.env.Loader, verify.Options{Threads: t.env.Threads, Metadata: t.verifyMetadata})
	if err != nil {
		return Verification{}, err
	}
	v := Verification{Files: report.Files, Bytes: report.Bytes, Rows: report.Rows, Problems: findings(report.Problems), Warnings: findings(report.Warnings)}
	switch count := len(v.Problems); {
	case count == 1:
		err = errs.New(ErrCorrupt, "the table is damaged: %s", v.Problems[0].Message)
	case count > 1:
		err = errs.New(ErrCorrupt, "the table is damaged in %d ways, the first: %s", count, v.Problems[0].Message)
	}
	return v, err
}

// Verify is [Table.Verify] for the table at location, even if it is too damaged to open.
func Verify(ctx context.Context, location string, options Options) (Verification, error) {
	t, err := newTable(location, options)
	if err != nil {
		return Verification{}, err
	}
	return t.Verify(ctx)
}

// verifyMetadata looks again if other writers' commits made a finding doubtful.
func (t *Table) verifyMetadata(ctx context.Context) (disagreements []string, err error) {
	err = commit.Retry(ctx, t.env, func() error {
		current, err := t.env.Snapshot(ctx)
		if err == nil {
			disagreements, err = metadata.Verify(ctx, current)
		}
		return err
	})
	return disagreements, err
}

func findings(found []verify.Finding) (all []Finding) {
	for _, f := range found {
		all = append(all, Finding{Kind: f.Kind, Message: f.Message})
	}
	return all
}
