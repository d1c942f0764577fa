package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	peer "github.com/apache/arrow-go/v18/parquet"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// sameBatches compares batches with the one that was written, which is faster than comparing texts.
func sameBatches(t *testing.T, got []arrow.RecordBatch, want arrow.RecordBatch) {
	t.Helper()
	var row int64
	for _, batch := range got {
		for i, column := range batch.Columns() {
			if !array.SliceEqual(column, 0, batch.NumRows(), want.Column(i), row, row+batch.NumRows()) {
				t.Fatalf("column %s differs in the batch at row %d", batch.ColumnName(i), row)
			}
		}
		row += batch.NumRows()
	}
	if row != want.NumRows() {
		t.Fatalf("got %d rows, want %d", row, want.NumRows())
	}
}

func TestProjection(t *testing.T) {
	data := write(t, orderSchema, WriterOptions{}, orders(3))
	absent := optional("absent", of(schema.Int))
	got := read(t, data, schemaOf(optional("ts", of(schema.Double)), absent, optional(schema.PartitionPath, of(schema.String))))[0]
	if want := orderSchema.Select("ts", schema.PartitionPath).Arrow(); !got.Schema().Equal(want) {
		t.Errorf("got %s, want %s", got.Schema(), want)
	}
	if got := read(t, data, schemaOf(absent))[0]; got.NumCols() != 0 || got.NumRows() != 3 {
		t.Errorf("got %d columns and %d rows", got.NumCols(), got.NumRows())
	}
}

// TestBatchesAreBounded has a dictionary hide a run of large rows from the footer's sizes.
func TestBatchesAreBounded(t *testing.T) {
	const rows = 70_000
	large := strings.Repeat("x", 100<<10)
	lists := array.NewListBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
	items := lists.ValueBuilder().(*array.StringBuilder)
	for row := range rows {
		lists.Append(row%7 > 0)
		for i := range row % 7 % 3 {
			items.AppendValues([]string{fmt.Sprint(row + i)}, []bool{row%5 > 0})
		}
	}
	numbered := stringsOf(rows, func(row int) string { return fmt.Sprint(row) }).Column(0)
	skewed := stringsOf(rows, func(row int) string {
		if 2000 <= row && row < 2800 {
			return large
		}
		return fmt.Sprint(row % 50)
	}).Column(0)
	s := schemaOf(optional("a", schema.ArrayOf(of(schema.String))), optional("b", of(schema.String)), optional("c", of(schema.String)))
	listed := lists.NewArray().Data()
	canonical := array.NewData(s.Fields[0].Type.Arrow(), rows, listed.Buffers(), listed.Children(), listed.NullN(), 0)
	batch := array.NewRecordBatch(s.Arrow(), []arrow.Array{array.MakeFromData(canonical), numbered, skewed}, rows)

	got := read(t, peerWrite(t, batch, peer.WithMaxRowGroupLength(rows)), nil)
	sameBatches(t, got, batch)
	for _, b := range got {
		if size := len(b.Column(2).(*array.String).ValueBytes()); size > batchBytes*3/2 || b.NumRows() > batchRows {
			t.Errorf("a batch has %d rows and %d bytes", b.NumRows(), size)
		}
	}
}

// TestLongPageHeaders has headers, swollen by statistics, straddle the ends of reads.
func TestLongPageHeaders(t *testing.T) {
	batch := stringsOf(600, func(row int) string { return fmt.Sprintf("%04000d", row) })
	data := peerWrite(t, batch, peer.WithDictionaryDefault(false), peer.WithBatchSize(1), peer.WithDataPageSize(1))
	sameBatches(t, read(t, data, nil), batch)
}

func TestConcurrentReads(t *testing.T) {
	batch := orders(3000)
	f := open(t, write(t, orderSchema, WriterOptions{}, batch))
	got := make([][]arrow.RecordBatch, 8)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			for batch, err := range f.Read(t.Context(), 0, orderSchema) {
				if err != nil {
					t.Error(err)
					return
				}
				got[i] = append(got[i], batch)
			}
		})
	}
	wg.Wait()
	for _, batches := range got {
		sameBatches(t, batches, batch)
	}
}

func firstError(ctx context.Context, f *File, group int) error {
	for _, err := range f.Read(ctx, group, orderSchema) {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestReadRefusals(t *testing.T) {
	f := open(t, write(t, orderSchema, WriterOptions{}, orders(3)))
	wantError(t, firstError(t.Context(), f, 1), errs.ErrInvalid, "no row group 1")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, firstError(ctx, f, 0), context.Canceled, "")
}

var errDisk = errors.New("the disk failed")

// failingReader fails after some reads.
type failingReader struct {
	io.ReaderAt
	left int
}

func (r *failingReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left--; r.left < 0 {
		return 0, errDisk
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func TestReadErrorsPassThrough(t *testing.T) {
	data := write(t, orderSchema, WriterOptions{}, orders(100))
	for reads := 0; ; reads++ {
		r := &failingReader{bytes.NewReader(data), reads}
		f, err := Open(r, int64(len(data)))
		if err == nil {
			err = firstError(t.Context(), f, 0)
		}
		if r.left >= 0 {
			check(t, err)
			return
		}
		if !errors.Is(err, errDisk) || errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("failing read %d gave %v", reads, err)
		}
	}
}
