package cluster

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// sortedByKey is where a clustering's extra metadata names the columns by which its files are sorted.
const sortedByKey = "parka.sorted.by"

func hasBuckets(table *snapshot.Snapshot) bool { return table.Config.Buckets().Count > 0 }

// check refuses options that the table cannot take.
func (o Options) check(table *snapshot.Snapshot) error {
	if len(o.SortBy) > 0 && hasBuckets(table) {
		return errs.New(errs.ErrUnsupported, "cannot sort table %s: clustering under a bucket index is not supported, "+
			"since a bucket must keep its file group", table.Config.Name)
	}
	_, err := sortFields(table.Table, o.SortBy)
	return err
}

// choose plans for the groups that are in no other plan.
func choose(ctx context.Context, table *snapshot.Snapshot, options Options) (plan, error) {
	chosen := plan{sortBy: options.SortBy}
	current, err := table.Slices(ctx)
	if err != nil || hasBuckets(table) {
		return chosen, err
	}
	free := slices.DeleteFunc(current, func(s filegroup.Slice) bool { return s.Planned != nil || options.Pick != nil && !options.Pick(s) })
	for partition := range byPartition(free) {
		for _, b := range options.candidates(table, partition) {
			worthwhile, err := options.isWorthwhile(ctx, table, b)
			if err != nil {
				return chosen, err
			}
			if worthwhile {
				chosen.bins = append(chosen.bins, b)
			}
		}
	}
	return chosen, nil
}

// candidates puts every slice of a partition in a bin.
func (o Options) candidates(table *snapshot.Snapshot, partition []filegroup.Slice) (bins []bin) {
	var small []filegroup.Slice
	for _, slice := range partition {
		if Size(slice) < table.Config.SmallFileLimit {
			small = append(small, slice)
		} else {
			bins = append(bins, bin{slice})
		}
	}
	together := [][]filegroup.Slice{small}
	if o.Tiers != nil {
		together = o.Tiers.split(small)
	}
	for _, group := range together {
		bins = append(bins, pack(group, table.Config.MaxFileSize)...)
	}
	return bins
}

// emptyFileSize is more than the footer of a file without rows takes.
const emptyFileSize = 64 << 10

// isWorthwhile is true of a lone slice only if it has no rows, or is not in the wanted order.
func (o Options) isWorthwhile(ctx context.Context, table *snapshot.Snapshot, b bin) (bool, error) {
	base, wantsOrder := b[0].Base, len(o.SortBy) > 0 && o.Tiers == nil
	if len(b) > 1 || base == nil || len(b[0].Logs) > 0 {
		return len(b) > 1 || wantsOrder, nil
	}
	if !wantsOrder && base.Size > emptyFileSize {
		return false, nil
	}
	if writer, active := table.Timeline.Find(base.Instant); active {
		metadata, err := table.Timeline.CommitMetadata(ctx, writer)
		if err != nil {
			return false, err
		}
		isEmpty := func(stat timeline.WriteStat) bool { return path.Base(stat.Path) == base.Name() && stat.Writes == 0 }
		return wantsOrder && metadata.Extra[sortedByKey] != strings.Join(o.SortBy, ",") || slices.ContainsFunc(metadata.WriteStats[base.Partition], isEmpty), nil
	}
	if wantsOrder || o.Tiers != nil { // routine upkeep saw it while its commit was active
		return wantsOrder, nil
	}
	rows, err := baseRows(ctx, table, *base)
	return rows == 0, err
}

func baseRows(ctx context.Context, table *snapshot.Snapshot, file filegroup.File) (int64, error) {
	base, err := basefile.Open(ctx, table.Store, file)
	if err != nil {
		return 0, err
	}
	defer base.Close()
	return base.Rows(), nil
}
