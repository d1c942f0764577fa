package lance_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/formats/lance"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

var versions = []string{"2.0", "2.1", "2.2"}

func TestProjection(t *testing.T) {
	s := schemaOf(column("a", number), column("b", text), column("c", number))
	f := must(open(must(encode(s, lance.WriterOptions{}, batchOf(s, `[{"a":1,"b":"x","c":2},{"a":3,"c":4}]`)))))
	expectRange(t, f, 0, 2, []string{"c=2 a=1", "c=4 a=3"}, []string{"c", "absent", "a", "c"})
	expectRange(t, f, 0, 2, []string{"", ""}, []string{})
}

func TestRangeIsCutToTheFile(t *testing.T) {
	s := schemaOf(column("a", number))
	f := must(open(must(encode(s, lance.WriterOptions{}, batchOf(s, `[{"a":1},{"a":2}]`)))))
	for _, c := range []struct {
		start, count int
		want         []string
	}{{1, math.MaxInt, []string{"a=2"}}, {2, 1, nil}, {math.MaxInt, math.MaxInt, nil}, {0, 0, nil}} {
		if got := must(readRows(t, f, c.start, c.count, nil)); !slices.Equal(got, c.want) {
			t.Errorf("%d rows from %d: %q, want %q", c.count, c.start, got, c.want)
		}
	}
	_, err := readRows(t, f, -1, 1, nil)
	expectError(t, err, errs.ErrInvalid, "negative")
}

func TestAsGivesTheTablesTypesToFilesOfSpark(t *testing.T) {
	nested := func(unit schema.Unit) schema.Type {
		return schema.ArrayOf(schema.StructOf(column("at", schema.Type{Kind: schema.Timestamp, Unit: unit})))
	}
	stored := schemaOf(column("events", nested(schema.Micros)), column("code", schema.Type{Kind: schema.Bytes}), column("n", number))
	table := schemaOf(column("n", text), column("code", schema.Type{Kind: schema.Fixed, Size: 3}), column("events", nested(schema.Millis)))
	rows := batchOf(stored, `[{"events":[{"at":5000},{"at":-1}],"code":"AAEC","n":7},{}]`)
	f := must(open(must(encode(stored, lance.WriterOptions{}, rows))))
	seen := must(f.As(table))
	if got, want := must(seen.Schema()), schemaOf(table.Fields[2], table.Fields[1], stored.Fields[2]); !got.Equal(want) {
		t.Errorf("schema %s, want %s", got, want)
	}
	expectRange(t, seen, 0, 2, []string{"events=[{at=5} {at=-1}] code=0x000102 n=7", "events=null code=null n=null"}, nil)
	expectRange(t, f, 0, 1, []string{"events=[{at=5000} {at=-1}]"}, []string{"events"})
}

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (r *countingReader) ReadAt(into []byte, offset int64) (int, error) {
	r.bytes.Add(int64(len(into)))
	return r.ReaderAt.ReadAt(into, offset)
}

// embeddings returns rows of a key and a vector, every nullEvery-th of which is null.
func embeddings(rows, dimension, nullEvery int) (*schema.Schema, arrow.RecordBatch) {
	s := schemaOf(column("key", text), column("embedding", schema.VectorOf(dimension, schema.Float32)))
	keys, elements := columns.NewTextBuilder(rows, 12), make([]float32, rows*dimension)
	validity, nulls := bytes.Repeat([]byte{0xff}, (rows+7)/8), 0
	for row := range rows {
		keys.Bytes = fmt.Appendf(keys.Bytes, "key-%08d", row)
		keys.End()
		if nullEvery > 0 && row%nullEvery == 0 {
			validity[row/8] &^= 1 << (row % 8)
			nulls++
			continue
		}
		for i := range dimension {
			elements[row*dimension+i] = float32(row + i)
		}
	}
	floats := array.NewData(arrow.PrimitiveTypes.Float32, len(elements), []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(elements))}, nil, 0, 0)
	vectors := array.NewData(s.Fields[1].Type.Arrow(), rows, []*memory.Buffer{memory.NewBufferBytes(validity)}, []arrow.ArrayData{floats}, nulls, 0)
	return s, array.NewRecordBatch(s.Arrow(), []arrow.Array{keys.Array(), array.MakeFromData(vectors)}, int64(rows))
}

