package verify

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// inventory returns the slices as the commits have them, whether or not their files are there.
func (r *Report) inventory(ctx context.Context, table *snapshot.Snapshot) ([]filegroup.Slice, ledger, error) {
	committed, err := r.checkTimeline(ctx, table.Store, table.Timeline)
	if err != nil {
		return nil, nil, err
	}
	listed, err := filegroup.List(ctx, table.Store)
	if err != nil {
		return nil, nil, err
	}
	if len(table.Timeline.Commits()) > 0 { // without any, the timeline may be what is lost
		if err := r.findStrays(ctx, table, listed); err != nil {
			return nil, nil, err
		}
	}
	current, err := filegroup.Among(ctx, table.Store, table.Timeline, committed.complete(listed))
	if errors.Is(err, errs.ErrCorrupt) && len(r.Problems) > 0 {
		return nil, committed, nil // a damaged timeline cannot say which files count
	}
	return current, committed, r.damage(err)
}

// complete notes what the listing has, and returns it as it would be if no file were lost or cut short.
func (l ledger) complete(listed []filegroup.File) []filegroup.File {
	whole := slices.Clone(listed)
	for i, file := range listed {
		if e := l[file.Path()]; e != nil {
			e.listedSize, whole[i].Size = file.Size, max(file.Size, e.Size)
		}
	}
	for _, e := range l {
		if e.listedSize < 0 {
			whole = append(whole, e.File)
		}
	}
	return whole
}

// findStrays names the files in partitions that are no part of the table.
func (r *Report) findStrays(ctx context.Context, table *snapshot.Snapshot, listed []filegroup.File) error {
	later, err := table.Timeline.Reload(ctx) // it has the writes that began while files were listed
	if err != nil {
		return err
	}
	folders := map[string]bool{"": true}
	for _, file := range listed {
		folders[file.Partition] = true
		writer := file.Instant
		if own := layout.InstantOfToken(file.Token); own != "" && file.IsLog() {
			writer = own
		}
		_, known := table.Timeline.Find(writer)
		if _, begun := later.Find(writer); !known && !begun && !later.Committed(writer) {
			r.warn(strayFile, "%s belongs to no instant on the timeline; delete it, or archiving will make it count", table.Store.Location(file.Path()))
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := table.Store.List(ctx, folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			_, isData := filegroup.ParseFile(folder, entry.Name)
			if !isData && !entry.IsFolder && !strings.HasPrefix(entry.Name, layout.PartitionMarker) && !strings.HasSuffix(entry.Name, ".crc") {
				r.warn(strayFile, "%s is no file of the table", table.Store.Location(path.Join(folder, entry.Name)))
			}
		}
	}
	return nil
}
