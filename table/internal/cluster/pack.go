package cluster

import (
	"cmp"
	"iter"
	"slices"

	"github.com/parkalake/parka/filegroup"
)

// bin is slices of one partition that become one file, or none if they have no rows.
type bin []filegroup.Slice

// logShrinkage is about how much smaller a log's rows are in a base file.
const logShrinkage = 4

// Size estimates the bytes of a slice once its logs are folded in.
func Size(slice filegroup.Slice) int64 {
	var size int64
	for _, log := range slice.Logs {
		size += log.Size
	}
	if size /= logShrinkage; slice.Base != nil {
		size += slice.Base.Size
	}
	return size
}

func smallestFirst(group []filegroup.Slice) []filegroup.Slice {
	return slices.SortedStableFunc(slices.Values(group), func(a, b filegroup.Slice) int { return cmp.Compare(Size(a), Size(b)) })
}

// byPartition cuts slices that are sorted by partition into each one's.
func byPartition(all []filegroup.Slice) iter.Seq[[]filegroup.Slice] {
	return func(yield func([]filegroup.Slice) bool) {
		for start, end := 0, 1; start < len(all); end++ {
			if end < len(all) && all[end].Partition == all[start].Partition {
				continue
			}
			if !yield(all[start:end:end]) {
				return
			}
			start = end
		}
	}
}

// pack puts each slice, the largest first, into the first bin that has room.
func pack(group []filegroup.Slice, maxBytes int64) []bin {
	var (
		bins  []bin
		sizes []int64
	)
	for _, slice := range slices.Backward(smallestFirst(group)) {
		size := Size(slice)
		i := slices.IndexFunc(sizes, func(used int64) bool { return used+size <= maxBytes })
		if i < 0 {
			i, bins, sizes = len(bins), append(bins, nil), append(sizes, 0)
		}
		bins[i], sizes[i] = append(bins[i], slice), sizes[i]+size
	}
	return bins
}

// Tiers merges only file groups of like size, so that a row is rewritten a few
// times in its life, however often small groups arrive beside it.
type Tiers struct {
	// Floor is the size below which all groups count as alike.
	Floor int64
}

const (
	// A partition may keep this many small groups for good.
	toleratedGroups = 2
	// A tier is merged once it has fullTier groups, or at once if it is no larger than cheapTier.
	fullTier  = 10
	cheapTier = 8 << 20
)

// split groups a partition's small slices into the tiers that are worth merging. The others stay alone.
func (t Tiers) split(small []filegroup.Slice) (groups [][]filegroup.Slice) {
	for rest := smallestFirst(small); len(rest) > 0; {
		count, size := 1, Size(rest[0])
		for ; count < len(rest) && Size(rest[count]) <= max(t.Floor, 2*size); count++ {
			size += Size(rest[count])
		}
		if count >= fullTier || len(small) > toleratedGroups && size <= max(cheapTier, 2*t.Floor) {
			groups = append(groups, rest[:count])
		} else {
			groups = slices.AppendSeq(groups, slices.Chunk(rest[:count], 1))
		}
		rest = rest[count:]
	}
	return groups
}
