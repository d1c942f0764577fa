package table

import (
	"context"
	"errors"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/table/internal/archive"
	"github.com/parkalake/parka/table/internal/clean"
	"github.com/parkalake/parka/table/internal/cluster"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/compact"
	"github.com/parkalake/parka/table/internal/maintain"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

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
	for _, step := range []func(context.Context, *snapshot.Snapshot) error{r.compact, r.cluster, r.clean, r.compactMetadata, r.archive} {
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

// plansToFinish returns nil for all of them.
func (r *round) plansToFinish(ctx context.Context, current *snapshot.Snapshot) (func(timeline.Instant) bool, error) {
	if !r.automatic {
		return nil, nil
	}
	return maintain.Overdue(ctx, r.table.env, current)
}

func (r *round) compact(ctx context.Context, current *snapshot.Snapshot) error {
	finish, err := r.plansToFinish(ctx, current)
	if err != nil {
		return err
	}
	options := compact.Options{Pick: compactionDue(current), Finish: finish}
	result, err := compact.Preview(ctx, current, options)
	if err == nil && result.FileGroups > 0 && !r.dryRun {
		result, err = compact.Run(ctx, r.table.env, options)
	}
	r.done.Compaction.add(result)
	return err
}

func (r *round) cluster(ctx context.Context, current *snapshot.Snapshot) error {
	if current.Config.Buckets().Count > 0 {
		return nil
	}
	finish, err := r.plansToFinish(ctx, current)
	if err != nil {
		return err
	}
	options := cluster.Options{SortBy: current.Config.SortBy, Tiers: &cluster.Tiers{Floor: thoroughFloor}, Finish: finish}
	options.PendingOnly = !current.Config.Cluster // a plan that waits would hold back cleaning and archiving
	options.MayPlan = func(table *snapshot.Snapshot) error { return maintain.SpareWriters(table, r.table.env.Clock.Now()) }
	if r.automatic {
		options.Tiers.Floor = automaticFloor
	}
	result, err := cluster.Preview(ctx, current, options)
	if err == nil && result.FileGroups > 0 && !r.dryRun {
		result, err = cluster.Run(ctx, r.table.env, options)
	}
	r.done.Clustering.add(result)
	return err
}

func (r *round) clean(ctx context.Context, current *snapshot.Snapshot) error {
	if !current.Config.Clean {
		return nil
	}
	result, err := clean.Run(ctx, r.table.env, clean.Options{DryRun: r.dryRun})
	r.done.CleanedFiles += len(result.Files)
	return err
}

func (r *round) compactMetadata(ctx context.Context, current *snapshot.Snapshot) error {
	if r.dryRun || len(current.Config.MetadataPartitions) == 0 {
		return nil
	}
	return metadata.Compact(ctx, r.table.env, false)
}

func (r *round) archive(ctx context.Context, current *snapshot.Snapshot) error {
	if !current.Config.Archive {
		return nil
	}
	result, err := archive.Run(ctx, r.table.env, archive.Options{Limit: metadata.ArchiveLimit, DryRun: r.dryRun})
	r.done.ArchivedInstants += result.Instants
	return err
}
