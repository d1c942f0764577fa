package table

import (
	"context"
	"errors"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/table/internal/cluster"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/compact"
	"github.com/parkalake/parka/table/internal/maintain"
	"github.com/parkalake/parka/table/internal/snapshot"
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
// fails does not stop the others, and one that meets a writer gives way.
//
// A table that Parka made gets the same in the background, every few writes.
func (t *Table) Maintain(ctx context.Context, options MaintainOptions) (Maintenance, error) {
	leave, err := t.enter()
	if err != nil {
		return Maintenance{}, err
	}
	defer leave()
	if !options.DryRun {
		if err := t.env.Begin(ctx, func(*commit.Hold) error { return nil }); err != nil {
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

func compactionDue(table *snapshot.Snapshot) func(filegroup.Slice) bool {
	return func(slice filegroup.Slice) bool {
		_, burden := compact.Weigh(slice)
		return maintain.CompactionDue(table.Config, slice, burden)
	}
}

// Groups below these sizes are merged with any others. After a write that is no
// more than the write itself might rewrite.
const (
	automaticFloor = 1 << 20
	thoroughFloor  = 16 << 20
)

// round is one pass of upkeep.
type round struct {
	table             *Table
	automatic, dryRun bool
	done              Maintenance
}

func (r *round) run(ctx context.Context) error {
	var (
		failures []error
		current  *snapshot.Snapshot
	)
	for _, step := range []func(context.Context, *snapshot.Snapshot) error{r.compact, r.cluster} {
		var err error
		if current == nil {
			if current, err = r.table.env.Snapshot(ctx); err != nil {
				return errors.Join(append(failures, err)...)
			}
		}
		before := r.done
		if err = r.orGiveWay(ctx, func() error { return step(ctx, current) }); r.done != before {
			current = nil
		}
		// A damaged table may need its old files.
		if failures = append(failures, err); ctx.Err() != nil || errors.Is(err, ErrCorrupt) {
			break
		}
	}
	return errors.Join(failures...)
}

// orGiveWay leaves to the next round a step that loses to writers twice.
func (r *round) orGiveWay(ctx context.Context, step func() error) error {
	attempt := r.table.persistently(ctx, step)
	err := attempt()
	if errors.Is(err, commit.ErrLost) {
		err = attempt()
	}
	if errors.Is(err, commit.ErrLost) {
		r.table.env.Log.Debug("upkeep gave way to a writer", "cause", err)
		return nil
	}
	return err
}

func (r *round) compact(ctx context.Context, current *snapshot.Snapshot) error {
	options := compact.Options{Pick: compactionDue(current)}
	if r.automatic {
		options.Finish = maintain.Overdue(current)
	}
	result, err := compact.Preview(ctx, current, options)
	if err == nil && result.FileGroups > 0 && !r.dryRun {
		result, err = compact.Run(ctx, r.table.env, options)
	}
	r.done.Compaction.add(result)
	return err
}

func (r *round) cluster(ctx context.Context, current *snapshot.Snapshot) error {
	if !current.Config.Cluster || current.Config.Buckets().Count > 0 {
		return nil
	}
	options := cluster.Options{SortBy: current.Config.SortBy, Tiers: &cluster.Tiers{Floor: thoroughFloor}}
	options.MayPlan = func(table *snapshot.Snapshot) error { return maintain.SpareWriters(table, r.table.env.Clock.Now()) }
	if r.automatic {
		options.Tiers.Floor, options.Finish = automaticFloor, maintain.Overdue(current)
	}
	result, err := cluster.Preview(ctx, current, options)
	if err == nil && result.FileGroups > 0 && !r.dryRun {
		result, err = cluster.Run(ctx, r.table.env, options)
	}
	r.done.Clustering.add(result)
	return err
}
