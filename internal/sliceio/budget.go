package sliceio

import (
	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/parallel"
)

// threadBytes is what a thread takes, in batches and pages, to read and write rows.
const threadBytes = 96 << 20

// Threads returns how many of the threads asked for the budget has room for. Two always fit.
func (t *Table) Threads(asked int) int {
	return int(min(int64(parallel.Threads(asked)), max(2, t.Memory.Limit()/threadBytes)))
}

// ahead returns how many batches a thread may read before its turn. The most is a whole row group's.
func (t *Table) ahead(threads int) int {
	const least, most, bytesEach = 3, 12, 64 << 20
	return int(min(max(least, t.Memory.Share(threads).Limit()/bytesEach), most))
}

// SideBySide returns how many of count jobs to run at once, and the table with the budget of each.
func (t *Table) SideBySide(threads, count int) (atOnce int, each *Table) {
	atOnce = max(1, min(t.Threads(threads), count))
	return atOnce, t.Sharing(atOnce)
}

// Sharing returns the table with the budget of one of count jobs.
func (t *Table) Sharing(count int) *Table {
	shared := *t
	shared.Memory = t.Memory.Share(count)
	return &shared
}

// Bytes returns the size of the slices' files.
func Bytes(slices ...filegroup.Slice) (size int64) {
	for _, slice := range slices {
		for _, file := range slice.Files() {
			size += file.Size
		}
	}
	return size
}
