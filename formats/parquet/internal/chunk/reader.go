package chunk

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/parquet/internal/codec"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

const (
	// step is the most entries that are decoded between two looks at the budget.
	step = 4096
	// maxBuffered keeps a batch within Arrow's 32-bit offsets.
	maxBuffered = math.MaxInt32 - 4<<20
	// maxReserved bounds what is allocated on the footer's word alone.
	maxReserved = 48 << 20
)

var errTooLarge = errs.New(errs.ErrUnsupported, "a row of 2 GiB or more is not supported")

// Reader decodes a chunk. Fill buffers rows and Take hands them over, so that a
// caller can settle on the number of rows that all of its columns can afford.
type Reader struct {
	column   Column
	pages    pages
	values   decoder
	def, rep hybrid
	// peeked holds repetition levels that were decoded to find where a row ends.
	peeked, peekBuffer []uint8

	inChunk  int64 // entries in pages that are not yet open
	inPage   int
	skipping int64 // rows that Skip has yet to pass
	memory   Allocator

	entriesPerRow, bytesPerEntry float64

	buffered Rows
	rows     int // rows begun in buffered
	reserved int // entries for which it has room
}

// Readers are pooled for the sake of their page buffers.
var readers = sync.Pool{New: func() any { return new(Reader) }}

// Options adjusts a Reader.
type Options struct {
	// Memory gives the buffers of the rows that are taken.
	Memory Allocator
	// Sparse means that most rows will be skipped, and First how many at the start.
	Sparse bool
	First  int64
}

// NewReader starts on a chunk of one or more rows, in a file of the given size.
func NewReader(file io.ReaderAt, size int64, column Column, chunk *meta.Pages, rows int64, options Options) (*Reader, error) {
	start, err := Start(chunk, size)
	if err != nil {
		return nil, err
	}
	r := readers.Get().(*Reader)
	r.column, r.inChunk, r.inPage, r.rows, r.peeked = column, chunk.Entries, 0, 0, nil
	r.pages = pages{
		file: file, next: start, end: start + chunk.CompressedSize, codec: chunk.Codec,
		maxSize: max(chunk.Size, readAhead), readAhead: readAhead, buffer: r.pages.buffer, expanded: r.pages.expanded,
	}
	if r.memory, r.skipping = options.Memory, options.First; options.Sparse {
		r.pages.readAhead = sparseReadAhead
	}
	r.values.reset(column)
	if err := r.openPage(); err != nil {
		return nil, err
	}
	r.entriesPerRow = float64(chunk.Entries) / float64(rows)
	if r.bytesPerEntry = float64(column.Width); column.Width == 0 {
		stored := min(float64(chunk.Size), float64(chunk.CompressedSize)*float64(codec.MaxExpansion(chunk.Codec)))
		r.bytesPerEntry = max(stored/float64(chunk.Entries), r.values.meanSize()+4)
	}
	return r, r.Skip(0)
}

// Start returns where a chunk begins in a file of the given size.
func Start(chunk *meta.Pages, size int64) (int64, error) {
	start := chunk.DataOffset
	if chunk.DictionaryOffset > 0 && (chunk.DictionaryOffset < start || start == 0) {
		start = chunk.DictionaryOffset
	}
	if start < 0 || chunk.CompressedSize < 0 || chunk.CompressedSize > size-start {
		return 0, corrupt("its %d bytes at %d are outside the file", chunk.CompressedSize, start)
	}
	return start, nil
}

// Close gives the Reader up. Rows that were taken stay valid.
func (r *Reader) Close() {
	r.pages.file, r.memory, r.buffered = nil, nil, Rows{}
	readers.Put(r)
}

// RowBytes estimates the decoded size of a row.
func (r *Reader) RowBytes() float64 { return r.entriesPerRow * r.bytesPerEntry }

// Done reports whether every entry of the chunk has been taken.
func (r *Reader) Done() bool { return r.inChunk == 0 && r.inPage == 0 && r.rows == 0 }

// Fill buffers the wanted rows, or fewer if they outgrow budget bytes, and
// returns how many can be taken. That is at least one.
func (r *Reader) Fill(want, budget int) (int, error) {
	r.reserve(want)
	for r.inPage > 0 || r.inChunk > 0 {
		if r.column.MaxRep == 0 && r.rows >= want {
			break // and leave the next page shut, since it may be skipped
		}
		if err := r.openPage(); err != nil {
			return 0, err
		}
		b := &r.buffered
		size := len(b.Data) + (b.Entries-b.Count)*r.column.Width + 4*len(b.Offsets) + len(b.Def) + len(b.Rep)
		if size > budget {
			want = min(want, max(r.rows, 1))
		}
		n := min(r.inPage, step, max(budget-size, 1<<20)/(r.values.widest+1)+1)
		n, err := r.beginRows(n, max(want-r.rows, 0))
		switch {
		case err != nil:
			return 0, err
		case n == 0:
			return want, nil
		case size > maxBuffered:
			return 0, errTooLarge
		}
		if err := r.decode(n); err != nil {
			return 0, err
		}
	}
	if r.rows < want {
		return 0, corrupt("it has fewer rows than its row group")
	}
	return want, nil
}

