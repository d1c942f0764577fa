package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/table"
)

// commitResult is what --json prints of a write.
type commitResult struct {
	Instant    *string `json:"instant"`
	Inserted   int64   `json:"inserted"`
	Updated    int64   `json:"updated"`
	Deleted    int64   `json:"deleted"`
	Duplicates int64   `json:"duplicates"`
	Stale      int64   `json:"stale"`
	Rejected   int64   `json:"rejected,omitempty"`
	Replaced   int64   `json:"replaced_file_groups,omitempty"`
	Evolved    string  `json:"evolved,omitempty"`
	DryRun     bool    `json:"dry_run,omitempty"`
}

// reportWrite comes before the table is closed, which waits for its upkeep.
func (a *app) reportWrite(c table.Commit, bad *rejects, start time.Time, dryRun bool) error {
	result := commitResult{orNull(c.Instant), c.Inserted, c.Updated, c.Deleted, c.Duplicates, c.Stale, bad.count, c.Replaced, c.Evolved, dryRun}
	bad.note(a)
	if c.Instant == "" && !dryRun {
		a.reportCommit(result, "nothing to commit")
		return nil
	}
	var counts []string
	labels := []string{"inserted", "updated", "deleted", "of them too old", "repeating a key", "rejected"}
	for i, count := range []int64{c.Inserted, c.Updated, c.Deleted, c.Stale, c.Duplicates, bad.count} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", labels[i]))
		}
	}
	if c.Replaced > 0 {
		counts = append(counts, plural.Of(c.Replaced, "file group")+" replaced")
	}
	if len(counts) == 0 {
		counts = []string{"no rows changed"}
	}
	if dryRun {
		return a.report(result, "would commit: %s", strings.TrimSuffix(strings.Join(counts, ", ")+"; "+c.Evolved, "; "))
	}
	a.reportCommit(result, "committed %s: %s (%s)", c.Instant, strings.Join(counts, ", "), pace(c.Inserted+c.Updated+c.Deleted, since(start)))
	return nil
}

// pace gives the time, and the rate where there were enough rows for one to mean something.
func pace(rows int64, took time.Duration) string {
	if rows < 10_000 || took < time.Second {
		return took.String()
	}
	return fmt.Sprintf("%s, %s rows/s", took.Round(100*time.Millisecond), countText(int64(float64(rows)/took.Seconds())))
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }
