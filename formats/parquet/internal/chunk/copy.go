package chunk

import (
	"cmp"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
)

// Codec returns the compression of the Writer's pages.
func (w *Writer) Codec() format.CompressionCodec { return w.chunk.Codec }

// Copy writes a chunk of version 1 pages as it is stored, and describes it as being
// at offset. It fails, with some of it written, unless every page passes its checksum.
func Copy(out io.Writer, offset int64, file io.ReaderAt, size int64, chunk meta.Pages) (meta.Pages, error) {
	start, err := Start(&chunk, size)
	if err != nil {
		return chunk, err
	}
	var arena columns.Arena
	defer arena.Release()
	through := &tee{ReaderAt: file, out: out}
	p := pages{file: through, next: start, end: start + chunk.CompressedSize, readAhead: readAhead, buffer: arena.Bytes(2 * readAhead)}
	var entries int64
	for len(p.unread) > 0 || p.next < p.end {
		header, err := p.readHeader()
		if err == nil {
			_, err = p.read(&header)
		}
		if err := cmp.Or(through.err, err); err != nil {
			return chunk, err
		}
		entries += int64(header.Data.V.Entries)
	}
	if entries != chunk.Entries {
		return chunk, corrupt("its pages have %d of %d values", entries, chunk.Entries)
	}
	if chunk.DataOffset += offset - start; chunk.DictionaryOffset > 0 {
		chunk.DictionaryOffset += offset - start
	}
	return chunk, nil
}

// tee writes what is read, which pages does once and in order.
type tee struct {
	io.ReaderAt
	out io.Writer
	err error
}

func (t *tee) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.ReaderAt.ReadAt(p, offset)
	if t.err == nil {
		_, t.err = t.out.Write(p[:n])
	}
	return n, err
}
