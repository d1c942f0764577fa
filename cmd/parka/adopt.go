package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	_ "time/tzdata" // for --timeline-zone on machines without a zone database

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) adoptCommand() *cobra.Command {
	var (
		options      table.AdoptOptions
		sole, shared bool
	)
	command := &cobra.Command{
		Use:   "adopt TABLE (--sole-writer | --shared-lock)",
		Short: "Allow writes to a table that another engine made",
		Long: `Allow writes to a table that another engine made.

A table does not record its writers' lock, index or time zone. Say what they are;
Parka holds that against the files, stores it in hoodie.properties and prints the
options that the other writers need. Run it again to change any of them.`,
		Example: `  parka adopt lake/trips --sole-writer --index partition
  parka adopt s3://lake/orders --shared-lock --index bucket:16:id --timeline-zone Europe/Oslo`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			if !sole && !shared && len(options.DropIndexes) > 0 {
				return a.dropIndexes(ctx, t, options)
			}
			if sole == shared {
				return usageError("give either --sole-writer, if no other engine writes while Parka does, or --shared-lock")
			}
			if options.Sharing = table.SharedLock; sole {
				options.Sharing = table.SoleWriter
			}
			return a.adopt(ctx, t, options)
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&sole, "sole-writer", false, "no other engine writes while Parka does; they may take turns")
	flags.BoolVar(&shared, "shared-lock", false, "other engines write at any time, under the lock that this prints")
	flags.StringVar((*string)(&options.Index), "index", "", "the other writers' index: `global|partition|bucket:N[:FIELDS]`")
	flags.StringVar(&options.TimelineZone, "timeline-zone", "", "the other writers' time `ZONE`, such as UTC or Europe/Oslo")
	flags.BoolVar(&options.Maintain, "maintain", false, "compact, cluster, clean and archive after writes")
	flags.StringSliceVar(&options.DropIndexes, "drop-index", nil, "remove the metadata table's index `NAME`, which Parka cannot keep")
	return command
}

func (a *app) dropIndexes(ctx context.Context, t *table.Table, options table.AdoptOptions) error {
	if _, err := t.Adopt(ctx, options); err != nil {
		return err
	}
	a.reportCommit(map[string][]string{"dropped_indexes": options.DropIndexes}, "dropped %s", strings.Join(options.DropIndexes, ", "))
	return nil
}

func (a *app) adopt(ctx context.Context, t *table.Table, options table.AdoptOptions) error {
	done, err := t.Adopt(ctx, options)
	if err != nil {
		return err
	}
	result := struct {
		Sharing        table.Sharing     `json:"sharing"`
		Index          *string           `json:"index"`
		TimelineZone   string            `json:"timeline_zone"`
		WriterSettings map[string]string `json:"writer_settings"`
	}{options.Sharing, orNull(string(done.Index)), done.TimelineZone, done.WriterSettings}
	lines := []string{"adopted as " + string(options.Sharing) + ", with instants in " + done.TimelineZone}
	if done.Index != "" {
		lines[0] += " and the index " + string(done.Index)
	}
	if len(done.WriterSettings) > 0 {
		lines = append(lines, "Spark needs these options to write to it:")
	}
	for _, key := range slices.Sorted(maps.Keys(done.WriterSettings)) {
		lines = append(lines, "  "+key+"="+done.WriterSettings[key])
	}
	a.reportCommit(result, "%s", strings.Join(lines, "\n"))
	return nil
}