// Skip passes over rows. In a column that does not repeat, pages that hold no
// others are not read.
func (r *Reader) Skip(rows int64) error {
	var scratch columns.Arena
	defer func(memory Allocator) { r.memory = memory }(r.memory)
	r.memory, r.skipping = scratch.Bytes, r.skipping+rows
	for r.skipping > 0 {
		if r.rows == 0 && r.column.MaxRep == 0 {
			if int64(r.inPage) <= r.skipping {
				r.skipping, r.inPage = r.skipping-int64(r.inPage), 0
			}
			if r.skipping == 0 {
				break
			}
			if err := r.openPage(); err != nil || r.skipping == 0 {
				return err
			}
		}
		// While rows are decoded, no page may be passed over.
		left := r.skipping
		r.skipping = 0
		n, err := r.Fill(int(min(left, step, int64(cmp.Or(r.rows, step)))), readAhead)
		if err != nil {
			return err
		}
		r.Take(n)
		scratch.Release()
		r.skipping = left - int64(n)
	}
	return nil
}

// reserve allocates the buffers of a batch, with room for its nulls to be spread in place.
func (r *Reader) reserve(rows int) {
	b := &r.buffered
	if b.Memory = r.memory; b.Entries > 0 {
		return
	}
	entries := math.Ceil(float64(rows) * r.entriesPerRow)
	size := entries * r.bytesPerEntry
	r.reserved = int(min(entries, maxReserved/4))
	if r.column.MaxRep > 0 {
		b.Rep = r.memory.Bytes(r.reserved)[:0]
	}
	if r.column.Width == 0 {
		b.Offsets = append(arrow.GetData[int32](r.memory.Bytes(4*r.reserved + 4))[:0], 0)
		size = (size-4*entries)*1.02 + 2*padding
	}
	b.Data = r.memory.Bytes(int(min(size, maxReserved)))[:0]
}

// beginRows returns how many of the next n entries begin no more than the given rows.
func (r *Reader) beginRows(n, rows int) (int, error) {
	if r.column.MaxRep == 0 {
		n = min(n, rows)
		r.rows += n
		return n, nil
	}
	if len(r.peeked) == 0 {
		var err error
		if r.peekBuffer, err = r.rep.appendBytes(r.peekBuffer[:0], n, r.column.MaxRep); err != nil {
			return 0, err
		}
		r.peeked = r.peekBuffer
	}
	if r.rows == 0 && r.peeked[0] != 0 {
		return 0, corrupt("it begins in the middle of a row")
	}
	n, rows = entriesOf(r.peeked[:min(n, len(r.peeked))], rows)
	r.buffered.Rep, r.peeked = append(r.buffered.Rep, r.peeked[:n]...), r.peeked[n:]
	r.rows += rows
	return n, nil
}

// entriesOf returns the longest start of rep that begins at most limit rows.
func entriesOf(rep []uint8, limit int) (entries, rows int) {
	if rows = bytes.Count(rep, []byte{0}); rows <= limit {
		return len(rep), rows
	}
	for range limit + 1 {
		entries += bytes.IndexByte(rep[entries:], 0) + 1
	}
	return entries - 1, limit
}

func (r *Reader) decode(n int) (err error) {
	b, highest, values := &r.buffered, r.column.MaxDef, n
	if highest > 0 && (len(b.Def) > 0 || !r.def.skip(n, highest)) {
		if b.Def == nil {
			b.Def = r.memory.Bytes(r.reserved)[:0]
		}
		b.Def = appendRun(b.Def, highest, b.Entries-len(b.Def))
		if b.Def, err = r.def.appendBytes(b.Def, n, highest); err != nil {
			return err
		}
		values = bytes.Count(b.Def[b.Entries:], []byte{highest})
	}
	b.Entries += n
	r.inPage -= n
	if err := r.values.decode(&b.Values, values); err != nil {
		return err
	}
	if len(b.Data) > maxBuffered {
		return errTooLarge
	}
	return nil
}

// Take removes the first rows from the buffer. The caller owns their memory.
func (r *Reader) Take(rows int) Rows {
	head, rest := r.buffered, Rows{}
	if r.rows -= rows; r.rows > 0 {
		entries := rows
		if r.column.MaxRep > 0 {
			entries, _ = entriesOf(head.Rep, rows)
			head.Rep, rest.Rep = cut(head.Rep, entries)
		}
		values := entries
		if len(head.Def) > 0 {
			head.Def, rest.Def = cut(head.Def, entries)
			values = bytes.Count(head.Def, []byte{r.column.MaxDef})
		}
		head.Entries, rest.Entries = entries, head.Entries-entries
		head.Values, rest.Values = head.split(values, r.column.Width)
	}
	r.buffered = rest
	return head
}
