package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) clusterCommand() *cobra.Command {
	var options table.ClusterOptions
	command := &cobra.Command{
		Use:   "cluster TABLE",
		Short: "Merge small files, and sort their rows",
		Long: `Finish the clustering plans that wait, then merge each partition's small file groups
and drop the empty ones. It gives way to any write to the same groups.`,
		Example: `  parka cluster lake/trips
  parka cluster lake/trips --sort-by started_at --partitions city=Oslo`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error { return a.cluster(ctx, t, options) }),
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.SortBy, "sort-by", nil, "order each new file by these `COLUMNS`, and rewrite large files too")
	flags.StringSliceVar(&options.Partitions, "partitions", nil, "only these `PATHS`, such as city=Oslo")
	flags.BoolVar(&options.PlanOnly, "plan", false, "only schedule the clustering")
	flags.BoolVar(&options.PendingOnly, "pending-only", false, "only finish the plans that there are")
	flags.BoolVar(&options.DryRun, "dry-run", false, "count the file groups and change nothing")
	a.registerNoMaintain(command)
	return command
}

type clusterResult struct {
	Instant       *string `json:"instant"`
	FileGroups    int     `json:"file_groups"`
	NewFileGroups int     `json:"new_file_groups"`
}

func clusterResultOf(done table.Clustering) clusterResult {
	return clusterResult{orNull(done.Instant), done.FileGroups, done.NewFileGroups}
}

func (a *app) cluster(ctx context.Context, t *table.Table, options table.ClusterOptions) error {
	start := time.Now()
	done, err := t.Cluster(ctx, options)
	if err != nil {
		return err
	}
	switch result, groups := clusterResultOf(done), plural.Of(done.FileGroups, "file group"); {
	case done.FileGroups == 0:
		a.reportCommit(result, "nothing to cluster")
	case options.DryRun:
		return a.report(result, "would cluster %s", groups)
	case options.PlanOnly:
		a.reportCommit(result, "planned clustering %s of %s", done.Instant, groups)
	default:
		a.reportCommit(result, "committed %s: %s clustered into %d (%s)", done.Instant, groups, done.NewFileGroups, since(start))
	}
	return nil
}
