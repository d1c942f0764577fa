package chunk

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/codec"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
)

// A page ends with the rows that take it past either limit.
const (
	pageBytes   = 256 << 10
	pageEntries = 64 << 10
)

// Writer encodes the chunks of one column, one after another, as v1 pages.
//
// A chunk starts with a dictionary, and goes on without one once that stops paying.
type Writer struct {
	column Column
	// What a compressor learns from ids says nothing of values.
	ofIDs, ofValues codec.Compressor
	*buffers

	// The open page.
	entries    int
	inIDs      bool // whether its values are in ids or in plain
	plainBytes int  // what ids would take as plain values

	// The open chunk.
	chunk   meta.Pages
	nulls   int64
	bounds  bounds
	idPages int
	// flushed is the chunk before, with offsets from its own start.
	flushed meta.Pages
	// pages are those of the open chunk, or else of the one before, and lie in arena.
	pages [][]byte
	arena columns.Arena
}

// buffers is the memory that passes from one Writer to the next.
type buffers struct {
	def, rep   []uint8
	ids        []int32
	plain      []byte
	dictionary dictionary
}

// assembly is where a page is put together and compressed.
type assembly struct{ page, compressed []byte }

var (
	writerBuffers = sync.Pool{New: func() any { return new(buffers) }}
	assemblies    = sync.Pool{New: func() any { return new(assembly) }}
)

// NewWriter starts on the first chunk of a column.
func NewWriter(column Column, content Content, compression format.CompressionCodec) *Writer {
	w := &Writer{column: column, ofIDs: codec.Compressor{Codec: compression}, ofValues: codec.Compressor{Codec: compression}, buffers: writerBuffers.Get().(*buffers)}
	w.bounds.content = content
	w.startChunk()
	return w
}

// Close gives the Writer up, with whatever was not flushed.
func (w *Writer) Close() {
	w.dropPages()
	writerBuffers.Put(w.buffers)
	w.buffers = nil
}

func (w *Writer) dropPages() {
	w.pages = nil
	w.arena.Release()
}

func (w *Writer) startChunk() {
	w.chunk = meta.Pages{Type: w.column.Type, Codec: w.ofValues.Codec, Encodings: []format.Encoding{format.RLE}}
	w.bounds = bounds{column: w.column, content: w.bounds.content}
	w.nulls, w.idPages = 0, 0
	w.inIDs = w.bounds.content != Opaque && w.column.Type != format.Boolean
	w.dictionary.reset(w.column.Width)
	w.startPage()
}

func (w *Writer) startPage() {
	w.entries, w.plainBytes = 0, 0
	w.def, w.rep, w.ids, w.plain = w.def[:0], w.rep[:0], w.ids[:0], w.plain[:0]
}

// Append adds rows, and keeps none of their memory.
func (w *Writer) Append(rows *Rows) error {
	if len(rows.Def) > 0 {
		w.def = append(appendRun(w.def, w.column.MaxDef, w.entries-len(w.def)), rows.Def...)
	}
	w.rep = append(w.rep, rows.Rep...)
	w.entries += rows.Entries
	w.nulls += int64(rows.Entries - rows.Count)
	switch {
	case rows.Count == 0:
	case w.inIDs:
		w.ids = w.dictionary.appendIDs(w.ids, &rows.Values)
		w.plainBytes += rows.plainSize(w.column.Width)
	default:
		w.appendPlain(&rows.Values)
	}
	if w.inIDs && w.dictionary.outgrown() {
		err := w.endPage()
		w.inIDs = false
		return err
	}
	if w.entries >= pageEntries || len(w.plain) >= pageBytes {
		return w.endPage()
	}
	return nil
}

func (w *Writer) appendPlain(values *Values) {
	w.bounds.add(values)
	w.plain = values.appendPlain(w.plain, w.column.Width)
}

// dropDictionary turns the first page of the chunk into a plain one.
func (w *Writer) dropDictionary() {
	values := Values{Count: len(w.ids), Data: make([]byte, 0, w.plainBytes), Offsets: []int32{0}}
	values.AppendPicked(&w.dictionary.Values, w.ids, w.column.Width)
	w.appendPlain(&values)
	w.inIDs = false
}

