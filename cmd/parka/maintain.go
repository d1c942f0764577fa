package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) maintainCommand() *cobra.Command {
	var (
		options table.MaintainOptions
		every   time.Duration
	)
	command := &cobra.Command{
		Use:   "maintain TABLE",
		Short: "Recover, compact, cluster, clean, archive and sync, as is due",
		Long: `Roll back dead writes, finish pending plans, and then compact, cluster, clean and
archive as the table's settings say; 'parka config' shows them. A table that Parka
made gets the same after every tenth write. Last, a catalog that the table names
catches up.`,
		Example: `  parka maintain lake/trips
  parka maintain lake/trips --every 5m    # until it is interrupted`,
		Args: arguments("TABLE"),
	}
	command.RunE = a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
		switch {
		case !command.Flags().Changed("every"):
			return a.maintain(ctx, t, options)
		case every <= 0:
			return usageError("--every %s: give a length of time such as 5m", every)
		default:
			return a.keepMaintaining(ctx, t, options, every)
		}
	})
	command.Flags().DurationVar(&every, "every", 0, "keep going, with a pause of this `DURATION` between rounds")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "count what is due and change nothing")
	return command
}

// keepMaintaining outlasts the failures that may pass.
func (a *app) keepMaintaining(ctx context.Context, t *table.Table, options table.MaintainOptions, every time.Duration) error {
	for {
		err := a.maintain(ctx, t, options)
		lasting := slices.ContainsFunc([]error{table.ErrCorrupt, table.ErrUnsupported, table.ErrNotFound, table.ErrInvalid},
			func(kind error) bool { return errors.Is(err, kind) })
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // a signal is how this command is meant to end
		case lasting:
			return err
		case err != nil:
			a.logger().Warn("upkeep failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}

func (a *app) maintain(ctx context.Context, t *table.Table, options table.MaintainOptions) error {
	start := time.Now()
	done, err := t.Maintain(ctx, options)
	var steps []string
	for _, step := range []struct {
		count      int
		noun, verb string
	}{
		{done.Compaction.FileGroups, "file group", "compacted"},
		{done.Clustering.FileGroups, "file group", "clustered"},
		{done.CleanedFiles, "file", "cleaned"},
		{done.ArchivedInstants, "instant", "archived"},
	} {
		if step.count > 0 {
			steps = append(steps, plural.Of(step.count, step.noun)+" "+step.verb)
		}
	}
	result := struct {
		Compaction       compactResult `json:"compaction"`
		Clustering       clusterResult `json:"clustering"`
		CleanedFiles     int           `json:"cleaned_files"`
		ArchivedInstants int           `json:"archived_instants"`
	}{compactResultOf(done.Compaction), clusterResultOf(done.Clustering), done.CleanedFiles, done.ArchivedInstants}
	switch summary := strings.Join(steps, ", "); {
	case len(steps) == 0 && err != nil:
	case len(steps) == 0:
		a.reportCommit(result, "nothing is due")
	case options.DryRun:
		a.reportCommit(result, "would have %s", summary)
	default:
		a.reportCommit(result, "%s (%s)", summary, since(start))
	}
	return err
}
