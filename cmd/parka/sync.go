package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/catalog/glue"
	"github.com/parkalake/parka/catalog/hive"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) syncCommand() *cobra.Command {
	var (
		url     string
		options catalog.Options
	)
	command := &cobra.Command{
		Use:   "sync TABLE [--catalog URL]",
		Short: "Register a table in a Hive Metastore or AWS Glue",
		Long: `Register a table with its columns and partitions, or bring its entries up to date.
A merge-on-read table gets NAME, NAME_rt, and NAME_ro for its base files alone.
The table is only read. To have every write do the same, make the table with
--catalog URL, or run 'parka config TABLE parka.catalog=URL'.`,
		Example: `  parka sync s3://lake/trips --catalog glue://analytics
  parka sync lake/trips --catalog thrift://localhost:9083/analytics`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) error { return a.sync(ctx, t, url, options) }),
	}
	flags := command.Flags()
	flags.StringVar(&url, "catalog", "", "`URL`: glue://DB or thrift://HOST:PORT/DB (default: the table's own)")
	flags.StringVar(&options.Name, "name", "", "register it as `NAME` (default: the table's own)")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "call timestamp columns that, and not bigint as Hudi does")
	return command
}

func openCatalog(ctx context.Context, url string) (catalog.Catalog, error) {
	if strings.HasPrefix(strings.ToLower(url), config.GlueScheme+":") {
		return glue.Open(ctx, url)
	}
	return hive.Open(ctx, url)
}

// syncAfterCommit keeps the catalog that a table names current.
var syncAfterCommit = catalog.Hook(openCatalog)

// entryResult is what --json prints of a catalog.Change.
type entryResult struct {
	Name              string `json:"name"`
	Created           bool   `json:"created"`
	Updated           bool   `json:"updated"`
	AddedPartitions   int    `json:"added_partitions"`
	UpdatedPartitions int    `json:"updated_partitions"`
	DroppedPartitions int    `json:"dropped_partitions"`
}

func (a *app) sync(ctx context.Context, t *table.Table, url string, options catalog.Options) error {
	about, err := t.Describe(ctx)
	if err != nil {
		return err
	}
	if url = cmp.Or(url, about.Properties[config.KeyCatalog]); url == "" {
		return usageError("table %s names no catalog; add --catalog glue://DB or --catalog thrift://HOST:PORT/DB", about.Name)
	}
	to, err := openCatalog(ctx, url)
	if err != nil {
		return err
	}
	defer to.Close()
	changes, err := catalog.Sync(ctx, t, to, options)
	if err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	result := struct {
		Catalog string        `json:"catalog"`
		Entries []entryResult `json:"entries"`
	}{Catalog: url}
	var lines []string
	for _, change := range changes {
		result.Entries, lines = append(result.Entries, entryResult(change)), append(lines, changeText(change))
	}
	a.reportCommit(result, "%s", strings.Join(lines, "\n"))
	return nil
}

func changeText(c catalog.Change) string {
	var done []string
	if c.Created {
		done = append(done, "registered")
	}
	if c.Updated {
		done = append(done, "columns updated")
	}
	for i, count := range []int{c.AddedPartitions, c.UpdatedPartitions, c.DroppedPartitions} {
		if count > 0 {
			done = append(done, plural.Of(count, "partition")+[]string{" added", " updated", " dropped"}[i])
		}
	}
	return c.Name + ": " + cmp.Or(strings.Join(done, ", "), "up to date")
}
