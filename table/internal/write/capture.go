package write

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// captures reports whether a job needs a change data capture file. Hudi's CDC
// query works out the changes of a log or of a new group by itself.
func (j *job) captures(table *config.Table) bool {
	return table.Capture != "" && j.rewrite && (j.slice.Base != nil || len(j.slice.Logs) > 0)
}

// checkCapture refuses a rewrite whose old rows Hudi would look for in the base file alone.
func checkCapture(table *config.Table, jobs []*job) error {
	for _, j := range jobs {
		if j.captures(table) && len(j.slice.Logs) > 0 && (table.Capture == config.CaptureKeys || table.Capture == config.CaptureBefore && j.slice.Base == nil) {
			return errs.New(errs.ErrUnsupported, "table %s: change data capture in mode %s is not supported for a write that must rewrite "+
				"file group %s, which has logs; compact the table first", table.Name, table.Capture, j.slice.FileID)
		}
	}
	return nil
}

// capture writes one group's changes as Hudi's CDC records.
type capture struct {
	*fileWriter
	shape *schema.Schema
	image *arrow.StructType
	log   *logfile.Writer
	// rows holds the job's updates and inserts.
	rows []arrow.RecordBatch
}

func captureSchema(t *sliceio.Table) *schema.Schema {
	text := func(name string) schema.Field {
		return schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true}
	}
	image := func(name string) schema.Field {
		return schema.Field{Name: name, Type: schema.Type{Kind: schema.Struct, Name: t.Schema.Name, Fields: t.Schema.Fields}, Nullable: true}
	}
	namespace := t.Schema.Name[:strings.LastIndexByte(t.Schema.Name, '.')+1]
	return &schema.Schema{Name: namespace + "CDC", Fields: map[string][]schema.Field{
		config.CaptureKeys:   {text("op"), text("record_key")},
		config.CaptureBefore: {text("op"), text("record_key"), image("before")},
		config.CaptureBoth:   {text("op"), text("ts_ms"), image("before"), image("after")},
	}[t.Config.Capture]}
}

func (w *fileWriter) writeCapture(ctx context.Context, j *job) error {
	_, err := w.write(ctx, w.tx.ChangeFile(j.slice.ID), func(out io.Writer) error {
		c := capture{fileWriter: w, shape: captureSchema(w.table), image: arrow.StructOf(w.table.Schema.Arrow().Fields()...)}
		c.log = logfile.NewWriter(out, w.tx.Instant.Time, c.shape)
		return c.run(ctx, j)
	})
	return err
}

func (c capture) run(ctx context.Context, j *job) (err error) {
	if c.rows, err = loadAll(j.updated, j.inserted); err != nil {
		return err
	}
	deletes, err := loadAll(j.erased, j.deleted)
	if err != nil {
		return err
	}
	// The keys that get a row come first, so that a key's number is its place among rows.
	keys, rows := keyset.New(j.updated.count+j.inserted.count), []columns.Span(nil)
	for source, batch := range slices.Concat(c.rows, deletes) {
		for row := range int(batch.NumRows()) {
			if keys.Add(batch.Column(0).(*array.String).Value(row)); source < len(c.rows) {
				rows = append(rows, columns.Span{Source: int32(source), Start: int32(row), Len: 1})
			}
		}
	}
	hadRow := make([]bool, len(rows))
	query := sliceio.Query{Columns: append([]string{schema.RecordKey}, c.table.Schema.Names()...), Keys: keys}
	for old, err := range sliceio.Read(ctx, c.table, []filegroup.Slice{j.slice}, query, c.threads, sliceio.Unchanged) {
		if err == nil {
			err = c.writeChanged(old, keys, rows, hadRow)
		}
		if err != nil {
			return err
		}
	}
	var added columns.Selection
	for id, row := range rows {
		if !hadRow[id] {
			added.Add(int(row.Source), int(row.Start))
		}
	}
	for _, part := range added.Split(sliceio.BatchRows(c.rows)) {
		if err := c.writeBlock("i", nil, columns.Selection{}, part); err != nil {
			return err
		}
	}
	// Hudi wants a file even if no row changed, and cannot open one without a block.
	return c.log.WriteChanges(columns.Empty(c.shape.Arrow()))
}

// writeChanged records what becomes of a batch of old rows.
func (c capture) writeChanged(old arrow.RecordBatch, keys *keyset.Set, rows []columns.Span, hadRow []bool) error {
	var deleted, before, after columns.Selection
	for row := range int(old.NumRows()) {
		if id := keys.Find(old.Column(0).(*array.String).Value(row)); id < len(rows) {
			hadRow[id] = true
			before.Add(0, row)
			after.Add(int(rows[id].Source), int(rows[id].Start))
		} else {
			deleted.Add(0, row)
		}
	}
	if err := c.writeBlock("d", old, deleted, columns.Selection{}); err != nil {
		return err
	}
	return c.writeBlock("u", old, before, after)
}

// writeBlock records one kind of change. Before selects from old, and after from the input.
func (c capture) writeBlock(op string, old arrow.RecordBatch, before, after columns.Selection) error {
	count := max(before.Rows, after.Rows)
	if count == 0 {
		return nil
	}
	values := map[string]arrow.Array{"op": columns.Repeat(op, count), "ts_ms": columns.Repeat(c.tx.Instant.Time, count)}
	for _, side := range []struct {
		name    string
		sources []arrow.RecordBatch
		rows    columns.Selection
	}{{"before", []arrow.RecordBatch{old}, before}, {"after", c.rows, after}} {
		if side.rows.Rows == 0 {
			values[side.name] = array.MakeArrayOfNull(memory.DefaultAllocator, c.image, count)
			continue
		}
		batch, err := columns.GatherBatch(side.sources, side.rows)
		if err != nil {
			return err
		}
		var members []arrow.ArrayData
		for _, column := range batch.Columns()[1:] {
			members = append(members, column.Data())
		}
		values["record_key"], values[side.name] = batch.Column(0), array.NewStructData(array.NewData(c.image, count, []*memory.Buffer{nil}, members, 0, 0))
	}
	var record []arrow.Array
	for _, f := range c.shape.Fields {
		record = append(record, values[f.Name])
	}
	return c.log.WriteChanges(array.NewRecordBatch(c.shape.Arrow(), record, int64(count)))
}
