// Package undo takes a table back to an earlier state: savepoints, restores and rollbacks.
//
// Each first makes sure that every file of that state is still there. The plan of a
// restore or rollback is its commit point: readers see the earlier state from then
// on, and whoever takes the lock next finishes what a dead process began.
package undo

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Result is what was undone.
type Result struct {
	// Instant is the restore's or rollback's own, or empty if none was made.
	Instant string
	// Target is the commit that was restored, or the instant that was rolled back.
	Target string
	// Undone lists the instants taken off the timeline, newest first.
	Undone []string
	Files  int
}

// timeOf reads an instant's time, or one in RFC 3339.
func timeOf(table *snapshot.Snapshot, text string) (string, error) {
	if _, err := timeline.ParseTime(text, table.Config.Zone); err == nil {
		return text, nil
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return "", errs.New(errs.ErrInvalid, "%q is neither an instant nor a time; give one such as 20260131093000000 or 2026-01-31T09:30:00Z", text)
	}
	return timeline.FormatTime(at.In(table.Config.Zone)), nil
}

// commitAt returns the active commit that text names, or else the last to complete by that time.
func commitAt(ctx context.Context, table *snapshot.Snapshot, text string, now time.Time) (timeline.Instant, error) {
	at, err := timeOf(table, text)
	if err != nil {
		return timeline.Instant{}, err
	}
	commit, named := table.Timeline.Find(at)
	if named = named && commit.Action.WritesData(); named && commit.State != timeline.Completed {
		return commit, errs.New(errs.ErrInvalid, "instant %s is %s; give a completed commit", at, commit.State)
	}
	if !named {
		if at > timeline.FormatTime(now.In(table.Config.Zone)) {
			return commit, errs.New(errs.ErrInvalid, "%s is no instant, and lies in the future; see: %s", text, table.Config.Command("timeline"))
		}
		commits := slices.DeleteFunc(table.Timeline.Commits(), func(i timeline.Instant) bool { return i.CompletionTime > at })
		if len(commits) == 0 {
			return commit, errs.New(errs.ErrExpired, "the active timeline has no commit by %s; give a later one from: %s", text, table.Config.Command("timeline"))
		}
		commit = commits[len(commits)-1]
	}
	return commit, checkNotArchived(ctx, table, commit)
}

// checkNotArchived refuses a commit that an interrupted archiver has put in history, from which nothing is taken back.
func checkNotArchived(ctx context.Context, table *snapshot.Snapshot, commit timeline.Instant) error {
	archived, err := table.Timeline.HistorySince(ctx, commit.Time)
	if slices.ContainsFunc(archived, func(i timeline.Instant) bool { return i.Action.WritesData() }) {
		return errs.New(errs.ErrExpired, "commit %s has been archived; give a later one", commit.Time)
	}
	return err
}

// laterThan returns what a return to a commit takes back, newest first: the commits
// that completed after it and the pending writes. A plan made before then stands.
func laterThan(ctx context.Context, line *timeline.Timeline, target timeline.Instant) ([]timeline.Instant, error) {
	var later []timeline.Instant
	for _, instant := range line.Instants() {
		isLater := lastChange(instant) > target.CompletionTime
		if !isLater && instant.State != timeline.Completed {
			planned, err := line.PlannedFileIDs(ctx, instant)
			if err != nil {
				return nil, err
			}
			isLater = len(planned) == 0
		}
		if isLater && instant.Action.WritesData() {
			later = append(later, instant)
		}
	}
	slices.SortStableFunc(later, func(a, b timeline.Instant) int { return strings.Compare(lastChange(b), lastChange(a)) })
	return later, nil
}

func lastChange(i timeline.Instant) string { return max(i.Time, i.CompletionTime) }

// describe checks that instants can be taken back, and says what that comes to.
func describe(ctx context.Context, table *snapshot.Snapshot, target string, undone []timeline.Instant) (Result, error) {
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		if includes(undone, savepoint.Time) {
			return Result{}, errs.New(errs.ErrInvalid, "commit %s has a savepoint; delete that first with: %s %s --delete",
				savepoint.Time, table.Config.Command("savepoint"), savepoint.Time)
		}
	}
	if _, err := filesWithout(ctx, table, undone); err != nil {
		return Result{}, err
	}
	written, err := writtenBy(ctx, table, undone)
	return Result{Target: target, Undone: timesOf(undone), Files: len(written)}, err
}

func timesOf(instants []timeline.Instant) (times []string) {
	for _, instant := range instants {
		times = append(times, instant.Time)
	}
	return times
}
