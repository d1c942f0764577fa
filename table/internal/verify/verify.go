// Package verify reads a whole table, and names everything that is wrong with it.
// It changes nothing and takes no lock.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Kinds of problem.
const (
	missingFile    = "missing_file"
	damagedFile    = "damaged_file"
	duplicateKey   = "duplicate_key"
	misplacedRow   = "misplaced_row"
	metadataTable  = "metadata_table"
	strayFile      = "stray_file"
	pendingInstant = "pending_instant"
)

// Finding is one thing that is wrong.
type Finding struct {
	Kind, Message string
}

// Report is what was read, and what was found.
type Report struct {
	Files       int
	Bytes, Rows int64
	// Problems make answers wrong or impossible, and Warnings do not.
	Problems, Warnings []Finding
}

func (r *Report) problem(kind, format string, args ...any) {
	r.Problems = append(r.Problems, Finding{kind, fmt.Sprintf(format, args...)})
}

func (r *Report) warn(kind, format string, args ...any) {
	r.Warnings = append(r.Warnings, Finding{kind, fmt.Sprintf(format, args...)})
}

// damage notes an error that the table is to blame for, and returns any other.
func (r *Report) damage(err error) error {
	switch {
	case errors.Is(err, errs.ErrMissing), errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errs.ErrConflict):
		r.problem(missingFile, "%v", err)
	case errors.Is(err, errs.ErrCorrupt):
		r.problem(damagedFile, "%v", err)
	default:
		return err
	}
	return nil
}

// Options say how to verify.
type Options struct {
	Threads int
	// Metadata lists the ways in which the metadata table disagrees with the table.
	Metadata func(context.Context) ([]string, error)
}

// Run fails only if it could not look, as after an I/O error or at an unsupported feature.
func Run(ctx context.Context, loader *snapshot.Loader, options Options) (*Report, error) {
	report := new(Report)
	table, err := loader.Snapshot(ctx)
	if errors.Is(err, errs.ErrCorrupt) {
		return report, report.explain(ctx, loader, err)
	}
	if err != nil {
		return nil, err
	}
	current, committed, err := report.inventory(ctx, table)
	if err != nil {
		return nil, err
	}
	readable, err := report.checkSlices(ctx, table, current, committed, options.Threads)
	if err != nil {
		return nil, err
	}
	if err := report.checkUnique(ctx, table, readable, options.Threads); err != nil {
		return nil, err
	}
	if len(report.Problems) == 0 { // what a read would say, which also goes by the last commit's digest
		if _, err := table.Slices(ctx); err != nil {
			return report, report.damage(err)
		}
	}
	if len(report.Problems) > 0 && len(readable) < max(1, len(current)) {
		return report, nil // it would be held against files that cannot be read
	}
	disagreements, err := options.Metadata(ctx)
	for _, disagreement := range disagreements {
		report.problem(metadataTable, "%s", disagreement)
	}
	return report, report.damage(err)
}

// explain finds what else is wrong with the timeline of a table that does not open.
func (r *Report) explain(ctx context.Context, loader *snapshot.Loader, cause error) error {
	line, err := timeline.Load(ctx, loader.Store)
	if err == nil {
		_, err = r.checkTimeline(ctx, loader.Store, line)
	}
	for _, found := range r.Problems {
		if found.Message == cause.Error() {
			return err
		}
	}
	return errors.Join(err, r.damage(cause))
}

// countedSlice is a slice that can be read, with the number of its rows.
type countedSlice struct {
	filegroup.Slice
	rows int64
}

func (r *Report) checkSlices(
	ctx context.Context, table *snapshot.Snapshot, current []filegroup.Slice, committed ledger, threads int,
) (readable []countedSlice, err error) {
	checks := make([]sliceCheck, len(current))
	atOnce, rows := table.SideBySide(threads, len(current))
	meter := table.Meter("verifying", progress.Bytes, sliceio.Bytes(current...))
	defer meter.End()
	err = parallel.Each(ctx, atOnce, len(current), func(ctx context.Context, i int) error {
		checks[i] = sliceCheck{table: rows, slice: current[i], committed: committed, threads: parallel.Share(threads, atOnce)}
		defer meter.Add(sliceio.Bytes(current[i]))
		return checks[i].run(ctx)
	})
	for i := range checks {
		check := &checks[i]
		r.Files, r.Bytes, r.Rows = r.Files+check.Files, r.Bytes+check.Bytes, r.Rows+check.Rows
		r.Problems, r.Warnings = append(r.Problems, check.Problems...), append(r.Warnings, check.Warnings...)
		if check.readable {
			readable = append(readable, countedSlice{check.slice, check.Rows})
		}
	}
	return readable, err
}
