package write

import (
	"io"

	"github.com/google/uuid"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/parallel"
)

// job is all that a write does to one file group.
type job struct {
	// slice has no files in a new group.
	slice filegroup.Slice
	// The rows of erased are keys, and those of deleted keys and ordering values.
	// The others have the key before the table's columns.
	erased, deleted, updated, inserted rowList
	effects
	// rewrite means a new base file, and not a log.
	rewrite bool
}

// touchesKeys reports whether the job changes keys that the group holds.
func (j *job) touchesKeys() bool { return j.erased.count+j.deleted.count+j.updated.count > 0 }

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
	*ledger
	table      *config.Table
	overwrites bool
	random     io.Reader
	threads    int
	// fixedID is nil unless buckets have file ids that every writer knows beforehand.
	fixedID func(filegroup.ID) bool
}

func (p placer) jobs() ([]*job, error) {
	candidates := make([][]*job, len(p.newRows))
	for _, j := range p.existing {
		j.rewrite = j.needsRewrite || (p.table.Type == config.CopyOnWrite || p.overwrites) && j.touchesKeys()
		if partition := p.partitions.Find(j.slice.Partition); partition >= 0 {
			candidates[partition] = append(candidates[partition], j)
		}
	}
	var jobs []*job
	newRows := 0
	for _, buckets := range p.newRows {
		for _, rows := range buckets {
			rows.inInputOrder()
			newRows += rows.count
		}
	}
	for partition, path := range p.partitions.Keys() {
		opened, err := p.place(path, candidates[partition], p.newRows[partition], newRows)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, opened...)
	}
	for _, j := range p.existing {
		if j.rewrite || j.touchesKeys() || j.inserted.count > 0 {
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

// place finds groups for a partition's new rows, and returns those that it had to open.
func (p placer) place(partition string, existing []*job, buckets map[int]*rowList, allNewRows int) ([]*job, error) {
	if p.bucketer != nil {
		return p.intoBuckets(partition, existing, buckets)
	}
	rows := *buckets[0]
	size := int64(rows.count) * p.rowBytes()
	if p.topUp(existing, rows, size) {
		return nil, nil
	}
	// A partition gets as many of the cores as its share of the rows calls for.
	cores := int64(parallel.Threads(p.threads) * rows.count / allNewRows)
	return p.spread(partition, rows, max(ceilDiv(size, p.table.MaxFileSize), min(size/ownThread, cores)))
}

// spread shares rows among new groups.
func (p placer) spread(partition string, rows rowList, files int64) (opened []*job, err error) {
	for _, share := range rows.split(int(ceilDiv(int64(rows.count), files))) {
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
	size := p.bytes
	if p.table.BaseFormat == "parquet" {
		size /= compression
	}
	return max(1, size/max(1, p.rows))
}

// topUp adds rows to a small group, if rewriting it is cheap beside the write itself.
// A group with logs is left alone: rewriting it would be a compaction.
func (p placer) topUp(candidates []*job, rows rowList, size int64) bool {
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
		if !j.touchesKeys() && len(j.slice.Logs) == 0 && base.Size <= max(cheapRewrite, size) && (best == nil || base.Size < best.slice.Base.Size) {
			best = j
		}
	}
	if best != nil {
		best.inserted, best.rewrite = rows, true
	}
	return best != nil
}
