package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/parkalake/parka/filegroup"
)

func sized(bytes int64) filegroup.Slice { return filegroup.Slice{Base: &filegroup.File{Size: bytes}} }

func TestPackingFillsFilesUpToTheirLimit(t *testing.T) {
	var sizes []int64
	for _, b := range pack([]filegroup.Slice{sized(30), sized(70), sized(60), sized(40), sized(200)}, 100) {
		sizes = append(sizes, totalSize(b))
	}
	if fmt.Sprint(sizes) != "[200 100 100]" {
		t.Errorf("packed into %v", sizes)
	}
}

func TestTiersRewriteEachByteAFewTimes(t *testing.T) {
	const arrival, arrivals = 50 << 10, 2000
	var (
		groups    []filegroup.Slice
		rewritten int64
		most      int
	)
	for range arrivals / 10 {
		groups = append(groups, slices.Repeat([]filegroup.Slice{sized(arrival)}, 10)...)
		tiers := Tiers{Floor: 1 << 20}.split(groups)
		groups = nil
		for _, tier := range tiers {
			if groups = append(groups, sized(totalSize(tier))); len(tier) > 1 {
				rewritten += totalSize(tier)
			}
		}
		most = max(most, len(groups))
	}
	// Merging everything in each round would rewrite a byte 100 times.
	if times := rewritten / (arrival * arrivals); times > 8 || most > 2*fullTier || totalSize(groups) != arrival*arrivals {
		t.Errorf("a byte is rewritten %d times, with up to %d groups", times, most)
	}
}

func totalSize(group []filegroup.Slice) (size int64) {
	for _, slice := range group {
		size += Size(slice)
	}
	return size
}
