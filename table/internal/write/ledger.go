package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
)

// ledger lists the rows of a write, or of one share of it, by where they go.
type ledger struct {
	Counts
	// file is nil if the rows stay in memory.
	file     *spill.File
	bucketer *keygen.Bucketer
	// existing has a job for each slice that was searched.
	existing []*job
	// newRows holds the new keys of each of the partitions, by bucket. Without buckets they are in 0.
	partitions *keyset.Set
	newRows    []map[int]*rowList
	// stocked holds the partitions that are to have a row.
	stocked *keyset.Set
	// bytes is the size of rows rows of the input.
	bytes, rows int64

	// unspilled are the runs that refer to the share at hand.
	unspilled []runIn
}

type runIn struct {
	list *rowList
	at   int
}

// runsInBatch makes spilled runs of new rows short, since only whole runs are put back in order.
const runsInBatch = 16

func newLedger(t *sliceio.Table, in []filegroup.Slice, file *spill.File) *ledger {
	l := &ledger{file: file, bucketer: keygen.BucketerOf(t.Config), partitions: keyset.New(0), stocked: keyset.New(0)}
	for _, slice := range in {
		l.existing = append(l.existing, &job{slice: slice})
	}
	return l
}

// enter fills a new ledger. With a file, it keeps none of the routed rows in memory.
func (l *ledger) enter(ctx context.Context, r *routes, threads int) error {
	c, batchRows := r.changes, sliceio.BatchRows(r.changes.sources)
	runRows := batchRows
	if l.Counts = r.Counts; l.file != nil {
		runRows = max(1, runRows/runsInBatch)
	}
	for _, source := range c.sources {
		l.bytes, l.rows = l.bytes+columns.Bytes(source), l.rows+source.NumRows()
	}
	l.stocked = c.stocked
	var versions []arrow.RecordBatch
	for i, group := range r.toGroup {
		j := l.existing[i]
		j.effects = group.effects
		l.list(&j.updated, c.sources, group.updated, batchRows, nil)
		for keys := range slices.Chunk(group.erased, pieceRows) {
			var all columns.Selection
			all.AddRun(0, 0, len(keys))
			l.list(&j.erased, []arrow.RecordBatch{columns.Batch(columns.Strings(keys))}, all, pieceRows, nil)
		}
		if group.deleted.Rows > 0 && versions == nil {
			versions = c.versions()
		}
		l.list(&j.deleted, versions, group.deleted, pieceRows, nil)
	}
	for partition, rows := range r.newRows {
		for bucket, share := range l.byBucket(c.sources, rows) {
			l.list(l.newRowsOf(c.partitions.Keys()[partition], bucket), c.sources, *share, runRows, c.owners)
		}
	}
	return l.spill(ctx, threads)
}

// absorb adds the ledger of a share.
func (l *ledger) absorb(share *ledger) {
	l.add(share.Counts)
	l.bytes, l.rows = l.bytes+share.bytes, l.rows+share.rows
	for i, more := range share.existing {
		j := l.existing[i]
		j.include(more.effects)
		j.updated.add(more.updated.runs...)
		j.erased.add(more.erased.runs...)
		j.deleted.add(more.deleted.runs...)
	}
	for partition, buckets := range share.newRows {
		for bucket, rows := range buckets {
			l.newRowsOf(share.partitions.Keys()[partition], bucket).add(rows.runs...)
		}
	}
	for _, partition := range share.stocked.Keys() {
		l.stocked.Add(partition)
	}
}

// versions returns the key and ordering columns of each chunk.
func (c *changes) versions() (versions []arrow.RecordBatch) {
	for _, chunk := range c.chunks {
		versions = append(versions, columns.Batch(append([]arrow.Array{chunk.keys}, chunk.ordering...)...))
	}
	return versions
}

func (l *ledger) list(to *rowList, sources []arrow.RecordBatch, rows columns.Selection, runRows int, owners []*chunk) {
	for _, selection := range rows.Split(runRows) {
		next := run{sources: sources, selection: selection, rows: selection.Rows}
		if first := selection.Spans[0]; l.file != nil && owners != nil {
			next.ordinal = owners[first.Source].ordinals[first.Start]
		}
		if to.add(next); l.file != nil {
			l.unspilled = append(l.unspilled, runIn{to, len(to.runs) - 1})
		}
	}
}

func (l *ledger) spill(ctx context.Context, threads int) error {
	unspilled := l.unspilled
	l.unspilled = nil
	return parallel.Each(ctx, threads, len(unspilled), func(_ context.Context, i int) (err error) {
		r := &unspilled[i].list.runs[unspilled[i].at]
		r.block, err = spillSelection(l.file, r.sources, r.selection)
		r.sources, r.selection = nil, columns.Selection{}
		return err
	})
}

func (l *ledger) newRowsOf(partition string, bucket int) *rowList {
	id, added := l.partitions.Add(partition)
	if added {
		l.newRows = append(l.newRows, map[int]*rowList{})
	}
	if l.newRows[id][bucket] == nil {
		l.newRows[id][bucket] = new(rowList)
	}
	return l.newRows[id][bucket]
}

func (l *ledger) byBucket(sources []arrow.RecordBatch, rows columns.Selection) map[int]*columns.Selection {
	if l.bucketer == nil && rows.Rows > 0 {
		return map[int]*columns.Selection{0: &rows}
	}
	shares := map[int]*columns.Selection{}
	for _, span := range rows.Spans {
		keys := sources[span.Source].Column(0).(*array.String)
		for row := int(span.Start); row < int(span.Start+span.Len); row++ {
			bucket, _ := l.bucketer.Of(keys.Value(row))
			share := shares[bucket]
			if share == nil {
				share = new(columns.Selection)
				shares[bucket] = share
			}
			share.Add(int(span.Source), row)
		}
	}
	return shares
}
