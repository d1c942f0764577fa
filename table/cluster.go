package table

import (
	"cmp"
	"context"
	"errors"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/cluster"
	"github.com/parkalake/parka/table/internal/commit"
)

// ClusterOptions shape a clustering. The zero value merges all small file groups.
type ClusterOptions struct {
	// SortBy orders the rows of each new file, ascending with nulls first, so that
	// filters on those columns skip more. Every file group that is not known to be
	// in that order is rewritten, whatever its size.
	SortBy []string
	// Partitions narrows the new plan, as in [Scope].
	Partitions []string
	// PlanOnly publishes a plan and stops, for a later Cluster or Spark to execute.
	PlanOnly bool
	// PendingOnly finishes the plans that there are, and makes none.
	PendingOnly bool
	// DryRun counts the file groups and changes nothing.
	DryRun bool
}

// Clustering is what a clustering did.
type Clustering struct {
	// Instant is that of the last plan, or empty if there was nothing to do.
	Instant string
	// FileGroups were replaced by NewFileGroups.
	FileGroups, NewFileGroups int
}

func (c *Clustering) add(more cluster.Result) {
	c.Instant, c.FileGroups, c.NewFileGroups = cmp.Or(more.Instant, c.Instant), c.FileGroups+more.FileGroups, c.NewFileGroups+more.NewFileGroups
}

// clusterAttempts is few, since each one rewrites everything again.
const clusterAttempts = 8

// Cluster finishes the clustering plans that wait, and then merges each
// partition's small file groups and drops the empty ones. Rows keep their commit
// times, so an incremental read sees no change. A table with a bucket index has
// nothing to merge.
//
// It gives way to any write to the same groups and starts again, and fails with
// [ErrConflict] if that keeps happening. Like [Table.Compact] it forgets ordered deletes.
func (t *Table) Cluster(ctx context.Context, options ClusterOptions) (Clustering, error) {
	leave, err := t.enter()
	if err != nil {
		return Clustering{}, err
	}
	defer leave()
	if options.PendingOnly && (options.PlanOnly || len(options.SortBy)+len(options.Partitions) > 0) {
		return Clustering{}, errs.New(ErrInvalid, "a pending plan is finished as it stands; leave out the options for a new one")
	}
	wanted := cluster.Options{SortBy: options.SortBy, Pick: inPartitions(options.Partitions), PlanOnly: options.PlanOnly, PendingOnly: options.PendingOnly}
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return Clustering{}, err
	}
	if err := current.Config.CheckReplace("cluster"); err != nil && !options.PendingOnly {
		return Clustering{}, err
	}
	t.warnOfNoMatch(ctx, current, wanted.Pick)
	if options.DryRun {
		result, err := cluster.Preview(ctx, current, wanted)
		return Clustering(result), err
	}
	var total Clustering
	attempts := 0
	err = commit.Retry(ctx, t.env, t.persistently(ctx, func() error {
		result, err := cluster.Run(ctx, t.env, wanted)
		total.add(result)
		if attempts++; attempts == clusterAttempts && errors.Is(err, commit.ErrLost) {
			return errs.New(ErrConflict, "gave way to other writers %d times; cluster fewer partitions, or at a quieter time (%v)", attempts, err)
		}
		return err
	}))
	if total.Instant != "" && !options.PlanOnly {
		t.afterCommit(ctx)
	}
	return total, err
}
