package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) filesCommand() *cobra.Command {
	var flags rowFlags
	command := &cobra.Command{
		Use:   "files TABLE",
		Short: "List the files that hold a table's current rows",
		Example: `  parka files lake/trips
  parka files lake/trips --json | jq -r .base_file`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
			groups, err := fileGroups(ctx, t)
			if err != nil {
				return err
			}
			if format, _ := flags.resolve(a); format == "table" {
				return a.printBriefFiles(ctx, t, groups, &flags)
			}
			return flags.print(ctx, a, batchesOf(groups))
		}),
	}
	flags.register(command)
	return command
}

type fileGroup struct {
	Partition           string
	FileID              string `parka:"file_id"`
	BaseFile            *string
	LogFiles            []string
	BaseBytes, LogBytes int64
	// Planned is the pending compaction or clustering that covers the group.
	Planned *string
}

func fileGroups(ctx context.Context, t *table.Table) ([]fileGroup, error) {
	about, err := t.Describe(ctx)
	if err != nil {
		return nil, err
	}
	slices, err := t.Slices(ctx)
	groups := make([]fileGroup, len(slices))
	for i, slice := range slices {
		group := fileGroup{Partition: slice.Partition, FileID: slice.FileID, LogFiles: []string{}}
		if slice.Base != nil {
			group.BaseFile, group.BaseBytes = orNull(locate(about.Location, *slice.Base)), slice.Base.Size
		}
		for _, log := range slice.Logs {
			group.LogFiles, group.LogBytes = append(group.LogFiles, locate(about.Location, log)), group.LogBytes+log.Size
		}
		if slice.Planned != nil {
			group.Planned = &slice.Planned.Time
		}
		groups[i] = group
	}
	return groups, err
}

// locate keeps the two slashes of a URL, which joining paths would not.
func locate(root string, file filegroup.File) string {
	if strings.Contains(root, "://") {
		return strings.TrimSuffix(root, "/") + "/" + file.Path()
	}
	return filepath.Join(root, file.Path())
}

// briefGroup fits a terminal, which full paths do not.
type briefGroup struct {
	Partition string
	FileID    string `parka:"file_id"`
	BaseSize  string
	Logs      int
	LogSize   string
}

func briefly(groups []fileGroup) []briefGroup {
	brief := make([]briefGroup, len(groups))
	for i, g := range groups {
		brief[i] = briefGroup{g.Partition, g.FileID, sizeText(g.BaseBytes), len(g.LogFiles), sizeText(g.LogBytes)}
	}
	return brief
}

// printBriefFiles ends with the totals, and with whatever upkeep would help.
func (a *app) printBriefFiles(ctx context.Context, t *table.Table, groups []fileGroup, flags *rowFlags) error {
	if err := flags.print(ctx, a, batchesOf(briefly(groups))); err != nil || a.json {
		return err
	}
	var (
		logs                int
		baseBytes, logBytes int64
	)
	for _, g := range groups {
		logs, baseBytes, logBytes = logs+len(g.LogFiles), baseBytes+g.BaseBytes, logBytes+g.LogBytes
	}
	summary := sizeText(baseBytes) + " in base files, " + sizeText(logBytes) + " in " + plural.Of(logs, "log")
	findings, err := t.Health(ctx)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		summary += "\n" + finding.Message + "; run:\n  " + finding.Command
	}
	return a.report(nil, "%s", summary)
}
