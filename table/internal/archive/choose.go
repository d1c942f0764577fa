package archive

import (
	"cmp"
	"context"
	"slices"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// commitsPerHold keeps the lock short on a timeline that has never been archived.
const commitsPerHold = 200

// choose returns the instants to archive, by requested time.
func choose(ctx context.Context, table *retention.Table, rules Rules) ([]timeline.Instant, error) {
	commits := table.Timeline.Commits()
	slices.SortFunc(commits, func(a, b timeline.Instant) int { return cmp.Compare(a.Time, b.Time) })
	mustStay, err := needed(ctx, table, rules)
	if err != nil {
		return nil, err
	}
	count := 0
	for count < len(commits)-max(rules.Min, 1) && !mustStay(commits[count], commits[count+1]) {
		count++
	}
	if count = cutAt(commits, count); count == 0 {
		return nil, nil
	}
	lastClean := ""
	for _, instant := range table.Timeline.Instants() {
		if instant.Action == timeline.Clean && instant.State == timeline.Completed {
			lastClean = instant.Time
		}
	}
	return slices.DeleteFunc(table.Timeline.Instants(), func(i timeline.Instant) bool {
		isArchivable := i.Action.WritesData() || i.Action == timeline.Rollback || i.Action == timeline.Clean && i.Time != lastClean
		return !isArchivable || i.State != timeline.Completed || i.Time > commits[count-1].Time
	}), nil
}

// cutAt returns how many commits, at most limit, can go so that all of them completed
// before any that stays. The newest checkpoints and schema are then always the active ones.
func cutAt(commits []timeline.Instant, limit int) (count int) {
	firstToComplete := make([]string, len(commits)) // of each commit and those after it
	for i, commit := range slices.Backward(commits) {
		if firstToComplete[i] = commit.CompletionTime; i+1 < len(commits) {
			firstToComplete[i] = min(commit.CompletionTime, firstToComplete[i+1])
		}
	}
	lastToComplete := ""
	for i := 0; i < limit && (i < commitsPerHold || count == 0); i++ {
		if lastToComplete = max(lastToComplete, commits[i].CompletionTime); lastToComplete < firstToComplete[i+1] {
			count = i + 1
		}
	}
	return count
}

// needed returns a test of whether a commit must stay, given the next one, which
// would become the timeline's start.
func needed(ctx context.Context, table *retention.Table, rules Rules) (func(commit, next timeline.Instant) bool, error) {
	latestStart, err := latestStart(ctx, table)
	if err != nil {
		return nil, err
	}
	pending := table.OldestPending()
	return func(commit, next timeline.Instant) bool {
		// A pending write checks for conflicts with all that completed since it began.
		return next.Time > latestStart || rules.Before != "" && commit.CompletionTime >= rules.Before ||
			pending != "" && (next.Time > pending || !table.CompletedBefore(commit, pending))
	}, nil
}

// latestStart returns the time that the timeline's start must not pass.
func latestStart(ctx context.Context, table *retention.Table) (string, error) {
	start, err := schemaSource(ctx, table.Timeline)
	if err != nil {
		return "", err
	}
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		start = min(start, savepoint.Time)
	}
	// Only the replace commit hides a replaced group's files.
	replaced, err := table.Replaced(ctx)
	if err != nil {
		return "", err
	}
	for _, file := range table.Unused {
		if commit, ok := replaced[retention.GroupOf(file)]; ok {
			start = min(start, commit.Time)
		}
		// A failed write's file would count as committed.
		if !table.Timeline.Committed(file.WrittenBy()) {
			start = min(start, file.WrittenBy())
		}
	}
	return start, nil
}

// schemaSource returns the time of the write whose schema is the table's.
func schemaSource(ctx context.Context, line *timeline.Timeline) (string, error) {
	for _, commit := range slices.Backward(line.Commits()) {
		metadata, err := line.CommitMetadata(ctx, commit)
		if err != nil {
			return "", err
		}
		if _, decides := snapshot.SchemaIn(metadata); decides {
			return commit.Time, nil
		}
	}
	return layout.EndOfTime, nil
}