func TestOneRowFetchesFewBytes(t *testing.T) {
	s, batch := embeddings(50_000, 64, 7)
	// Checksums widen each read to whole blocks of 4 KiB, and add a thousandth to the metadata.
	const vector, chunk, widening = 64 * 4, 16 << 10, 2 * 4 << 10
	for version, most := range map[string]map[string]int64{
		"2.0": {"key": 2*8 + 12, "embedding": vector + 1},
		"2.1": {"key": chunk + 200, "embedding": vector + 1},
	} {
		data := must(encode(s, lance.WriterOptions{Version: version}, batch))
		source := &countingReader{ReaderAt: bytes.NewReader(data)}
		f := must(lance.Open(source, int64(len(data))))
		if fetched := source.bytes.Swap(0); fetched > int64(8<<10+len(data)/1024) {
			t.Errorf("%s: opening fetched %d bytes", version, fetched)
		}
		for name, most := range most {
			must(readRows(t, f, 33_333, 1, []string{name}))
			if fetched := source.bytes.Swap(0); fetched > most+widening {
				t.Errorf("%s: one %s fetched %d bytes, want at most %d", version, name, fetched, most+widening)
			}
		}
	}
}

func TestBatchesAreBoundedWhateverTheStoredSize(t *testing.T) {
	// A dictionary makes each long row cost the file a byte, and short rows come first.
	s := schemaOf(column("v", text))
	long := strings.Repeat("x", 2000)
	one := func(value string, rows int) arrow.RecordBatch {
		return array.NewRecordBatch(s.Arrow(), []arrow.Array{columns.Repeat(value, rows)}, int64(rows))
	}
	batches := append([]arrow.RecordBatch{one("a", 70_000)}, slices.Repeat([]arrow.RecordBatch{one(long, 1000)}, 40)...)
	for _, version := range versions[:2] {
		f := must(open(must(encode(s, lance.WriterOptions{Version: version}, batches...))))
		rows, size := 0, 0
		for batch, err := range f.Read(t.Context(), 0, f.Rows(), nil) {
			held := len(must(batch, err).Column(0).(*array.String).ValueBytes())
			if batch.NumRows() > 64<<10 || held > 48<<20 {
				t.Errorf("%s: a batch of %d rows and %d MiB", version, batch.NumRows(), held>>20)
			}
			rows, size = rows+int(batch.NumRows()), size+held
		}
		if rows != 110_000 || size != 70_000+40_000*len(long) {
			t.Errorf("%s: read %d rows of %d bytes", version, rows, size)
		}
	}
}

func TestBatchesStayValid(t *testing.T) {
	s, batch := embeddings(70_000, 1, 5)
	want := rowsOf([]arrow.RecordBatch{batch})
	for _, version := range versions[:2] {
		f := must(open(must(encode(s, lance.WriterOptions{Version: version}, batch))))
		var kept []arrow.RecordBatch
		for batch, err := range f.Read(t.Context(), 0, f.Rows(), nil) {
			kept = append(kept, must(batch, err))
		}
		if len(kept) < 2 || !slices.Equal(rowsOf(kept), want) {
			t.Errorf("%s: %d kept batches differ from what was written", version, len(kept))
		}
	}
}

func TestReadStopsWithItsContext(t *testing.T) {
	s, batch := embeddings(70_000, 1, 0)
	f := must(open(must(encode(s, lance.WriterOptions{}, batch))))
	ctx, cancel := context.WithCancel(t.Context())
	var results []error
	for _, err := range f.Read(ctx, 0, f.Rows(), nil) {
		results = append(results, err)
		cancel()
	}
	cancel()
	if len(results) != 2 || results[0] != nil || !errors.Is(results[1], context.Canceled) {
		t.Errorf("got %v, want one batch and then the cancellation", results)
	}
}

func TestConcurrentReads(t *testing.T) {
	data := must(fixtures())["many_pages/2.2.lance"]
	want := must(readRows(t, must(open(data)), 0, 1050, nil))
	f := must(open(data))
	var readers sync.WaitGroup
	for start := 0; start < 800; start += 100 {
		readers.Go(func() {
			if got, err := readRows(t, f, start, 250, nil); err != nil || !slices.Equal(got, want[start:start+250]) {
				t.Errorf("rows from %d differ: %v", start, err)
			}
		})
	}
	readers.Wait()
}
