package undo

import (
	"context"
	"errors"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/digest"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// filesWithout returns the files that the table would have without some of its
// instants. It fails unless all are there and no pending clean is to delete one.
func filesWithout(ctx context.Context, table *snapshot.Snapshot, undone []timeline.Instant) ([]filegroup.File, error) {
	earlier, err := slicesWithout(ctx, table, undone)
	if err != nil {
		return nil, err
	}
	var files []filegroup.File
	needed := map[string]bool{}
	for _, slice := range earlier {
		for _, file := range slice.Files() {
			files, needed[file.Path()] = append(files, file), true
		}
	}
	for _, pending := range table.Timeline.Pending() {
		if pending.Action != timeline.Clean {
			continue
		}
		plan, err := timelinewrite.ReadCleanPlan(ctx, table.Store, pending)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(plan.Files, func(f filegroup.File) bool { return needed[f.Path()] }); i >= 0 {
			return nil, errs.New(errs.ErrExpired, "that state of the table needs %s, which clean %s is deleting; choose a later one", plan.Files[i].Path(), pending.Time)
		}
	}
	return files, nil
}

func slicesWithout(ctx context.Context, table *snapshot.Snapshot, undone []timeline.Instant) ([]filegroup.Slice, error) {
	if !slices.ContainsFunc(undone, func(i timeline.Instant) bool { return i.State == timeline.Completed }) {
		return table.Slices(ctx)
	}
	listed, err := table.Files(ctx)
	if err != nil {
		return nil, err
	}
	// Only the commits themselves, archived ones too, can show that nothing is missing.
	whole, err := table.Timeline.WithHistory(ctx)
	if err != nil {
		return nil, err
	}
	written, err := writtenBy(ctx, table, undone)
	if err != nil {
		return nil, err
	}
	line := whole.Filter(func(i timeline.Instant) bool { return !includes(undone, i.Time) })
	if len(line.Commits()) == 0 {
		return nil, nil
	}
	earlier, err := filegroup.Among(ctx, table.Store, line, slices.DeleteFunc(listed, func(f filegroup.File) bool { return written[f.Path()] }))
	if errors.Is(err, errs.ErrMissing) {
		return nil, errs.New(errs.ErrExpired, "that state of the table has been cleaned away; choose a later one (%v)", err)
	}
	if err != nil {
		return nil, err
	}
	return earlier, checkDigest(ctx, line, earlier)
}

// checkDigest refuses a state that its last commit does not describe.
func checkDigest(ctx context.Context, line *timeline.Timeline, earlier []filegroup.Slice) error {
	recorded, err := digest.Newest(ctx, line)
	if recorded == nil {
		return err
	}
	found, commits := snapshot.SumOf(earlier), line.Commits()
	switch last := commits[len(commits)-1].Time; {
	case found == recorded.Sum, found.Files > recorded.Files:
		return nil
	case line.Layout() == 1:
		return errs.New(errs.ErrExpired, "the table cannot go back to commit %s: it completed after a later one, or lacks a file; choose another", last)
	default:
		return errs.New(errs.ErrExpired, "files that the table had at commit %s are gone; choose a later one", last)
	}
}

func includes(instants []timeline.Instant, time string) bool {
	return slices.ContainsFunc(instants, func(i timeline.Instant) bool { return i.Time == time })
}

// writtenBy returns the paths of the files that some instants wrote. A version 6
// log of another engine's is known only from its commit.
func writtenBy(ctx context.Context, table *snapshot.Snapshot, instants []timeline.Instant) (map[string]bool, error) {
	listed, err := table.Files(ctx)
	if err != nil {
		return nil, err
	}
	byThese, byOthers := map[string]bool{}, map[string]bool{}
	for _, commit := range table.Timeline.Commits() {
		if table.Config.Version != 6 {
			break
		}
		paths := byOthers
		if includes(instants, commit.Time) {
			paths = byThese
		}
		if err := notePaths(ctx, table.Timeline, commit, paths); err != nil {
			return nil, err
		}
	}
	written := map[string]bool{}
	for _, file := range listed {
		if byThese[file.Path()] && byOthers[file.Path()] {
			return nil, errs.New(errs.ErrUnsupported, "undoing a write that appended to the log %s is not supported; use Spark", table.Store.Location(file.Path()))
		}
		if byThese[file.Path()] || includes(instants, file.WrittenBy()) {
			written[file.Path()] = true
		}
	}
	return written, nil
}

func notePaths(ctx context.Context, line *timeline.Timeline, commit timeline.Instant, paths map[string]bool) error {
	metadata, err := line.CommitMetadata(ctx, commit)
	if err != nil {
		return err
	}
	for _, stats := range metadata.WriteStats {
		for _, stat := range stats {
			paths[stat.Path] = true
		}
	}
	return nil
}