func (w *Writer) endPage() error {
	if w.entries == 0 {
		return nil
	}
	defer w.startPage()
	idWidth := w.dictionary.idWidth()
	// The first page shows whether the dictionary saves enough to be worth its own.
	if w.inIDs && w.idPages == 0 && w.dictionary.plainSize(w.column.Width)+len(w.ids)*idWidth/8 >= w.plainBytes*3/4 {
		w.dropDictionary()
	}
	a := assemblies.Get().(*assembly)
	defer assemblies.Put(a)
	a.page = appendLevels(a.page[:0], w.rep, w.entries, w.column.MaxRep)
	a.page = appendLevels(a.page, w.def, w.entries, w.column.MaxDef)
	data := meta.DataPage{Entries: int32(w.entries), Encoding: format.Plain, DefEncoding: format.RLE, RepEncoding: format.RLE}
	compressor, records := &w.ofValues, codec.Records{}
	switch {
	case w.inIDs:
		data.Encoding, compressor = plainDictionary, &w.ofIDs
		w.idPages++
		a.page = appendHybrid(append(a.page, byte(idWidth)), w.ids, idWidth)
	case w.column.Type == format.Boolean:
		a.page = appendBits(a.page, w.plain, 1)
	default:
		records = codec.Records{Start: len(a.page), Size: w.column.Width}
		if records.Size == 0 && len(w.plain) > 0 {
			records.Size = 4 + int(binary.LittleEndian.Uint32(w.plain)) // the others may be as long as the first
		}
		a.page = append(a.page, w.plain...)
	}
	if w.chunk.Entries == 0 {
		w.dropPages()
	}
	w.chunk.Entries += int64(w.entries)
	if !slices.Contains(w.chunk.Encodings, data.Encoding) { // Without PLAIN, readers trust the dictionary to have every value.
		w.chunk.Encodings = append(w.chunk.Encodings, data.Encoding)
	}
	page, err := w.seal(meta.PageHeader{Type: format.DataPage, Data: thrift.New(data)}, a, compressor, records)
	w.pages = append(w.pages, page)
	return err
}

// appendLevels encodes count levels, of which those beyond the slice are the highest.
func appendLevels(dst []byte, levels []uint8, count int, highest uint8) []byte {
	if highest == 0 {
		return dst
	}
	start := len(dst) + 4
	if dst = append(dst, 0, 0, 0, 0); len(levels) == 0 {
		dst = appendHybridRun(dst, uint32(highest), count, levelWidth(highest))
	} else {
		dst = appendHybrid(dst, appendRun(levels, highest, count-len(levels)), levelWidth(highest))
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// seal returns the assembled page as it is stored, header and all.
func (w *Writer) seal(header meta.PageHeader, a *assembly, compressor *codec.Compressor, records codec.Records) (_ []byte, err error) {
	stored := a.page
	if compressor.Codec != format.Uncompressed {
		if a.compressed, err = compressor.Compress(a.compressed, a.page, records); err != nil {
			return nil, err
		}
		stored = a.compressed
	}
	if max(len(a.page), len(stored)) > math.MaxInt32 {
		return nil, errTooLarge
	}
	header.Size, header.CompressedSize = int32(len(a.page)), int32(len(stored))
	header.CRC = thrift.New(int32(crc32.ChecksumIEEE(stored)))
	head, err := meta.Encode(&header)
	w.chunk.Size += int64(len(head) + len(a.page))
	w.chunk.CompressedSize += int64(len(head) + len(stored))
	return append(append(w.arena.Bytes(len(head) + len(stored))[:0], head...), stored...), err
}

func (w *Writer) dictionaryPage() ([]byte, error) {
	a := assemblies.Get().(*assembly)
	defer assemblies.Put(a)
	w.bounds.add(&w.dictionary.Values)
	a.page = w.dictionary.appendPlain(a.page[:0], w.column.Width)
	header := meta.DictionaryPage{Entries: int32(w.dictionary.Count), Encoding: plainDictionary}
	return w.seal(meta.PageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(header)},
		a, &codec.Compressor{Codec: w.ofValues.Codec}, codec.Records{})
}

// Flush writes the chunk to out, which stands at offset, and starts on the next.
// It returns the chunk's record for the footer, less its path.
func (w *Writer) Flush(out io.Writer, offset int64) (meta.Pages, error) {
	defer w.startChunk()
	if err := w.endPage(); err != nil {
		return meta.Pages{}, err
	}
	if w.chunk.Entries == 0 {
		w.dropPages()
	}
	if w.idPages > 0 {
		page, err := w.dictionaryPage()
		if err != nil {
			return meta.Pages{}, err
		}
		w.pages, w.chunk.DataOffset = slices.Insert(w.pages, 0, page), int64(len(page))
	}
	w.chunk.Statistics = w.bounds.statistics(w.nulls)
	w.flushed = w.chunk
	return w.Repeat(out, offset)
}

// Repeat writes the chunk that was flushed last once more. No rows may have been added since.
func (w *Writer) Repeat(out io.Writer, offset int64) (meta.Pages, error) {
	chunk := w.flushed
	if chunk.DataOffset > 0 {
		chunk.DictionaryOffset = offset
	}
	chunk.DataOffset += offset
	for _, page := range w.pages {
		if _, err := out.Write(page); err != nil {
			return meta.Pages{}, err
		}
	}
	return chunk, nil
}
