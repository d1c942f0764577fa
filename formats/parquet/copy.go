package parquet

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/chunk"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// CanCopy reports whether CopyGroup takes a row group: one that a Writer of the
// same columns and options made, and that is large enough to stay a group of its own.
func (w *Writer) CanCopy(from *File, group int) bool {
	if w.err != nil || group < 0 || group >= from.RowGroups() || from.meta.CreatedBy != createdBy {
		return false
	}
	stored := &from.meta.Groups[group]
	if stored.Rows < groupRows/4 && stored.Size < groupBytes/4 || from.Footer()[text.VectorColumnsKey] != w.vectors {
		return false
	}
	theirs, err := meta.Encode(&meta.File{Schema: from.meta.Schema})
	ours, _ := meta.Encode(&meta.File{Schema: w.footer.Schema})
	return err == nil && bytes.Equal(theirs, ours) &&
		slices.EqualFunc(stored.Chunks, w.leaves, func(c meta.Chunk, leaf *chunk.Writer) bool { return c.Pages.Codec == leaf.Codec() })
}

// CopyGroup adds a row group of another file without decoding it, and verifies its
// pages' checksums. The top-level text columns that constants names get those values instead.
func (w *Writer) CopyGroup(from *File, group int, constants map[string]string) error {
	if w.err == nil && !w.CanCopy(from, group) {
		return errs.New(errs.ErrInvalid, "row group %d cannot be copied; read and write its rows", group)
	}
	if w.err == nil && w.rows > 0 {
		w.err = w.endGroup()
	}
	if w.err == nil {
		w.err = w.copyGroup(from, &from.meta.Groups[group], constants)
	}
	return w.err
}

func (w *Writer) copyGroup(from *File, stored *meta.Group, constants map[string]string) error {
	group := meta.Group{Rows: stored.Rows, Offset: w.offset, Chunks: make([]meta.Chunk, len(w.leaves))}
	for i, path := range w.paths {
		var pages meta.Pages
		var err error
		if value, given := constants[path[0]]; given {
			pages, err = w.writeConstant(path[0], value, int(stored.Rows))
		} else {
			pages, err = chunk.Copy(w.out, w.offset, from.r, from.size, stored.Chunks[i].Pages)
		}
		if err != nil {
			return fmt.Errorf("copying column %q: %w", path[0], err)
		}
		pages.Path = path
		group.Chunks[i] = meta.Chunk{FileOffset: w.offset, Pages: pages}
		group.Size, w.offset = group.Size+pages.Size, w.offset+pages.CompressedSize
	}
	group.CompressedSize = w.offset - group.Offset
	w.footer.Groups, w.footer.Rows = append(w.footer.Groups, group), w.footer.Rows+group.Rows
	return nil
}

func (w *Writer) writeConstant(name, value string, rows int) (meta.Pages, error) {
	n := w.root.children[w.schema.FieldIndices(name)[0]]
	if !annotated[*format.StringType](n) {
		return meta.Pages{}, errs.New(errs.ErrInvalid, "it is not text")
	}
	values := columns.Repeat(value, stepRows).Data()
	for ; rows > 0; rows -= stepRows {
		if err := w.flatten(n, values, entries{count: min(rows, stepRows)}); err != nil {
			return meta.Pages{}, err
		}
	}
	return w.leaves[n.index].Flush(w.out, w.offset)
}
