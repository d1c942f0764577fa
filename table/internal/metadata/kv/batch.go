package kv

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// schemaInfo names the Avro schema in an HFile's file info.
const schemaInfo = "schema"

// blockRecords keeps a log block to a size that Hudi can hold in memory.
const blockRecords = 1 << 20

// Batch is what one delta commit writes to one partition.
type Batch struct {
	Partition string
	// Records have distinct keys, in any order.
	Records []record.Record
	// Building says that the partition is inflight, and may have no file groups yet.
	Building bool

	logs []encodedLog
}

type encodedLog struct {
	content         []byte
	writes, deletes int64
}

// Encode does ahead of Commit, and without the lock, the work that grows with the batch.
func (t *Table) Encode(ctx context.Context, time string, batch *Batch) error {
	count, err := t.GroupCount(ctx, batch.Partition)
	if err != nil {
		return err
	}
	return t.encode(ctx, time, batch, count)
}

func (t *Table) encode(ctx context.Context, time string, batch *Batch, groups int) error {
	if groups == len(batch.logs) || groups == 0 {
		return nil
	}
	shares, logs := make([][]record.Record, groups), make([]encodedLog, groups)
	for _, r := range batch.Records {
		index := record.Group(r.Key, groups)
		shares[index] = append(shares[index], r)
	}
	err := parallel.Each(ctx, t.Threads, groups, func(_ context.Context, i int) (err error) {
		slices.SortFunc(shares[i], record.Compare)
		for block := range slices.Chunk(shares[i], blockRecords) {
			if err := t.appendBlocks(&logs[i], time, batch.Partition, block); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		batch.logs = logs
	}
	return err
}

func (t *Table) appendBlocks(log *encodedLog, time, partition string, records []record.Record) error {
	var file bytes.Buffer
	var deleted []string
	writer := t.newWriter(&file)
	for _, r := range records {
		if r.Kind == record.Deleted {
			deleted = append(deleted, r.Key)
		} else if err := writer.add(r); err != nil {
			return err
		}
	}
	if writer.count > 0 {
		if err := writer.close(); err != nil {
			return err
		}
		log.content = logfile.AppendHFileBlock(log.content, time, t.format().Stored, file.Bytes())
	}
	if len(deleted) > 0 {
		log.content = logfile.AppendKeyDeletes(log.content, time, t.format().Stored, partition, deleted)
	}
	log.writes, log.deletes = log.writes+writer.count, log.deletes+int64(len(deleted))
	return nil
}

// writer makes an HFile of records that come in the order of their keys.
type writer struct {
	file       *hfile.Writer
	format     *record.Format
	key, value []byte
	first      string
	count      int64
}

func (t *Table) newWriter(w io.Writer) *writer {
	return &writer{file: hfile.NewWriter(w), format: t.format()}
}

func (w *writer) add(r record.Record) error {
	if w.count++; w.count == 1 {
		w.first = r.Key
	}
	w.key, w.value = append(w.key[:0], r.Key...), w.format.Append(w.value[:0], r)
	return w.file.Append(w.key, w.value)
}

func (w *writer) close() error {
	return w.file.Close(map[string]string{schemaInfo: w.format.Stored, "minRecordKey": w.first, "maxRecordKey": string(w.key)})
}
