package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) cleanCommand() *cobra.Command {
	var options table.CleanOptions
	command := &cobra.Command{
		Use:   "clean TABLE",
		Short: "Delete the files of old versions",
		Long: `Delete the data files that later commits superseded, and those that failed writes left.

By default the table stays readable as of the last hour and the last ten commits.
A flag replaces both limits. What a savepoint or a pending instant needs always stays.`,
		Example: `  parka clean lake/trips --keep-for 24h
  parka clean lake/trips --keep-commits 1 --dry-run`,
		Args: arguments("TABLE"),
	}
	flags := command.Flags()
	command.RunE = a.onTable(func(ctx context.Context, t *table.Table, _ []string) error {
		if flags.Changed("keep-commits") && options.KeepCommits < 1 {
			return usageError("--keep-commits is %d; give at least 1, which keeps only the present state", options.KeepCommits)
		}
		if flags.Changed("keep-for") && options.KeepFor == 0 {
			options.KeepFor = time.Nanosecond // zero would stand for the table's settings
		}
		return a.clean(ctx, t, options)
	})
	flags.IntVar(&options.KeepCommits, "keep-commits", 0, "keep the table readable as of the last `N` commits")
	flags.Func("keep-for", "keep the table readable as of any time in the last `DURATION`, such as 24h or 7d", func(text string) (err error) {
		options.KeepFor, err = config.ParseDuration(text)
		return err
	})
	flags.BoolVar(&options.DryRun, "dry-run", false, "count the files and delete none; --json lists them")
	a.registerNoMaintain(command)
	return command
}

func (a *app) clean(ctx context.Context, t *table.Table, options table.CleanOptions) error {
	start := time.Now()
	done, err := t.Clean(ctx, options)
	if err != nil {
		return err
	}
	result := struct {
		Instant *string  `json:"instant"`
		Files   int      `json:"files"`
		Bytes   int64    `json:"bytes"`
		Paths   []string `json:"paths"`
	}{orNull(done.Instant), len(done.Files), done.Bytes, orEmpty(done.Files)}
	switch files := plural.Of(len(done.Files), "file"); {
	case len(done.Files) == 0:
		a.reportCommit(result, "nothing to clean")
	case options.DryRun:
		return a.report(result, "would delete %s, %s", files, sizeText(done.Bytes))
	default:
		a.reportCommit(result, "deleted %s, %s (%s)", files, sizeText(done.Bytes), since(start))
	}
	return nil
}

// orEmpty is an array in JSON even for nil.
func orEmpty(texts []string) []string { return append([]string{}, texts...) }
