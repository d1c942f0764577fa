package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/timeline"
)

// briefInstant fits a terminal.
type briefInstant struct {
	Instant, Age, Action, State, Changes, Size string
}

func (a *app) printBriefTimeline(ctx context.Context, t *table.Table, rows []instantRow, flags *rowFlags) error {
	zone, err := zoneOf(ctx, t)
	if err != nil {
		return err
	}
	brief := make([]briefInstant, len(rows))
	for i, row := range rows {
		brief[i] = briefInstant{Instant: row.Instant, Action: row.Action, State: row.State}
		if began, err := timeline.ParseTime(row.Instant, zone); err == nil {
			brief[i].Age = ageText(time.Since(began))
		}
		if row.Bytes != nil {
			brief[i].Changes, brief[i].Size = row.changes(), sizeText(*row.Bytes)
		}
	}
	if err := flags.print(ctx, a, batchesOf(brief)); err != nil {
		return err
	}
	return a.report(nil, "%s", timelineSummary(brief))
}

func zoneOf(ctx context.Context, t *table.Table) (*time.Location, error) {
	about, err := t.Describe(ctx)
	if err != nil {
		return nil, err
	}
	store, err := storage.At(about.Location)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(ctx, store)
	if err != nil {
		return nil, err
	}
	return settings.Zone, nil
}

// changes names upkeep, whose counts of rows would pass for new changes.
func (r *instantRow) changes() string {
	if r.Operation != nil && (*r.Operation == "COMPACT" || *r.Operation == "CLUSTER") {
		return strings.ToLower(*r.Operation) + "ed"
	}
	var counts []string
	for i, count := range []int64{*r.Inserted, *r.Updated, *r.Deleted} {
		if count > 0 {
			counts = append(counts, "+~-"[i:i+1]+countText(count))
		}
	}
	return cmp.Or(strings.Join(counts, " "), "none")
}

func timelineSummary(instants []briefInstant) string {
	isPending := func(i briefInstant) bool { return i.State != timeline.Completed.String() }
	commits := slices.DeleteFunc(slices.Clone(instants), func(i briefInstant) bool { return isPending(i) || i.Size == "" })
	pending := slices.DeleteFunc(slices.Clone(instants), func(i briefInstant) bool { return !isPending(i) })
	summary := plural.Of(len(commits), "commit")
	if len(commits) > 0 {
		summary += ", the last " + commits[len(commits)-1].Age + " ago"
	}
	if len(pending) == 0 {
		return summary + "; nothing is pending"
	}
	return fmt.Sprintf("%s; %d pending, the oldest for %s", summary, len(pending), pending[0].Age)
}

func ageText(age time.Duration) string {
	switch age = max(age, 0); {
	case age < time.Minute:
		return fmt.Sprintf("%ds", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh", age/time.Hour)
	default:
		return fmt.Sprintf("%dd", age/(24*time.Hour))
	}
}
