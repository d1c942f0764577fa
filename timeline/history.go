package timeline

import (
	"context"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/history"
	"github.com/parkalake/parka/internal/layout"
)

// History returns the archived instants, in the order in which they completed.
// Unlike the active timeline it is read anew on each call.
func (t *Timeline) History(ctx context.Context) ([]Instant, error) { return t.HistorySince(ctx, "") }

// HistorySince is History for the instants that were requested at or after time.
// It does not read the files that hold only older ones.
func (t *Timeline) HistorySince(ctx context.Context, time string) (instants []Instant, err error) {
	err = history.Again(func(int) error {
		instants = nil
		return t.walkHistory(ctx, true, time, layout.EndOfTime, func(_ history.File, held []Instant) bool {
			instants = append(instants, held[firstFrom(held, time):]...)
			return true
		})
	})
	if err != nil {
		return nil, err
	}
	instants = distinct(instants) // an interrupted archiver may have stored some twice
	slices.SortStableFunc(instants, byCompletion)
	return instants, nil
}

// Archived returns the instant that was requested at time, if it had been archived
// when the timeline was listed. It reads only the files that may hold it, and those once.
func (t *Timeline) Archived(ctx context.Context, time string) (instant Instant, found bool, err error) {
	err = history.Again(func(attempt int) error {
		instant, _, err = t.findArchived(ctx, attempt > 0, time)
		return err
	})
	return instant, instant.Time != "", err
}

func (t *Timeline) findArchived(ctx context.Context, relist bool, time string) (instant Instant, file history.File, err error) {
	err = t.walkHistory(ctx, relist, time, time, func(in history.File, held []Instant) bool {
		if i := firstFrom(held, time); i < len(held) && held[i].Time == time && held[i].Action != Savepoint {
			instant, file = held[i], in
		}
		return instant.Time == ""
	})
	return instant, file, err
}

func firstFrom(sorted []Instant, time string) int {
	i, _ := slices.BinarySearchFunc(sorted, Instant{Time: time}, compareIdentity)
	return i
}

// walkHistory visits, newest first and until visit says no more, the files that may
// hold an instant between two times. Each comes with its instants, sorted by time.
func (t *Timeline) walkHistory(ctx context.Context, relist bool, first, last string, visit func(history.File, []Instant) bool) error {
	cache := t.historyCache()
	files, err := cache.files(ctx, t, relist)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.First != "" && (file.Last < first || file.First > last) {
			continue
		}
		held, err := cache.instants(ctx, t, file)
		if err != nil || !visit(file, held) {
			return err
		}
		// Layout 1 has no ranges in its names, but writes are archived in order.
		if file.First == "" && slices.ContainsFunc(held[:firstFrom(held, first)], func(i Instant) bool { return i.Action.WritesData() }) {
			break
		}
	}
	return nil
}

// archivedMetadata looks the instant up anew, since its file may have been merged into another.
func (t *Timeline) archivedMetadata(ctx context.Context, instant Instant) (content []byte, err error) {
	err = history.Again(func(attempt int) error {
		found, file, err := t.findArchived(ctx, attempt > 0, instant.Time)
		if err == nil && found.Time == "" {
			found, file, err = t.findArchived(ctx, true, instant.Time)
		}
		if err != nil {
			return err
		}
		if found.Time == "" {
			return errs.New(errs.ErrCorrupt, "instant %s is gone from the history of %s", instant.Time, t.store.Location(""))
		}
		content, err = t.historyCache().metadata(ctx, t, file, instant.Time)
		return err
	})
	return content, err
}
