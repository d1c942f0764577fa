package main

import (
	"fmt"
	"strings"
	"time"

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
}

func (a *app) timedWrite(write func() (table.Commit, error)) error {
	start := time.Now()
	c, err := write()
	if err != nil {
		return err
	}
	result := commitResult{orNull(c.Instant), c.Inserted, c.Updated, c.Deleted, c.Duplicates, c.Stale}
	if c.Instant == "" {
		a.reportCommit(result, "nothing to commit")
		return nil
	}
	var counts []string
	labels := []string{"inserted", "updated", "deleted", "of them too old to stand", "dropped as duplicates"}
	for i, count := range []int64{c.Inserted, c.Updated, c.Deleted, c.Stale, c.Duplicates} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", labels[i]))
		}
	}
	if len(counts) == 0 {
		counts = []string{"no rows changed"}
	}
	a.reportCommit(result, "committed %s: %s (%s)", c.Instant, strings.Join(counts, ", "), since(start))
	return nil
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }
