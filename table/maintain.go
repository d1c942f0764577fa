package table

import (
	"context"

	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/maintain"
)

// MaintainOptions shape a round of upkeep. The zero value does all that is due.
type MaintainOptions struct {
	// DryRun counts what is due now and changes nothing.
	DryRun bool
}

// Maintenance is what a round of upkeep did.
type Maintenance struct {
	Compaction Compaction
	Clustering Clustering
	// CleanedFiles were deleted, and ArchivedInstants moved to history.
	CleanedFiles, ArchivedInstants int
}

// Maintain rolls back dead writes, finishes pending plans, and then compacts,
// clusters, cleans and archives as far as the table's settings call for. A step that
// fails does not stop the others, and one that meets a writer gives way. Last it starts
// Options.AfterCommit, so that a catalog catches up.
//
// A table that Parka made gets the same in the background, every few writes.
func (t *Table) Maintain(ctx context.Context, options MaintainOptions) (Maintenance, error) {
	leave, err := t.enter()
	if err != nil {
		return Maintenance{}, err
	}
	defer leave()
	if !options.DryRun {
		defer t.afterCommit(ctx)
		rollBackDead := func() error { return t.env.Begin(ctx, func(*commit.Hold) error { return nil }) }
		if err := commit.Retry(ctx, t.env, rollBackDead); err != nil {
			return Maintenance{}, err
		}
	}
	r := round{table: t, dryRun: options.DryRun}
	err = r.run(ctx)
	return r.done, err
}

// upkeep is the state of a table's automatic upkeep.
type upkeep struct {
	off bool
	maintain.Pacer
}

// afterWrite makes no storage call itself. The upkeep that it starts outlives ctx.
func (t *Table) afterWrite(ctx context.Context) {
	t.afterCommit(ctx)
	before := t.env.Last()
	if t.upkeep.off || before == nil || !before.Config.Maintain || !t.upkeep.Wrote(before) {
		return
	}
	ctx = context.WithoutCancel(ctx)
	t.running.Go(func() {
		for again := true; again; again = t.upkeep.Finished() {
			r := round{table: t, automatic: true}
			if err := r.run(ctx); err != nil {
				t.env.Log.Warn("the write is committed, but the upkeep after it failed", "error", err)
			} else if r.done != (Maintenance{}) {
				t.env.Log.Debug("maintained the table", "compacted", r.done.Compaction.FileGroups, "clustered", r.done.Clustering.FileGroups,
					"cleaned", r.done.CleanedFiles, "archived", r.done.ArchivedInstants)
			}
			if r.done.Compaction.FileGroups+r.done.Clustering.FileGroups > 0 {
				t.afterCommit(ctx)
			}
		}
	})
}

// persistently returns attempt, which after its first call holds this Table's
// writes back. A steady stream of them would defeat it every time.
func (t *Table) persistently(ctx context.Context, attempt func() error) func() error {
	first := true
	return func() error {
		if first {
			first = false
			return attempt()
		}
		select {
		case t.turn <- struct{}{}:
			defer func() { <-t.turn }()
			return attempt()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
