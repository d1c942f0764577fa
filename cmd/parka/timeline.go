package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/timeline"
)

func (a *app) timelineCommand() *cobra.Command {
	var (
		flags   rowFlags
		history bool
	)
	command := &cobra.Command{
		Use:   "timeline TABLE",
		Short: "List a table's active instants, oldest first",
		Long: `List a table's active instants, oldest first. A terminal gets a short form, in
which +5 ~2 -1 stands for the rows inserted, updated and deleted. With --format or
--json there are all the columns.`,
		Example: `  parka timeline lake/trips
  parka timeline lake/trips --history --json`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			rows, err := instants(ctx, t, history)
			if err != nil {
				return err
			}
			if format, _ := flags.resolve(a); format == "table" && flags.format == "" && !flags.toFile() {
				return a.printBriefTimeline(ctx, t, rows, &flags)
			}
			return flags.print(ctx, a, batchesOf(rows))
		}),
	}
	flags.register(command)
	command.Flags().BoolVar(&history, "history", false, "list the archived instants too")
	return command
}

// instantRow has nulls from Operation on, but for a completed write.
type instantRow struct {
	Instant, Action, State     string
	Operation                  *string
	Inserted, Updated, Deleted *int64
	Files, Bytes               *int64
	CompletionTime             *string
}

func instants(ctx context.Context, t *table.Table, history bool) ([]instantRow, error) {
	line, err := t.Timeline(ctx)
	if err == nil && history {
		line, err = line.WithHistory(ctx)
	}
	if err != nil {
		return nil, err
	}
	var rows []instantRow
	for _, instant := range line.Instants() {
		row := instantRow{Instant: instant.Time, Action: string(instant.Action), State: instant.State.String(), CompletionTime: orNull(instant.CompletionTime)}
		if instant.State == timeline.Completed && instant.Action.WritesData() {
			metadata, err := line.CommitMetadata(ctx, instant)
			if err != nil {
				return nil, err
			}
			row.summarize(metadata)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *instantRow) summarize(metadata *timeline.CommitMetadata) {
	var inserted, updated, deleted, files, bytes int64
	for _, stats := range metadata.WriteStats {
		for _, stat := range stats {
			inserted, updated, deleted = inserted+stat.Inserts, updated+stat.Updates, deleted+stat.Deletes
			files, bytes = files+1, bytes+stat.Size
		}
	}
	r.Operation = orNull(metadata.Operation)
	r.Inserted, r.Updated, r.Deleted, r.Files, r.Bytes = &inserted, &updated, &deleted, &files, &bytes
}
