package kv

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/timeline"
)

// Folded reports whether a base file may hold what the data table's instant of a
// time did, so that Remove would not undo it.
func (t *Table) Folded(time string) bool {
	commit, active := t.Timeline.Find(time)
	if active && commit.State != timeline.Completed {
		return false
	}
	if !active && t.Timeline.Committed(time) {
		return true // it has been archived
	}
	return slices.ContainsFunc(t.Timeline.Commits(), func(later timeline.Instant) bool {
		if later.Action == timeline.Commit {
			return active && later.Time > commit.CompletionTime
		}
		// A partition that was built since began with what the data held.
		isBuild := strings.HasPrefix(later.Time, firstTime) || len(later.Time) > timeLength
		return isBuild && later.CompletionTime > max(time, commit.CompletionTime)
	})
}

// Remove takes the delta commit of a time off the timeline, if there is one, with its logs.
func (t *Table) Remove(ctx context.Context, lock Lock, time string) error {
	commit, active := t.Timeline.Find(time)
	if !active || commit.Action != timeline.DeltaCommit {
		return nil
	}
	if err := lock.Confirm(ctx); err != nil {
		return err
	}
	if commit.State == timeline.Completed {
		if err := t.erase(ctx, commit, timeline.Completed); err != nil {
			return err
		}
	}
	// Whoever finishes a planned compaction expects its logs, though it does not read these.
	planned := slices.ContainsFunc(t.pendingCompactions(), func(plan timeline.Instant) bool {
		return commit.State == timeline.Completed && commit.CompletionTime < plan.Time
	})
	if !planned {
		if err := t.removeLogs(ctx, time); err != nil {
			return err
		}
	}
	if err := t.erase(ctx, commit, timeline.Inflight, timeline.Requested); err != nil {
		return err
	}
	return t.Load(ctx)
}

// removeAbandoned removes the unfinished delta commits that no instant of the data table would undo.
func (t *Table) removeAbandoned(ctx context.Context, lock Lock) error {
	for _, pending := range t.Timeline.Pending() {
		data, active := t.Data.Find(pending.Time[:min(len(pending.Time), timeLength)])
		if !active || data.State == timeline.Completed && data.Time != pending.Time {
			if err := t.Remove(ctx, lock, pending.Time); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) erase(ctx context.Context, instant timeline.Instant, states ...timeline.State) error {
	for _, instant.State = range states {
		if err := t.Store.Delete(ctx, t.pathOf(instant)); err != nil {
			return err
		}
	}
	return t.Store.Sync(ctx, t.timelineFolder())
}

// removeLogs looks in every partition, those that Parka does not keep too.
func (t *Table) removeLogs(ctx context.Context, time string) error {
	entries, err := t.Store.List(ctx, Root)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsFolder && !strings.HasPrefix(entry.Name, ".") {
			if err := t.removeLogsIn(ctx, entry.Name, time); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) removeLogsIn(ctx context.Context, partition, time string) error {
	groups, err := t.groups(ctx, partition)
	if err != nil {
		return err
	}
	var doomed []filegroup.File
	for _, g := range groups {
		logs := g.files
		if t.Version == 6 {
			logs = t.slice(g, layout.EndOfTime).Logs
		}
		for _, log := range logs {
			written, err := t.writtenAt(ctx, log, time)
			if err != nil {
				return err
			}
			if written {
				doomed = append(doomed, log)
			}
		}
	}
	return t.deleteFiles(ctx, doomed)
}

// writtenAt reports whether a file holds nothing but what was written at a time.
// The name of another engine's version 6 log does not say.
func (t *Table) writtenAt(ctx context.Context, file filegroup.File, time string) (bool, error) {
	if t.Version != 6 {
		return file.Instant == time, nil
	}
	if named := layout.InstantOfToken(file.Token); !strings.HasPrefix(time, named) {
		return false, nil
	}
	reader, err := t.Store.Open(ctx, pathOfFile(file))
	if err != nil {
		return false, err
	}
	defer reader.Close()
	found := false
	for block, err := range logfile.Blocks(reader, reader.Size()) {
		switch {
		case errors.Is(err, errs.ErrCorrupt):
		case err != nil || block.Header[logfile.InstantTime] != time:
			return false, err
		default:
			found = true
		}
	}
	return found, nil
}

func (t *Table) deleteFiles(ctx context.Context, files []filegroup.File) error {
	if len(files) == 0 {
		return nil
	}
	folders := make([]string, len(files))
	for i, file := range files {
		folders[i] = path.Join(Root, file.Partition)
	}
	err := parallel.Each(ctx, requestsAtOnce, len(files), func(ctx context.Context, i int) error { return t.Store.Delete(ctx, pathOfFile(files[i])) })
	if err != nil {
		return err
	}
	return t.Store.Sync(ctx, slices.Compact(folders)...)
}
