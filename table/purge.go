package table

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/clean"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/compact"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/table/internal/purge"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// PurgeOptions say which rows to erase.
type PurgeOptions struct {
	// Where and Args are a filter, written as in [Query].
	Where string
	Args  []any
	// DryRun counts the rows and files and changes nothing.
	DryRun bool
}

// Purging is what a purge did.
type Purging struct {
	// Instant is that of the delete, or empty if no current row matched.
	Instant string
	// Deleted counts the current rows that matched.
	Deleted int64
	// Files counts the files that held any version of the rows, or their keys.
	Files int
	// Beyond names the places that a purge cannot reach.
	Beyond []string
}

// A purge tries again while short writes hold its files.
const (
	purgeRounds = 5
	purgePause  = 4 * time.Second
)

// Purge deletes the rows that a filter picks, and then rewrites and cleans until no
// file holds a version that the filter picks, nor the key of such a row. A key whose
// current row does not match keeps that row. The table's record index in
// [Options].CacheDir is deleted.
//
// If it finds anything, the table can no longer be read as of an earlier time. It
// changes nothing if a savepoint holds the rows, and fails with [ErrConflict] if any
// remain, in which case the delete may stand and Purge can be called again.
func (t *Table) Purge(ctx context.Context, options PurgeOptions) (done Purging, err error) {
	if options.Where == "" {
		return Purging{}, errs.New(ErrInvalid, `the filter is empty; to purge every row, give "true"`)
	}
	leave, err := t.enter()
	if err != nil {
		return Purging{}, err
	}
	defer leave()
	search := &purge.Search{Where: options.Where, Args: options.Args, Threads: t.env.Threads}
	table, traces, err := t.findTraces(ctx, search)
	if err == nil && !options.DryRun {
		err = t.env.CheckWritable(ctx, table)
	}
	if err == nil {
		err = traces.CheckNotSaved(ctx, table)
	}
	if err != nil {
		return Purging{}, err
	}
	done = Purging{Files: len(traces.Files), Beyond: traces.Beyond(table)}
	if options.DryRun {
		done.Deleted = traces.Rows
		return done, nil
	}
	defer func() { err = errors.Join(err, t.env.Cache.Remove()) }() // last, since the delete may add to it
	defer t.afterCommit(ctx)
	for round := 0; len(traces.Files) > 0; round++ {
		if round == purgeRounds {
			return done, traces.Remain(table)
		}
		if err := t.erase(ctx, options, traces, round, &done); err != nil {
			return done, err
		}
		if table, traces, err = t.findTraces(ctx, search); err != nil {
			return done, err
		}
	}
	return done, t.purgeMetadata(ctx)
}

// purgeMetadata runs even if nothing was found: an earlier purge may have died
// after its clean had deleted the last trace.
func (t *Table) purgeMetadata(ctx context.Context) error {
	if _, err := clean.Finish(ctx, t.env); err != nil {
		return err
	}
	for round := 1; ; round++ {
		if err := metadata.Purge(ctx, t.env); !errors.Is(err, ErrConflict) || round == purgeRounds {
			return err
		}
		if err := t.env.Backoff(ctx, round+2, purgePause); err != nil {
			return err
		}
	}
}

func (t *Table) findTraces(ctx context.Context, search *purge.Search) (table *snapshot.Snapshot, traces purge.Traces, err error) {
	err = commit.Retry(ctx, t.env, func() (err error) {
		if table, err = t.env.Snapshot(ctx); err == nil {
			traces, err = search.Find(ctx, table)
		}
		return err
	})
	return table, traces, err
}

func (t *Table) erase(ctx context.Context, options PurgeOptions, traces purge.Traces, round int, done *Purging) error {
	if round > 0 {
		if err := t.env.Backoff(ctx, round+2, purgePause); err != nil {
			return err
		}
	}
	if traces.Rows > 0 {
		deleted, err := t.DeleteWhere(ctx, options.Where, options.Args...)
		if err != nil {
			return err
		}
		done.Instant, done.Deleted = cmp.Or(deleted.Instant, done.Instant), done.Deleted+deleted.Deleted
	}
	err := commit.Retry(ctx, t.env, func() error {
		_, err := compact.Run(ctx, t.env, compact.Options{Pick: traces.Touches(), Eager: true})
		return err
	})
	if err == nil {
		_, err = clean.Run(ctx, t.env, clean.Options{KeepCommits: 1, ChangeFiles: true})
	}
	return err
}
