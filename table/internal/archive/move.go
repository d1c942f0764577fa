package archive

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/history"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

const callsAtOnce = 16

func move(ctx context.Context, hold *commit.Hold, due []timeline.Instant) error {
	store, line, folder := hold.Store, hold.Timeline, path.Dir(due[0].Path())
	listing, err := store.List(ctx, folder)
	if err != nil {
		return err
	}
	states := pendingStates(folder, listing)
	entries, err := entriesOf(ctx, store, line, due, states)
	if err != nil {
		return err
	}
	writer := history.Writer{Store: store, TimelineLayout: line.Layout(), Confirm: hold.Confirm}
	if err := writer.Append(ctx, entries); err != nil {
		return err
	}
	if err := hold.Confirm(ctx); err != nil {
		return err
	}
	if err := remove(ctx, store, due, states); err != nil {
		return err
	}
	return writer.Tidy(ctx)
}

// pendingStates returns the requested and inflight files by their instant's time.
func pendingStates(folder string, listing []storage.Entry) map[string][]string {
	states := map[string][]string{}
	for _, entry := range listing {
		if time, _, _ := strings.Cut(entry.Name, "."); strings.HasSuffix(entry.Name, ".requested") || strings.HasSuffix(entry.Name, ".inflight") {
			states[time] = append(states[time], folder+"/"+entry.Name)
		}
	}
	return states
}

// entriesOf leaves out the instants that an interrupted run has put in history already.
func entriesOf(ctx context.Context, store storage.Storage, line *timeline.Timeline, due []timeline.Instant, states map[string][]string) ([]history.Entry, error) {
	archived, err := line.HistorySince(ctx, due[0].Time)
	if err != nil {
		return nil, err
	}
	due = slices.DeleteFunc(slices.Clone(due), func(i timeline.Instant) bool {
		return slices.ContainsFunc(archived, func(old timeline.Instant) bool { return old.Time == i.Time })
	})
	entries := make([]history.Entry, len(due))
	return entries, parallel.Each(ctx, callsAtOnce, len(due), func(ctx context.Context, i int) (err error) {
		entries[i], err = entryOf(ctx, store, due[i], states[due[i].Time])
		if err == nil && line.Layout() == 1 && due[i].Action.WritesData() {
			entries[i].Metadata, err = asAvro(ctx, line, due[i])
		}
		if errors.Is(err, fs.ErrNotExist) {
			return commit.Lost("another writer is archiving instant %s", due[i].Time)
		}
		return err
	})
}

func entryOf(ctx context.Context, store storage.Storage, instant timeline.Instant, states []string) (entry history.Entry, err error) {
	action := string(instant.Action)
	entry = history.Entry{Time: instant.Time, CompletionTime: instant.CompletionTime, Action: action, PendingAction: action}
	for _, state := range states {
		planned, isRequested := strings.CutSuffix(strings.TrimPrefix(path.Base(state), instant.Time+"."), ".requested")
		if !isRequested || planned == string(timeline.Commit) || planned == string(timeline.DeltaCommit) || planned == string(timeline.Rollback) {
			continue
		}
		entry.PendingAction = planned
		if entry.Plan, err = storage.ReadFile(ctx, store, state); err != nil {
			return entry, err
		}
	}
	entry.Metadata, err = storage.ReadFile(ctx, store, instant.Path())
	return entry, err
}

// asAvro converts a commit of layout 1, which is JSON on the timeline and Avro in history.
func asAvro(ctx context.Context, line *timeline.Timeline, instant timeline.Instant) ([]byte, error) {
	metadata, err := line.CommitMetadata(ctx, instant)
	if err != nil {
		return nil, err
	}
	record := timelinewrite.Commit{CommitMetadata: *metadata}
	if instant.Action != timeline.ReplaceCommit {
		record.ReplacedFileIDs = nil
	} else if record.ReplacedFileIDs == nil {
		record.ReplacedFileIDs = map[string][]string{}
	}
	const anyAvroVersion = 9
	return timelinewrite.EncodeCommit(anyAvroVersion, record)
}

// remove deletes the pending states first, since one without its completed file
// would pass for a failed write and be rolled back.
func remove(ctx context.Context, store storage.Storage, due []timeline.Instant, states map[string][]string) error {
	var first []string
	for _, instant := range due {
		first = append(first, states[instant.Time]...)
	}
	err := parallel.Each(ctx, callsAtOnce, len(first), func(ctx context.Context, i int) error { return store.Delete(ctx, first[i]) })
	for _, instant := range due {
		if err == nil {
			err = store.Sync(ctx, path.Dir(instant.Path()))
		}
		if err == nil {
			err = store.Delete(ctx, instant.Path())
		}
	}
	if err != nil {
		return err
	}
	return removeMarkers(ctx, store, due)
}

// removeMarkers deletes what a writer that died just after its commit left, as Hudi's archiver does.
func removeMarkers(ctx context.Context, store storage.Storage, due []timeline.Instant) error {
	folders, err := store.List(ctx, layout.Markers)
	for _, folder := range folders {
		if err == nil && slices.ContainsFunc(due, func(i timeline.Instant) bool { return i.Time == folder.Name }) {
			err = store.Delete(ctx, layout.Markers+"/"+folder.Name)
		}
	}
	return err
}
