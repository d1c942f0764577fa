package write

import (
	"io"

	"github.com/google/uuid"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/parallel"
)

// job is all that a write does to one file group.
type job struct {
	groupChanges
	// slice has no files in a new group.
	slice    filegroup.Slice
	inserted columns.Selection
	// rewrite means a new base file, and not a log.
	rewrite bool
}

const (
	// cheapRewrite is a base file small enough to write again for any new row.
	cheapRewrite = 1 << 20
	// ownThread is how much new data is worth a file of its own, to keep a core busy.
	ownThread = 16 << 20
	// compression is a cautious guess at how much smaller rows are in a Parquet file.
	compression = 2
)

// placer decides which groups take the new keys.
type placer struct {
	*routes
	table   *config.Table
	random  io.Reader
	threads int
	// fixedID is nil unless buckets have file ids that every writer knows beforehand.
	fixedID func(filegroup.ID) bool
}

func (p placer) jobs() ([]*job, error) {
	existing := make([]*job, len(p.slices))
	candidates := make([][]*job, len(p.newRows))
	for i, slice := range p.slices {
		j := &job{groupChanges: p.toGroup[i], slice: slice}
		j.rewrite = j.needsRewrite || (p.table.Type == config.CopyOnWrite || p.overwrites) && !j.empty()
		if existing[i] = j; int(p.slicePartition[i]) < len(candidates) {
			candidates[p.slicePartition[i]] = append(candidates[p.slicePartition[i]], j)
		}
	}
	var jobs []*job
	rowBytes, newRows := p.rowBytes(), 0
	for _, rows := range p.newRows {
		newRows += rows.Rows
	}
	bucketer := keygen.BucketerOf(p.table)
	for partition, rows := range p.newRows {
		var opened []*job
		var err error
		switch path, size := p.changes.partitions.Keys()[partition], int64(rows.Rows)*rowBytes; {
		case rows.Rows == 0:
		case bucketer != nil:
			opened, err = p.intoBuckets(bucketer, path, candidates[partition], rows)
		case !p.topUp(candidates[partition], rows, size):
			// A partition gets as many of the cores as its share of the rows calls for.
			files := max(ceilDiv(size, p.table.MaxFileSize), min(size/ownThread, int64(parallel.Threads(p.threads)*rows.Rows/newRows)))
			opened, err = p.spread(path, rows, files)
		}
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, opened...)
	}
	for _, j := range existing {
		if j.rewrite || !j.empty() || j.inserted.Rows > 0 {
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

// spread shares rows among new groups.
func (p placer) spread(partition string, rows columns.Selection, files int64) (opened []*job, err error) {
	for _, share := range rows.Split(int(ceilDiv(int64(rows.Rows), files))) {
		j, err := p.open(partition)
		if err != nil {
			return nil, err
		}
		j.inserted, opened = share, append(opened, j)
	}
	return opened, nil
}

func (p placer) open(partition string) (*job, error) {
	id, err := uuid.NewRandomFromReader(p.random)
	return &job{slice: filegroup.Slice{ID: filegroup.ID{Partition: partition, FileID: id.String() + "-0"}}, rewrite: true}, err
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func (p placer) rowBytes() int64 {
	var size, rows int64
	for _, source := range p.changes.sources {
		size, rows = size+columns.Bytes(source), rows+source.NumRows()
	}
	if p.table.BaseFormat == "parquet" {
		size /= compression
	}
	return max(1, size/max(1, rows))
}

// topUp adds rows to a small group, if rewriting it is cheap beside the write itself.
// A group with logs is left alone: rewriting it would be a compaction.
func (p placer) topUp(candidates []*job, rows columns.Selection, size int64) bool {
	var best *job
	for _, j := range candidates {
		base := j.slice.Base
		if base == nil || j.slice.Planned != nil || base.Size >= p.table.SmallFileLimit || base.Size+size > p.table.MaxFileSize {
			continue
		}
		if j.rewrite {
			best = j // it is being written anyway
			break
		}
		if j.empty() && len(j.slice.Logs) == 0 && base.Size <= max(cheapRewrite, size) && (best == nil || base.Size < best.slice.Base.Size) {
			best = j
		}
	}
	if best != nil {
		best.inserted, best.rewrite = rows, true
	}
	return best != nil
}
