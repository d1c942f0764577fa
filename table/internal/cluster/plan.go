package cluster

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

const (
	// sparkStrategy is the class with which Spark executes our plans.
	sparkStrategy = "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy"
	sortParameter = "hoodie.clustering.plan.strategy.sort.columns"
)

// plainStrategies only merge and sort. Others choose the new groups' ids, on which an index depends.
var plainStrategies = []string{
	sparkStrategy,
	"org.apache.hudi.client.clustering.run.strategy.JavaSortAndSizeExecutionStrategy",
	"org.apache.hudi.client.clustering.run.strategy.SparkBinaryCopyClusteringExecutionStrategy",
	"org.apache.hudi.client.clustering.run.strategy.SparkStreamCopyClusteringExecutionStrategy",
}

// plan is the work of one clustering.
type plan struct {
	bins   []bin
	sortBy []string
}

func (p plan) fileGroups() (count int) {
	for _, b := range p.bins {
		count += len(b)
	}
	return count
}

func (p plan) encode(store storage.Storage) ([]byte, error) {
	stored := timelinewrite.ClusteringPlan{Strategy: timelinewrite.ClusteringStrategy{Class: sparkStrategy, Parameters: map[string]string{}}}
	if len(p.sortBy) > 0 {
		stored.Strategy.Parameters[sortParameter] = strings.Join(p.sortBy, ",")
	}
	for _, b := range p.bins {
		group := timelinewrite.ClusteringGroup{Metrics: timelinewrite.SliceMetrics(b...)}
		for _, slice := range b {
			files := timelinewrite.ClusteringSlice{Partition: slice.Partition, FileID: slice.FileID}
			if slice.Base != nil {
				files.BaseFile = store.Location(slice.Base.Path())
			}
			for _, log := range slice.Logs {
				files.LogFiles = append(files.LogFiles, store.Location(log.Path()))
			}
			group.Slices = append(group.Slices, files)
		}
		stored.Groups = append(stored.Groups, group)
	}
	return timelinewrite.EncodeClusteringPlan(&stored, map[string]string{commit.YieldsKey: "true"})
}

// pendingPlan returns no bins for an instant that is not a clustering. It takes
// each group's files from the table, since a plan that missed a log would lose its rows.
func pendingPlan(ctx context.Context, table *snapshot.Snapshot, pending timeline.Instant) (plan, error) {
	if pending.Action != timeline.Clustering && pending.Action != timeline.ReplaceCommit {
		return plan{}, nil
	}
	path := timelinewrite.Path(table.Config.Version, timeline.Instant{Time: pending.Time, Action: pending.Action})
	content, err := storage.ReadFile(ctx, table.Store, path)
	if errors.Is(err, fs.ErrNotExist) { // an overwrite has just withdrawn
		return plan{}, nil
	}
	if err != nil {
		return plan{}, err
	}
	stored, err := timelinewrite.DecodeClusteringPlan(content)
	if err != nil {
		return plan{}, errs.New(errs.ErrCorrupt, "timeline file %s: %w", table.Store.Location(path), err)
	}
	if stored == nil || len(stored.Groups) == 0 {
		return plan{}, nil
	}
	p := plan{sortBy: strings.FieldsFunc(stored.Strategy.Parameters[sortParameter], func(r rune) bool { return r == ',' || r == ' ' })}
	if feature := unsupportedIn(table, stored, p.sortBy); feature != "" {
		return plan{}, errs.New(errs.ErrUnsupported, "cannot execute clustering %s: %s is not supported; run it with Spark, or undo it with: %s %s",
			pending.Time, feature, table.Config.Command("rollback"), pending.Time)
	}
	current, err := table.Slices(ctx)
	p.bins = binsOf(stored, current, table.Config.MaxFileSize)
	return p, err
}

func unsupportedIn(table *snapshot.Snapshot, stored *timelinewrite.ClusteringPlan, sortBy []string) string {
	if !slices.Contains(plainStrategies, stored.Strategy.Class) {
		return "the strategy " + stored.Strategy.Class
	}
	if _, err := sortFields(table.Table, sortBy); err != nil {
		return "sorting by " + strings.Join(sortBy, ", ")
	}
	if hasBuckets(table) {
		return "clustering under a bucket index"
	}
	return ""
}

// binsOf cuts Spark's groups, which may be of many files' size, down to a file each.
func binsOf(stored *timelinewrite.ClusteringPlan, current []filegroup.Slice, maxBytes int64) (bins []bin) {
	groupOf := map[filegroup.ID]int{}
	for i, group := range stored.Groups {
		for _, slice := range group.Slices {
			groupOf[filegroup.ID{Partition: slice.Partition, FileID: slice.FileID}] = i
		}
	}
	groups := make([][]filegroup.Slice, len(stored.Groups))
	for _, slice := range current {
		if i, planned := groupOf[slice.ID]; planned {
			groups[i] = append(groups[i], slice)
		}
	}
	for _, group := range groups {
		for partition := range byPartition(group) {
			bins = append(bins, pack(partition, maxBytes)...)
		}
	}
	return bins
}
