// Package clean deletes the data files that nobody needs, by a plan that Spark can
// make or finish just as well.
//
// A file goes once the commit that superseded it is old enough, every pending
// instant began after that commit, and no savepoint holds it. The plan is made
// under the table's lock and the files are deleted without it.
package clean

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Options say what stays readable. With neither limit, the table's settings give both.
type Options struct {
	// KeepCommits keeps the table as it stood after each of that many commits.
	KeepCommits int
	// KeepFor keeps it as it stood at any time that long ago or later.
	KeepFor time.Duration
	DryRun  bool
	// ChangeFiles also deletes the change data capture files of current slices.
	ChangeFiles bool
}

// Result is what was deleted.
type Result struct {
	// Instant is that of the last clean, or empty if none was needed.
	Instant string
	Files   []filegroup.File
}

// Run finishes the cleans that were abandoned, deletes what failed writes left, and
// cleans what is due. While another process is cleaning it leaves the rest to that.
func Run(ctx context.Context, env *commit.Env, options Options) (result Result, err error) {
	if options.KeepCommits < 0 || options.KeepFor < 0 {
		return result, errs.New(errs.ErrInvalid, "a clean cannot keep a negative number of commits, or for a negative time")
	}
	err = commit.Retry(ctx, env, func() error {
		due, table, err := preview(ctx, env, options)
		if err != nil {
			return err
		}
		if options.DryRun {
			result.Files = due
			return nil
		}
		if err := env.CheckWritable(ctx, table); err != nil || len(due) == 0 && len(table.Timeline.Pending()) == 0 {
			return err
		}
		return result.run(ctx, env, &options)
	})
	return result, err
}

// Finish is Run without a new plan.
func Finish(ctx context.Context, env *commit.Env) (result Result, err error) {
	err = commit.Retry(ctx, env, func() error { return result.run(ctx, env, nil) })
	return result, err
}

func (o Options) orSettings(table *snapshot.Snapshot) Options {
	if o.KeepCommits == 0 && o.KeepFor == 0 {
		o.KeepCommits, o.KeepFor = table.Config.KeepCommits, table.Config.KeepFor
	}
	return o
}

// preview takes no lock, so a clean with nothing to do holds no writer up.
func preview(ctx context.Context, env *commit.Env, options Options) ([]filegroup.File, *snapshot.Snapshot, error) {
	current, err := env.Snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	table, err := retention.Of(ctx, current, env.Clock.Now())
	if err != nil {
		return nil, nil, err
	}
	plan, err := newPlan(ctx, table, options.orSettings(current))
	if err != nil {
		return nil, nil, err
	}
	leftovers, err := table.Leftovers(ctx)
	if err != nil {
		return nil, nil, err
	}
	due := append(plan.Files, leftovers...)
	for _, pending := range pendingCleans(table.Timeline) {
		if plan, err = storedPlan(ctx, table, pending); err != nil {
			return nil, nil, err
		}
		due = append(due, slices.DeleteFunc(plan.Files, func(f filegroup.File) bool { return f.Size == 0 })...)
	}
	slices.SortFunc(due, func(a, b filegroup.File) int { return strings.Compare(a.Path(), b.Path()) })
	return slices.Compact(due), current, nil
}

func pendingCleans(line *timeline.Timeline) []timeline.Instant {
	return slices.DeleteFunc(line.Pending(), func(i timeline.Instant) bool { return i.Action != timeline.Clean })
}

// run makes no new plan if options is nil.
func (r *Result) run(ctx context.Context, env *commit.Env, options *Options) error {
	for last := false; !last; {
		var (
			tx   *commit.Tx
			plan *timelinewrite.CleanPlan
		)
		err := env.Begin(ctx, func(hold *commit.Hold) error {
			table, err := retention.Of(ctx, hold.Snapshot, env.Clock.Now())
			if err != nil {
				return err
			}
			if pending := pendingCleans(hold.Timeline); len(pending) > 0 {
				if plan, err = storedPlan(ctx, table, pending[0]); err == nil {
					tx, err = hold.Resume(ctx, pending[0])
				}
			} else if last = true; options != nil {
				tx, plan, err = r.start(ctx, hold, table, options.orSettings(hold.Snapshot))
			}
			return err
		})
		if err != nil || tx == nil {
			return err
		}
		if err := execute(ctx, env, tx, plan); err != nil {
			return err
		}
		r.Instant, r.Files = tx.Instant.Time, append(r.Files, plan.Files...)
	}
	return nil
}

// start deletes leftovers outside the plan, since no reader and no metadata table knows of them.
func (r *Result) start(ctx context.Context, hold *commit.Hold, table *retention.Table, options Options) (*commit.Tx, *timelinewrite.CleanPlan, error) {
	leftovers, err := table.Leftovers(ctx)
	if err == nil && len(leftovers) > 0 {
		if err = hold.Confirm(ctx); err == nil {
			err = retention.Delete(ctx, hold.Store, leftovers)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	r.Files = append(r.Files, leftovers...)
	plan, err := newPlan(ctx, table, options)
	if err != nil {
		return nil, nil, err
	}
	plan.Files = slices.DeleteFunc(plan.Files, func(f filegroup.File) bool { return slices.Contains(leftovers, f) })
	if len(plan.Files) == 0 {
		return nil, nil, nil
	}
	content, err := plan.EncodePlan(hold.Store.Location)
	if err != nil {
		return nil, nil, err
	}
	instant, err := hold.Plan(ctx, timeline.Clean, content)
	if err != nil {
		return nil, nil, err
	}
	tx, err := hold.Resume(ctx, instant)
	return tx, plan, err
}

func execute(ctx context.Context, env *commit.Env, tx *commit.Tx, plan *timelinewrite.CleanPlan) error {
	defer tx.Abort(ctx)
	began := env.Clock.Now()
	// A file that the listing lacked is only recorded: its path may lead anywhere.
	listed, err := tx.Files(ctx)
	if err != nil {
		return err
	}
	planned := map[string]bool{}
	for _, file := range plan.Files {
		planned[file.Path()] = true
	}
	if err := retention.Remove(ctx, tx.Store, slices.DeleteFunc(listed, func(f filegroup.File) bool { return !planned[f.Path()] })); err != nil {
		return err
	}
	// An earlier attempt's deletes must be durable too.
	if err := tx.Store.Sync(ctx, retention.Partitions(plan.Files)...); err != nil {
		return err
	}
	content, err := plan.EncodeResult(tx.Instant.Time, env.Clock.Now().Sub(began))
	if err != nil {
		return err
	}
	return tx.Complete(ctx, content, plan.Files)
}
