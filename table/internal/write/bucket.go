package write

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// fixedID follows the bucket in the file ids of Hudi's non-blocking mode, whose
// writers agree on a bucket's group without looking at each other's.
const fixedID = "-0000-0000-0000-000000000000-0"

// fixedIDs returns nil unless the table's groups have fixed ids. Otherwise it
// returns a test for those that are still to be had: a replaced group's is not.
func fixedIDs(ctx context.Context, table *snapshot.Snapshot, all []filegroup.Slice) (free func(filegroup.ID) bool, err error) {
	if !slices.ContainsFunc(all, func(s filegroup.Slice) bool { return strings.HasSuffix(s.FileID, fixedID) }) {
		return nil, nil
	}
	taken := map[filegroup.ID]bool{}
	for _, slice := range all {
		taken[slice.ID] = true
	}
	for _, commit := range table.Timeline.Commits() {
		if commit.Action != timeline.ReplaceCommit {
			continue
		}
		metadata, err := table.Timeline.CommitMetadata(ctx, commit)
		if err != nil {
			return nil, err
		}
		for partition, ids := range metadata.ReplacedFileIDs {
			for _, id := range ids {
				taken[filegroup.ID{Partition: partition, FileID: id}] = true
			}
		}
	}
	return func(id filegroup.ID) bool { return !taken[id] }, nil
}

// intoBuckets gives a partition's new rows to the groups of their buckets, and
// returns the groups that it had to open.
func (p placer) intoBuckets(partition string, existing []*job, shares map[int]*rowList) (opened []*job, err error) {
	groups := map[int]*job{}
	for _, j := range existing {
		bucket, _ := keygen.BucketOf(j.slice.FileID)
		if first := groups[bucket]; first != nil {
			return nil, errs.New(errs.ErrCorrupt, "table %s: file groups %s and %s in partition %q are both bucket %d",
				p.table.Name, first.slice.FileID, j.slice.FileID, partition, bucket)
		}
		groups[bucket] = j
	}
	for _, bucket := range slices.Sorted(maps.Keys(shares)) {
		j := groups[bucket]
		if j == nil {
			if j, err = p.openBucket(partition, bucket); err != nil {
				return nil, err
			}
			opened = append(opened, j)
		}
		j.inserted, j.rewrite = *shares[bucket], j.rewrite || p.table.Type == config.CopyOnWrite
	}
	return opened, nil
}

func (p placer) openBucket(partition string, bucket int) (*job, error) {
	j, err := p.open(partition)
	if err != nil {
		return nil, err
	}
	digits := fmt.Sprintf("%08d", bucket)
	j.slice.FileID = digits + j.slice.FileID[len(digits):]
	if fixed := (filegroup.ID{Partition: partition, FileID: digits + fixedID}); p.fixedID != nil && p.fixedID(fixed) {
		j.slice.ID = fixed
	}
	return j, nil
}
