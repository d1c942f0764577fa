package parquet

import (
	"bytes"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
)

// Chunks of text within these sizes are looked at for a twin.
const leastTwin, mostTwin = 32 << 10, 16 << 20

// heldChunk is a chunk that has been read whole.
type heldChunk struct {
	stored []byte
	start  int64
}

func (h heldChunk) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(h.stored).ReadAt(p, offset-h.start)
}

// twinOf returns the position of an earlier column that is stored as the very same
// bytes, as Hudi's record key and the column that it comes from often are, or else -1.
func (r *groupReader) twinOf(n *node) (int, error) {
	chunks := r.file.meta.Groups[r.group].Chunks
	isText := func(n *node) bool { return isBinary(n) && annotated[*format.StringType](n) }
	if r.Rows != nil || !isText(n) {
		return -1, nil
	}
	a := &chunks[n.index].Pages
	at := slices.IndexFunc(r.columns, func(c *column) bool {
		if c.node == nil || !isText(c.node) || c.node.column != n.column {
			return false
		}
		b := &chunks[c.node.index].Pages
		return a.Size == b.Size && a.CompressedSize == b.CompressedSize && a.Codec == b.Codec && a.Statistics == b.Statistics
	})
	if at < 0 || a.CompressedSize < leastTwin || a.CompressedSize > mostTwin {
		return -1, nil
	}
	earlier, err := r.hold(r.columns[at].node)
	if err != nil {
		return -1, err
	}
	later, err := r.hold(n)
	if err != nil || !bytes.Equal(earlier.stored, later.stored) {
		return -1, err
	}
	return at, nil
}

func (r *groupReader) hold(n *node) (held heldChunk, err error) {
	if held, ok := r.held[n]; ok {
		return held, nil
	}
	pages := &r.file.meta.Groups[r.group].Chunks[n.index].Pages
	if held.start, err = chunk.Start(pages, r.file.size); err != nil {
		return held, err
	}
	if r.held == nil {
		r.held = map[*node]heldChunk{}
	}
	held.stored = r.heldMemory.Bytes(int(pages.CompressedSize))
	r.held[n] = held
	return held, chunk.ReadFull(r.file.r, held.stored, held.start)
}

// sourceOf returns where to read a leaf's chunk.
func (r *groupReader) sourceOf(leaf *node) io.ReaderAt {
	if held, ok := r.held[leaf]; ok {
		return held
	}
	return r.file.r
}
