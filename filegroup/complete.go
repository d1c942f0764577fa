package filegroup

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// commit is a completed write with what it recorded.
type commit struct {
	timeline.Instant
	*timeline.CommitMetadata
}

func readCommits(ctx context.Context, line *timeline.Timeline) ([]commit, error) {
	instants := line.Commits()
	commits := make([]commit, len(instants))
	err := parallel.Each(ctx, listingsAtOnce, len(commits), func(ctx context.Context, i int) (err error) {
		commits[i].Instant = instants[i]
		commits[i].CommitMetadata, err = line.CommitMetadata(ctx, instants[i])
		return err
	})
	return commits, err
}

func replacedGroups(commits []commit) map[ID]bool {
	replaced := map[ID]bool{}
	for _, c := range commits {
		for partition, fileIDs := range c.ReplacedFileIDs {
			for _, fileID := range fileIDs {
				replaced[ID{partition, fileID}] = true
			}
		}
	}
	return replaced
}

// checkComplete holds the listing against the commits, since a listing alone
// cannot show that a file is gone: the table would just have fewer or older rows.
// The groups' logs are sorted, and not yet cut down to the current slice.
func checkComplete(store storage.Storage, line *timeline.Timeline, commits []commit, groups map[ID]*Slice, replaced map[ID]bool) error {
	for _, c := range commits {
		for partition, stats := range c.WriteStats {
			for _, stat := range stats {
				file, ok := ParseFile(partition, path.Base(stat.Path))
				id := ID{partition, file.FileID}
				if !ok || file.capturesChanges || replaced[id] {
					continue
				}
				joined := c.CompletionTime
				if line.Layout() == 1 {
					joined = file.Instant
				}
				if problem := groups[id].vouch(file, joined, stat.Size); problem != "" {
					return errs.New(errs.ErrMissing, "%s, which commit %s wrote, %s; restore it from a copy", store.Location(file.Path()), c.Time, problem)
				}
			}
		}
	}
	return nil
}

// vouch notes a committed file's size, or says what is wrong with the file, unless
// a newer base file has superseded it. A log belongs to the slice that stood at joined.
func (s *Slice) vouch(file File, joined string, size int64) string {
	var listed *File
	switch {
	case s == nil:
	case s.Base != nil && file.IsLog() && joined < s.Base.Instant, s.Base != nil && !file.IsLog() && file.Instant < s.Base.Instant:
		return ""
	case !file.IsLog():
		listed = s.Base
	default:
		if i, found := slices.BinarySearchFunc(s.Logs, file, File.Compare); found {
			listed = &s.Logs[i]
		}
	}
	switch {
	case s == nil:
		return "is missing, or its folder's " + layout.PartitionMarker + " is"
	case listed == nil || listed.Instant != file.Instant:
		return "is missing"
	case listed.Size < size:
		return fmt.Sprintf("is cut short, at %d of %d bytes", listed.Size, size)
	case file.IsLog():
		listed.CommittedSize = max(listed.CommittedSize, size)
	}
	return ""
}

// checkHasTimeline refuses data files without any instant, which would read as an empty table.
func checkHasTimeline(ctx context.Context, store storage.Storage, line *timeline.Timeline, files []File) error {
	if len(files) == 0 || len(line.Instants()) > 0 {
		return nil
	}
	// The table's first write may have begun, or begun and withdrawn, since the timeline was read.
	later, err := line.Reload(ctx)
	if err != nil || len(later.Instants()) > 0 {
		return err
	}
	again, err := List(ctx, store)
	if err != nil || !slices.Contains(again, files[0]) {
		return err
	}
	return errs.New(errs.ErrCorrupt, "%s has data files but nothing on its timeline; restore %s, or in version 6 %s, from a copy",
		store.Location(""), layout.Timeline, layout.Meta)
}
