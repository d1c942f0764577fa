// Package archive moves old instants from the active timeline into history.
//
// Readers take any time before the first active commit for committed, and any later
// one that is not listed for failed. So only the oldest commits go, they go oldest
// first, and each is durably gone before the next.
package archive

import (
	"context"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/history"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Options adjust Run.
type Options struct {
	// Limit returns Rules.Before for a table with a metadata table. Without it such a table is left alone.
	Limit func(context.Context, *snapshot.Snapshot) (string, error)
	// DryRun counts the instants that one hold of the lock would archive.
	DryRun bool
}

// Result is what was archived.
type Result struct {
	Instants int
}

// Rules say how much of a timeline stays.
type Rules struct {
	// Once there are more than Max commits, all but Min go.
	Min, Max int
	// Before, unless it is empty, keeps the commits that completed then or later.
	Before string
}

// Run archives what the table's settings say is due. It takes the lock only if something is.
func Run(ctx context.Context, env *commit.Env, options Options) (result Result, err error) {
	for moved := -1; moved != 0 && err == nil; result.Instants += moved {
		err = commit.Retry(ctx, env, func() (err error) {
			moved, err = step(ctx, env, options)
			return err
		})
		if options.DryRun {
			return Result{Instants: moved}, err
		}
	}
	return result, err
}

func step(ctx context.Context, env *commit.Env, options Options) (moved int, err error) {
	table, err := env.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	if due, err := dueIn(ctx, env, table, options); len(due) == 0 || options.DryRun {
		return len(due), err
	}
	err = env.Begin(ctx, func(hold *commit.Hold) error {
		due, err := dueIn(ctx, env, hold.Snapshot, options)
		if len(due) == 0 {
			return err
		}
		if err := move(ctx, hold, due); err != nil {
			return err
		}
		moved = len(due)
		return nil
	})
	return moved, err
}

func dueIn(ctx context.Context, env *commit.Env, current *snapshot.Snapshot, options Options) (due []timeline.Instant, err error) {
	rules := Rules{Min: current.Config.MinActive, Max: current.Config.MaxActive}
	if len(current.Timeline.Commits()) <= rules.Max {
		return nil, nil
	}
	if folder := current.Config.Properties["hoodie.archivelog.folder"]; current.Config.Version == 6 && folder != "" && folder != history.LogFolder {
		return nil, errs.New(errs.ErrUnsupported, "archiving into the folder %q is not supported; archive table %s with Spark", folder, current.Config.Name)
	}
	if len(current.Config.MetadataPartitions) > 0 {
		if options.Limit == nil {
			return nil, nil
		}
		if rules.Before, err = options.Limit(ctx, current); err != nil {
			return nil, err
		}
	}
	table, err := retention.Of(ctx, current, env.Clock.Now())
	if err != nil {
		return nil, err
	}
	return choose(ctx, table, rules)
}
