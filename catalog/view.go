package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/timeline"
)

// An entry's mark is a commit up to which all its partitions are known to be right.
const (
	markTime       = "last_commit_time_sync"
	markCompletion = "last_commit_completion_time_sync"
)

// maxCatchUp is the most commits that are followed one by one. After more, one of
// them may have been archived, and a listing is cheaper anyway.
const maxCatchUp = 10

// view is the table as one pass sees it. The timeline is read first, so that a mark
// never claims more than was sent.
type view struct {
	table.Description
	table *table.Table
	line  *timeline.Timeline
	// listed holds the paths of the partitions that have files, once they are needed.
	listed []string
}

func viewOf(ctx context.Context, t *table.Table) (v *view, err error) {
	v = &view{table: t}
	if v.line, err = t.Timeline(ctx); err != nil {
		return nil, err
	}
	if v.Description, err = t.Describe(ctx); err != nil {
		return nil, err
	}
	if len(v.Schema.Fields) == 0 {
		return nil, errs.New(errs.ErrUnsupported, "table %s has no columns yet; write to it first", v.Name)
	}
	return v, nil
}

// mark returns the newest commit before which no write can still come. Version 6
// records no time of completion, so there a pending write holds it back.
func (v *view) mark() (mark timeline.Instant) {
	limit := ""
	for _, pending := range slices.Backward(v.line.Pending()) {
		if v.Version == 6 && pending.Action.WritesData() && pending.Action != timeline.Compaction {
			limit = pending.Time
		}
	}
	for _, commit := range v.line.Commits() {
		if limit == "" || commit.Time < limit {
			mark = commit
		}
	}
	return mark
}

// withMark returns the entry with that mark, or with none for the zero Instant.
func withMark(entry Entry, mark timeline.Instant) Entry {
	entry.Parameters = maps.Clone(entry.Parameters)
	delete(entry.Parameters, markTime)
	delete(entry.Parameters, markCompletion)
	if mark.Time != "" {
		entry.Parameters[markTime], entry.Parameters[markCompletion] = mark.Time, mark.CompletionTime
	}
	return entry
}

// writtenSince returns the partitions that the commits after a mark may have begun.
// It reports false if the timeline cannot tell, or if a partition may have gone.
func (v *view) writtenSince(ctx context.Context, mark string) (paths []string, known bool, err error) {
	commits := v.line.Commits()
	at := slices.IndexFunc(commits, func(commit timeline.Instant) bool { return commit.Time == mark })
	if at < 0 || len(commits)-1-at > maxCatchUp || at == 0 && len(commits) > 1 {
		return nil, false, nil
	}
	for _, commit := range commits[at+1:] {
		if commit.Action == timeline.ReplaceCommit {
			return nil, false, nil
		}
		metadata, err := v.line.CommitMetadata(ctx, commit)
		if err != nil {
			return nil, false, err
		}
		for path, stats := range metadata.WriteStats {
			if len(stats) > 0 && !slices.ContainsFunc(stats, isRewrite) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), true, nil
}

func isRewrite(stat timeline.WriteStat) bool { return stat.PrevBaseFile != "" }

func (v *view) partitions(ctx context.Context) (_ []string, err error) {
	if v.listed == nil {
		v.listed, err = listPartitions(ctx, v.table)
	}
	return v.listed, err
}

func listPartitions(ctx context.Context, t *table.Table) ([]string, error) {
	live, err := t.Slices(ctx)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(live))
	for i, slice := range live {
		paths[i] = slice.Partition
	}
	return slices.Compact(paths), nil
}
