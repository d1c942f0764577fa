package scan

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// each visits the rows of one of a side's slices.
func (d *differ) each(ctx context.Context, from *side, slice filegroup.Slice, visit func(sighting)) error {
	visitAll := func(seen arrow.RecordBatch) error {
		keys, versions, fresh := seen.Column(0).(*array.String), seen.Column(1).(*array.Uint64), seen.Column(2).(*array.Boolean)
		for row := range keys.Len() {
			visit(sighting{key: keys.Value(row), version: versions.Value(row), fresh: fresh.Value(row)})
		}
		if d.limit > 0 && d.held.Load()*bytesPerSighting > d.limit {
			return errOverBudget
		}
		return ctx.Err()
	}
	if d.bucket != nil {
		return d.bucket[from].each(slice.ID, visitAll)
	}
	return d.readSightings(ctx, from, slice, visitAll)
}

// readSightings visits batches that have a column for each field of a sighting.
func (d *differ) readSightings(ctx context.Context, from *side, slice filegroup.Slice, visit func(arrow.RecordBatch) error) error {
	query := sliceio.Query{Columns: []string{schema.RecordKey, schema.CommitTime}, Keys: d.keys}
	if d.content != nil {
		query.Columns = append(query.Columns, from.table.Schema.Names()...)
	}
	alone := side{at: from.at, table: from.table.Sharing(2 * d.threads), slices: []filegroup.Slice{slice}}
	for seen, err := range readRows(ctx, alone, query, 1, d.sightingsOf) {
		if err == nil {
			err = visit(seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *differ) sightingsOf(_ int, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	hashes, err := d.hashContents(batch)
	if err != nil {
		return nil, err
	}
	times := batch.Column(1).(*array.String)
	versions, fresh := array.NewUint64Builder(memory.DefaultAllocator), array.NewBooleanBuilder(memory.DefaultAllocator)
	for row, content := range hashes {
		hashes[row] = xxh3.HashStringSeed(times.Value(row), content)
		fresh.Append(d.fresh(times.Value(row)))
	}
	versions.AppendValues(hashes, nil)
	return columns.Batch(batch.Column(0), versions.NewArray(), fresh.NewArray()), nil
}

func (d *differ) hashContents(batch arrow.RecordBatch) ([]uint64, error) {
	hashes := make([]uint64, batch.NumRows())
	if d.content == nil {
		return hashes, nil
	}
	encoder, err := d.content.NewEncoder(columns.Project(batch, d.after.table.Schema.Arrow()))
	if err != nil {
		return nil, err
	}
	var record []byte
	for row := range hashes {
		record = encoder.AppendRow(record[:0], row)
		hashes[row] = xxh3.Hash(record)
	}
	return hashes, nil // a null that the schema forbids is still hashed
}
