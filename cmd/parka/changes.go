package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/table"
)

func (a *app) changesCommand() *cobra.Command {
	var (
		flags  queryFlags
		cursor string
	)
	command := &cobra.Command{
		Use:   "changes TABLE --since T [--until T]",
		Short: "Print the rows that were upserted or deleted",
		Long: `Print what a range of commits did. Column _change is "delete" for a row that is
gone, and "upsert" for one that is new or changed. Deletes come first.`,
		Example: `  parka changes lake/trips --since 2026-01-31T09:00:00Z
  parka changes lake/trips --since earliest --cursor trips.cursor`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, t *table.Table, _ []string) (err error) {
			defer func() {
				if errors.Is(err, table.ErrExpired) && cursor != "" {
					err = fmt.Errorf("%w; to start again from --since, delete the cursor %s", err, cursor)
				}
			}()
			query := flags.query()
			if query.Since, err = startOfRange(cursor, query.Since); err != nil {
				return err
			}
			if query.Until, err = t.RangeEnd(ctx, query); err != nil {
				return err
			}
			if err := flags.print(ctx, a, t.Changes(ctx, query)); err != nil {
				return err
			}
			if cursor == "" {
				a.logger().Info("go on from here with --since " + query.Until)
				return nil
			}
			return writeWhole(ctx, cursor, func(w io.Writer) error {
				_, err := fmt.Fprintln(w, query.Until)
				return err
			})
		}),
	}
	flags.registerRange(command)
	command.Flags().StringVar(&cursor, "cursor", "", "note in `FILE` where the range ended; once it exists, it replaces --since")
	flags.registerChoice(command)
	flags.rowFlags.register(command)
	return command
}

func startOfRange(cursor, since string) (string, error) {
	if isURL(cursor) {
		return "", usageError("--cursor %s: only a local file can keep the position", cursor)
	}
	if cursor != "" {
		switch content, err := os.ReadFile(cursor); {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && strings.TrimSpace(string(content)) == "":
			return "", usageError("the cursor %s is empty; delete it to start from --since", cursor)
		default:
			return strings.TrimSpace(string(content)), err
		}
	}
	if at, err := time.Parse(time.RFC3339, since); err == nil && cursor != "" && at.After(time.Now()) {
		return "", usageError("--since %s is in the future, and the cursor would pass over all commits until then", since)
	}
	if since == "" {
		return "", usageError("--since is missing; give an instant, a time or %q", table.Earliest)
	}
	return since, nil
}
