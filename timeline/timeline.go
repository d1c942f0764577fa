// Package timeline reads the record of the actions taken on a table.
//
// An instant goes from requested to inflight to completed. Creating the
// completed file is the commit point; until then readers ignore its data.
//
// [Load] gives the active instants, and [Timeline.History] the archived ones. A time,
// here, is text that names an instant, such as "20260131093000123"; see [ParseTime].
// A Timeline is immutable and safe for concurrent use.
package timeline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/parkalake/parka/storage"
)

// Timeline is a table's active instants at one moment.
type Timeline struct {
	store    storage.Storage
	instants []Instant
	flat     bool
	// start is the time before which every completed write has been archived.
	start   string
	records *sync.Map // by Instant; a timeline file never changes
}

// maxListings bounds the search for a stable listing on a very busy table.
const maxListings = 8

// Load lists a table's active timeline, in whichever layout it has.
func Load(ctx context.Context, store storage.Storage) (*Timeline, error) {
	return load(ctx, store, false)
}

func load(ctx context.Context, store storage.Storage, likelyFlat bool) (*Timeline, error) {
	t := &Timeline{store: store, records: new(sync.Map)}
	for _, flat := range []bool{likelyFlat, !likelyFlat} {
		instants, announced, err := list(ctx, store, flat)
		if err != nil {
			return nil, err
		}
		if len(instants) > 0 {
			t.instants, t.flat, t.start = instants, flat, cmp.Or(startOf(announced), startOf(instants))
			break
		}
	}
	return t, nil
}

// list also returns the instants that still have their earlier states. A commit
// without them is being archived, or a late request has brought it back since, so
// the timeline does not start there.
func list(ctx context.Context, store storage.Storage, flat bool) (instants, announced []Instant, err error) {
	// A listing is not atomic: it could show a commit and miss an earlier one that
	// completed while it ran. That one shows as pending, so look again then.
	for range maxListings {
		entries, err := store.List(ctx, folderOf(flat))
		if err != nil {
			return nil, nil, err
		}
		earlier := instants
		instants, announced = furthestStates(entries, flat)
		if !slices.ContainsFunc(instants, isPending) || slices.Equal(instants, earlier) {
			break
		}
	}
	return instants, announced, nil
}

// Reload lists the timeline again. The result does not read again the records that t has read.
func (t *Timeline) Reload(ctx context.Context) (*Timeline, error) {
	later, err := load(ctx, t.store, t.flat)
	if err != nil {
		return nil, err
	}
	t.records.Range(func(key, record any) bool {
		if _, active := later.Find(key.(Instant).Time); active {
			later.records.Store(key, record)
		}
		return true
	})
	return later, nil
}

// Layout is 1 for the timeline of a table of version 6, and 2 for a later or an empty one.
func (t *Timeline) Layout() int {
	if t.flat {
		return 1
	}
	return 2
}

// Filter returns the timeline as if the instants that keep refuses had never been.
// A pending write that is older than the commits stays, or it would count as one.
func (t *Timeline) Filter(keep func(Instant) bool) *Timeline {
	filtered := *t
	filtered.instants = slices.DeleteFunc(t.Instants(), func(i Instant) bool {
		return !keep(i) && (!isPending(i) || !i.Action.WritesData() || i.Time >= t.start)
	})
	for _, instant := range t.instants { // a savepointed commit may lie before the start
		if instant.Action.WritesData() && !isPending(instant) && !keep(instant) {
			filtered.start = min(filtered.start, instant.Time)
		}
	}
	return &filtered
}

// WithHistory returns the timeline as if nothing had been archived.
func (t *Timeline) WithHistory(ctx context.Context) (*Timeline, error) {
	history, err := t.History(ctx)
	if err != nil {
		return nil, err
	}
	whole := *t
	whole.instants = distinct(append(t.Instants(), history...))
	whole.start = startOf(whole.instants)
	return &whole, nil
}

func isPending(i Instant) bool { return i.State != Completed }

func furthestStates(entries []storage.Entry, flat bool) (instants, announced []Instant) {
	requested, begun := map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		if instant, ok := parseName(entry.Name); ok && !entry.IsFolder {
			instant.flat = flat
			instants = append(instants, instant)
			requested[instant.Time] = requested[instant.Time] || instant.State == Requested
			begun[instant.Time] = begun[instant.Time] || isPending(instant)
		}
	}
	// A late request can bring an inflight file back after its instant was taken off.
	// Without its plan it stands for nothing.
	instants = slices.DeleteFunc(distinct(instants), func(i Instant) bool {
		return i.State == Inflight && !requested[i.Time] && slices.Contains(plannedActions, i.Action)
	})
	return instants, slices.DeleteFunc(slices.Clone(instants), func(i Instant) bool { return !begun[i.Time] })
}

var plannedActions = []Action{Compaction, Clustering, ReplaceCommit, Clean, Rollback, Restore}

// distinct sorts instants, and keeps of each the first in its furthest state. A
// pending log compaction has the files of a delta commit too, which say less.
func distinct(instants []Instant) []Instant {
	rank := func(i Instant) int {
		if isPending(i) && i.Action == DeltaCommit {
			return int(i.State) - int(Completed)
		}
		return int(i.State)
	}
	slices.SortStableFunc(instants, func(a, b Instant) int { return cmp.Or(compareIdentity(a, b), rank(b)-rank(a)) })
	return slices.CompactFunc(instants, func(a, b Instant) bool { return compareIdentity(a, b) == 0 })
}

// compareIdentity tells instants apart by time, except that a savepoint shares
// the time of the commit that it saves.
func compareIdentity(a, b Instant) int {
	rank := func(i Instant) int {
		if i.Action == Savepoint {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(a.Time, b.Time), rank(a)-rank(b))
}

// startOf passes over savepointed commits, which archiving may leave behind.
func startOf(instants []Instant) string {
	first := ""
	for i, instant := range instants {
		if !instant.Action.WritesData() || isPending(instant) {
			continue
		}
		if saved := i+1 < len(instants) && instants[i+1].Time == instant.Time; !saved {
			return instant.Time
		}
		first = cmp.Or(first, instant.Time)
	}
	return first
}

// Instants returns the active instants in the order in which they were requested.
func (t *Timeline) Instants() []Instant { return slices.Clone(t.instants) }

// Pending returns the instants that are not completed, oldest first.
func (t *Timeline) Pending() []Instant {
	return slices.DeleteFunc(t.Instants(), func(i Instant) bool { return !isPending(i) })
}

// Commits returns the completed instants that wrote data, in the order in which they completed.
func (t *Timeline) Commits() []Instant {
	commits := slices.DeleteFunc(t.Instants(), func(i Instant) bool { return isPending(i) || !i.Action.WritesData() })
	slices.SortStableFunc(commits, byCompletion)
	return commits
}

func byCompletion(a, b Instant) int { return cmp.Compare(a.CompletionTime, b.CompletionTime) }

// Find returns the active instant, other than a savepoint, that was requested at time.
func (t *Timeline) Find(time string) (Instant, bool) {
	if i, ok := slices.BinarySearchFunc(t.instants, Instant{Time: time}, compareIdentity); ok {
		return t.instants[i], true
	}
	return Instant{}, false
}

// Committed reports whether readers see the files written at time. As in Hudi,
// a time older than the whole active timeline counts as committed.
func (t *Timeline) Committed(time string) bool {
	if instant, ok := t.Find(time); ok {
		return instant.State == Completed
	}
	return time < t.start
}
