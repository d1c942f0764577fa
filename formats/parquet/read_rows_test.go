package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	peer "github.com/apache/arrow-go/v18/parquet"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
)

// dirtyMemory lends buffers full of junk, and spoils them when they come back.
type dirtyMemory struct{ lent [][]byte }

func (m *dirtyMemory) allocate(size int) []byte {
	m.lent = append(m.lent, bytes.Repeat([]byte{0xA5}, size+32))
	return m.lent[len(m.lent)-1][:size]
}

func (m *dirtyMemory) spoil() {
	for _, buffer := range m.lent {
		copy(buffer, bytes.Repeat([]byte{0x5A}, len(buffer)))
	}
	m.lent = nil
}

func TestChosenRowsInLentMemory(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 1))
		s := testrows.Schema(rng, testrows.Options{})
		s.Fields = s.Fields[:min(3, len(s.Fields))]
		file := open(t, write(t, s, WriterOptions{}, testrows.Batch(rng, s, 6000)))
		if seed%2 == 0 {
			batch := stringsOf(40_000, func(int) string { return "text"[rng.IntN(4):] })
			version := []peer.DataPageVersion{peer.DataPageV1, peer.DataPageV2}[seed/2%2]
			file = open(t, peerWrite(t, batch, peer.WithDataPageSize(200), peer.WithDataPageVersion(version)))
			s, _ = file.Schema()
		}
		read := func(options ReadOptions, done func()) (rows []string) {
			for batch, err := range file.ReadWith(t.Context(), 0, s, options) {
				check(t, err)
				rows = append(rows, testrows.Rows(batch)...)
				done()
			}
			return rows
		}
		var memory dirtyMemory
		all := read(ReadOptions{}, func() {})
		sameRows(t, read(ReadOptions{Allocate: memory.allocate}, memory.spoil), all)
		sameRows(t, read(ReadOptions{Threads: 3}, func() {}), all)
		for _, gap := range []int{3, 3000, 9000} {
			chosen, want := []int64{}, []string(nil)
			for row := rng.IntN(gap); row < len(all); row += 1 + rng.IntN(gap) {
				chosen, want = append(chosen, int64(row)), append(want, all[row])
			}
			sameRows(t, read(ReadOptions{Rows: chosen, Allocate: memory.allocate}, memory.spoil), want)
		}
	}
}

func TestOneRowLeavesOtherPagesUnread(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	batch := stringsOf(20_000, func(int) string { return string(rune('a'+rng.IntN(26))) + string(make([]byte, 100)) })
	data := peerWrite(t, batch, peer.WithDataPageSize(128<<10), peer.WithDictionaryDefault(false))
	source := &tallyingReader{Reader: bytes.NewReader(data)}
	file, err := Open(source, int64(len(data)))
	check(t, err)
	s := schemaOf(optional(batch.ColumnName(0), of(schema.String)))
	var got []arrow.RecordBatch
	for rows, err := range file.ReadWith(t.Context(), 0, s, ReadOptions{Rows: []int64{12_345}}) {
		check(t, err)
		got = append(got, rows)
	}
	sameRows(t, texts(got...), texts(batch.NewSlice(12_345, 12_346)))
	if source.bytes > len(data)/3 {
		t.Errorf("read %d of %d bytes", source.bytes, len(data))
	}
	for _, rows := range [][]int64{{-1}, {20_000}, {5, 5}} {
		for _, err = range file.ReadWith(t.Context(), 0, s, ReadOptions{Rows: rows}) {
			wantError(t, err, errs.ErrInvalid, "out of order")
		}
	}
}

type tallyingReader struct {
	*bytes.Reader
	bytes int
}

func (r *tallyingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytes += len(p)
	return r.Reader.ReadAt(p, offset)
}
