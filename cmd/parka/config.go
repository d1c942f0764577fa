package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

func (a *app) configCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "config TABLE [KEY=VALUE...]",
		Short: "Show or change a table's stored settings",
		Long: `Show the settings in a table's hoodie.properties, or change some. Every writer
then follows them. KEY= restores a default. The key, type, version and others that
were settled when the table was made cannot change.`,
		Example: `  parka config lake/trips
  parka config lake/trips hoodie.metadata.enable=true parka.clean.keep.for=24h`,
		Args: arguments("TABLE", "[KEY=VALUE...]"),
		RunE: a.onTable(a.configure),
	}
}

func (a *app) configure(ctx context.Context, t *table.Table, pairs []string) error {
	changes := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return usageError("%s: write KEY=VALUE, or KEY= for the default", pair)
		}
		changes[strings.TrimSpace(key)] = value
	}
	if len(changes) > 0 {
		if err := t.Configure(ctx, changes); err != nil {
			return err
		}
	}
	described, err := t.Describe(ctx)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		a.reportCommit(described.Properties, "stored %s", plural.Of(len(changes), "setting"))
		return nil
	}
	if a.json {
		return a.printJSON(described.Properties)
	}
	for _, key := range slices.Sorted(maps.Keys(described.Properties)) {
		if _, err := fmt.Fprintln(a.stdout, printable(output.Visible(key+"="+described.Properties[key]))); err != nil {
			return err
		}
	}
	return nil
}
