// Package cluster merges small file groups and sorts rows, by a plan that Spark
// can make or execute just as well.
//
// A plan of ours gives way: a write to one of its groups withdraws it and goes on.
package cluster

import (
	"context"
	"errors"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Options say what to cluster. The zero value finishes the pending plans and
// then merges all small file groups.
type Options struct {
	// SortBy orders the rows of each new file. Without Tiers, every group that is
	// not known to be in that order is rewritten.
	SortBy []string
	// Pick and Tiers each narrow a new plan, unless they are nil.
	Pick  func(filegroup.Slice) bool
	Tiers *Tiers
	// Finish, unless nil, picks the pending plans to execute.
	Finish func(timeline.Instant) bool
	// MayPlan, unless nil, is asked under the lock, and its error stops a new plan.
	MayPlan func(*snapshot.Snapshot) error
	// PendingOnly makes no plan, and PlanOnly executes none.
	PendingOnly, PlanOnly bool
}

// Result is what was clustered or planned.
type Result struct {
	// Instant is the last one, or empty if there was nothing to do.
	Instant string
	// FileGroups were replaced by NewFileGroups.
	FileGroups, NewFileGroups int
}

func (r *Result) add(instant string, p plan, newGroups int) {
	r.Instant, r.FileGroups, r.NewFileGroups = instant, r.FileGroups+p.fileGroups(), r.NewFileGroups+newGroups
}

// Preview counts what Run would do, and changes nothing.
func Preview(ctx context.Context, table *snapshot.Snapshot, options Options) (result Result, err error) {
	if err := options.check(table); err != nil {
		return result, err
	}
	for _, pending := range options.toFinish(table) {
		p, err := pendingPlan(ctx, table, pending)
		if err != nil {
			return result, err
		}
		result.add("", p, len(p.bins))
	}
	if options.PendingOnly {
		return result, nil
	}
	p, err := choose(ctx, table, options)
	result.add("", p, len(p.bins))
	return result, err
}

func (o Options) toFinish(table *snapshot.Snapshot) (pending []timeline.Instant) {
	for _, instant := range table.Timeline.Pending() {
		if !o.PlanOnly && (o.Finish == nil || o.Finish(instant)) {
			pending = append(pending, instant)
		}
	}
	return pending
}

// Run finishes the plans that wait or were abandoned, oldest first, and then one
// of its own. It fails with commit.ErrLost if a write has made it give way.
func Run(ctx context.Context, env *commit.Env, options Options) (result Result, err error) {
	for {
		var next step
		if err := env.Begin(ctx, func(hold *commit.Hold) error { return next.start(ctx, hold, options) }); err != nil {
			return result, err
		}
		written := len(next.plan.bins)
		if next.tx != nil {
			if written, err = next.run(ctx, env); err != nil {
				return result, err
			}
		}
		if next.instant != "" {
			result.add(next.instant, next.plan, written)
		}
		if !next.resumed {
			return result, nil
		}
	}
}

// step is one plan. It has no tx if it is only to be published.
type step struct {
	instant string
	plan    plan
	tx      *commit.Tx
	resumed bool
}

func (s *step) start(ctx context.Context, hold *commit.Hold, options Options) (err error) {
	if err := options.check(hold.Snapshot); err != nil {
		return err
	}
	if err := s.resume(ctx, hold, options); s.resumed || err != nil || options.PendingOnly {
		return err
	}
	if s.plan, err = choose(ctx, hold.Snapshot, options); err != nil || len(s.plan.bins) == 0 {
		return err
	}
	if options.MayPlan != nil {
		if err := options.MayPlan(hold.Snapshot); err != nil {
			return err
		}
	}
	content, err := s.plan.encode(hold.Store)
	if err != nil {
		return err
	}
	instant, err := hold.Plan(ctx, timeline.Clustering, content)
	if s.instant = instant.Time; err != nil || options.PlanOnly {
		return err
	}
	if s.tx, err = hold.Resume(ctx, instant); s.tx == nil && err == nil {
		return commit.Lost("another process has taken clustering %s over", instant.Time)
	}
	return err
}

func (s *step) resume(ctx context.Context, hold *commit.Hold, options Options) error {
	for _, pending := range options.toFinish(hold.Snapshot) {
		p, err := pendingPlan(ctx, hold.Snapshot, pending)
		if err == nil && len(p.bins) > 0 {
			s.tx, err = hold.Resume(ctx, pending)
		}
		if err != nil {
			return err
		}
		if s.tx != nil {
			s.instant, s.plan, s.resumed = pending.Time, p, true
			return nil
		}
	}
	return nil
}

func (s *step) run(ctx context.Context, env *commit.Env) (int, error) {
	written, err := execute(ctx, s.tx, s.plan, env.Threads)
	s.tx.Abort(ctx)
	if err == nil || errors.Is(err, errs.ErrOutcomeUnknown) {
		return written, err
	}
	// A write that withdraws the plan takes its files away, which can fail it in any way.
	if line, loadErr := s.tx.Timeline.Reload(ctx); loadErr == nil {
		if _, listed := line.Find(s.instant); !listed {
			return 0, commit.Lost("clustering %s gave way to a write to its file groups", s.instant)
		}
	}
	err = s.tx.Explain(ctx, err)
	// Recovery rolls the plan back, if it is ours. Should that fail, the next writer does it.
	_ = env.Begin(context.WithoutCancel(ctx), func(*commit.Hold) error { return nil })
	return 0, err
}
