package retention

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/timeline"
)

// Leftovers returns the files of failed writes: those whose instant is on no
// timeline, although the timeline goes back further. Hudi takes such a file for
// committed once archiving has passed it.
func (t *Table) Leftovers(ctx context.Context) ([]filegroup.File, error) {
	if len(t.Timeline.Commits()) == 0 { // a lost timeline looks the same
		return nil, nil
	}
	var suspects []filegroup.File
	for _, file := range t.Unused {
		known, err := t.isKnown(ctx, file.WrittenBy())
		if err != nil {
			return nil, err
		}
		if !known {
			suspects = append(suspects, file)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	// A writer that does not share the lock may have begun between the two listings.
	later, err := t.Timeline.Reload(ctx)
	if err == nil {
		later, err = later.WithHistory(ctx)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(suspects, func(f filegroup.File) bool { return !isLeftover(later, f) }), nil
}

func (t *Table) isKnown(ctx context.Context, time string) (bool, error) {
	if _, active := t.Timeline.Find(time); active || !t.Timeline.Committed(time) {
		return active, nil
	}
	_, archived, err := t.Timeline.Archived(ctx, time)
	return archived, err
}

func isLeftover(whole *timeline.Timeline, file filegroup.File) bool {
	_, listed := whole.Find(file.WrittenBy())
	return !listed && !whole.Committed(file.WrittenBy()) && len(whole.Commits()) > 0
}
