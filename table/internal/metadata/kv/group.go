package kv

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/timeline"
)

// requestsAtOnce hides the latency of storage.
const requestsAtOnce = 16

// group is a file group with every file that it has, in the order written.
type group struct {
	filegroup.ID
	files []filegroup.File
}

func groupID(partition string, index int) string {
	prefix := strings.ReplaceAll(partition, "_", "-")
	if partition == ColumnStats {
		prefix = "col-stats"
	}
	return fmt.Sprintf("%s-%04d-0", prefix, index)
}

func pathOfFile(file filegroup.File) string { return path.Join(Root, file.Path()) }

// groups lists a partition, in the order in which keys are hashed over it.
func (t *Table) groups(ctx context.Context, partition string) ([]group, error) {
	entries, err := t.Store.List(ctx, path.Join(Root, partition))
	if err != nil {
		return nil, err
	}
	var files []filegroup.File
	for _, entry := range entries {
		if file, ok := filegroup.ParseFile(partition, entry.Name); ok && !entry.IsFolder {
			file.Size = entry.Size
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b filegroup.File) int { return cmp.Or(cmp.Compare(a.FileID, b.FileID), a.Compare(b)) })
	var groups []group
	for _, file := range files {
		if len(groups) == 0 || groups[len(groups)-1].FileID != file.FileID {
			groups = append(groups, group{ID: filegroup.ID{Partition: partition, FileID: file.FileID}})
		}
		last := &groups[len(groups)-1]
		last.files = append(last.files, file)
	}
	return groups, nil
}

// checkNumbered refuses a partition that has lost a group, over which keys would hash wrongly.
func (t *Table) checkNumbered(partition string, groups []group) error {
	for i := range max(1, len(groups)) {
		// Hudi 0.11 to 0.13 left the "-0" out.
		if want := groupID(partition, i); i == len(groups) || groups[i].FileID != want && groups[i].FileID+"-0" != want {
			return errs.New(errs.ErrCorrupt, "%s lacks file group %s", t.Store.Location(path.Join(Root, partition)), want)
		}
	}
	return nil
}

// slice returns the group's newest base file before a time, and the logs that joined it by then.
func (t *Table) slice(g group, before string) filegroup.Slice {
	slice, start := filegroup.Slice{ID: g.ID}, ""
	for _, file := range g.files {
		if !file.IsLog() && file.Instant < before && t.stands(file) {
			slice.Base, start = &file, file.Instant
		}
	}
	for _, file := range g.files {
		if joined := t.joined(file); file.IsLog() && start <= joined && joined < before && (t.Version == 6 || t.counts(file.Instant)) {
			slice.Logs = append(slice.Logs, file)
		}
	}
	return slice
}

// stands reports whether a base file was committed. One may be archived and yet
// newer than the timeline's start, to which the commit that builds a partition goes.
func (t *Table) stands(base filegroup.File) bool {
	_, active := t.Timeline.Find(base.Instant)
	return t.Timeline.Committed(base.Instant) || !active && base.Instant < t.LastCompaction()
}

// joined returns the time at which a log became part of a slice.
func (t *Table) joined(log filegroup.File) string {
	if instant, active := t.Timeline.Find(log.Instant); active && t.Version != 6 {
		return cmp.Or(instant.CompletionTime, layout.EndOfTime)
	}
	return log.Instant
}

// vouch holds a partition's listing against the commits since its base files were
// written, as a listing cannot show that a file is gone. It sets CommittedSize.
func (t *Table) vouch(ctx context.Context, partition string, groups []group) error {
	if err := t.checkNumbered(partition, groups); err != nil {
		return err
	}
	since, listed := t.LastCompaction(), map[string]*filegroup.File{}
	for _, g := range groups {
		for i, file := range g.files {
			listed[file.Name()] = &g.files[i]
			if file.Token == openingToken && file.IsLog() { // earlier commits wrote to a partition that was dropped
				since = max(since, t.joined(file))
			}
		}
	}
	commits := slices.DeleteFunc(t.Timeline.Commits(), func(i timeline.Instant) bool {
		return i.CompletionTime < since || i.Action == timeline.DeltaCommit && !t.counts(i.Time)
	})
	recorded := make([]*timeline.CommitMetadata, len(commits))
	err := parallel.Each(ctx, requestsAtOnce, len(commits), func(ctx context.Context, i int) (err error) {
		recorded[i], err = t.Timeline.CommitMetadata(ctx, commits[i])
		return err
	})
	if err != nil {
		return err
	}
	for i, commit := range recorded {
		for _, stat := range commit.WriteStats[partition] {
			file := listed[path.Base(stat.Path)]
			if stat.Path == "" {
				continue
			}
			if file == nil && commits[i].Action == timeline.DeltaCommit && !t.Data.Committed(commits[i].Time) {
				continue // it was undone, and a request that was still on its way has brought its completed file back
			}
			if file == nil || file.Size < stat.Size {
				return errs.New(errs.ErrMissing, "%s, which commit %s wrote, is missing or cut short", t.Store.Location(path.Join(Root, stat.Path)), commits[i].Time)
			}
			file.CommittedSize = max(file.CommittedSize, stat.Size)
		}
	}
	return nil
}
