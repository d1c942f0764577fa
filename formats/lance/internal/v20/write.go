package v20

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/internal/errs"
)

// NewWriter returns a writer of a top-level field, whose pages hold about pageBytes.
func NewWriter(out *container.Output, node *fields.Node, pageBytes int) fields.Writer {
	return newWriter(out, node, pageBytes)
}

// writer ends its pages by size, unless it is inside a list: then the outermost
// list ends all their pages together. The Lance 4 reader that Hudi embeds fails
// when a page of lists has its items in several pages.
type writer interface {
	fields.Writer
	flush()
}

func newWriter(out *container.Output, node *fields.Node, pageBytes int) writer {
	switch node.Shape {
	case fields.Struct:
		w := &structWriter{out: out, node: node}
		for _, child := range node.Children {
			w.members = append(w.members, newWriter(out, child, pageBytes))
		}
		return w
	case fields.List:
		return &listWriter{out: out, node: node, pageBytes: pageBytes, items: newWriter(out, node.Children[0], pageBytes)}
	default:
		return &leafWriter{out: out, node: node, pending: values.NewPending(node.Width(), pageBytes)}
	}
}

type structWriter struct {
	out     *container.Output
	node    *fields.Node
	members []writer
	rows    int
}

func (w *structWriter) Write(rows fields.Range) error {
	nulls, err := w.node.Nulls(rows, nil)
	if err != nil {
		return err
	}
	if nulls != nil {
		return errs.New(errs.ErrUnsupported, "column %q: Lance format 2.0 cannot hold a null struct; write 2.1", w.node.Path())
	}
	w.rows += rows.Count
	for i, member := range w.members {
		if err := member.Write(rows.Member(i)); err != nil {
			return err
		}
	}
	return nil
}

func (w *structWriter) flush() {
	for _, member := range w.members {
		member.flush()
	}
}

func (w *structWriter) Close() error {
	// Lance aborts unless a struct has exactly one page, even of no rows.
	w.out.Page(w.node.Column, 0, w.rows, wire.Arm(armStruct, nil))
	for _, member := range w.members {
		if err := member.Close(); err != nil {
			return err
		}
	}
	return nil
}

type listWriter struct {
	out       *container.Output
	node      *fields.Node
	pageBytes int
	items     writer

	// The pending page. Its null adjustment is known only once it is full.
	ends      []uint64
	nullRows  []int
	itemCount int
	size      int // with the items
}

func (w *listWriter) Write(rows fields.Range) error {
	nulls, err := w.node.Nulls(rows, nil)
	if err != nil {
		return err
	}
	items, offsets, err := rows.Items(nulls)
	if err != nil {
		return err
	}
	if w.node.Lists == 0 {
		size := w.node.Size(rows)
		if w.size+size > w.pageBytes {
			w.flush()
		}
		w.size += size
	}
	for i, null := range nulls {
		if null {
			w.nullRows = append(w.nullRows, len(w.ends)+i)
		}
	}
	w.ends = values.Grow(w.ends, rows.Count)
	for _, end := range offsets[1:] {
		w.ends = append(w.ends, uint64(w.itemCount+int(end-offsets[0])))
	}
	w.itemCount += items.Count
	return w.items.Write(items)
}

func (w *listWriter) flush() {
	if len(w.ends) == 0 {
		return
	}
	adjustment := w.itemCount + 1
	for _, row := range w.nullRows {
		w.ends[row] += uint64(adjustment)
	}
	list := wire.Arm(1, withoutNulls(flatEncoding(8*endSize, 0))).Int(2, adjustment).Int(3, w.itemCount)
	w.out.Page(w.node.Column, 0, len(w.ends), wire.Arm(armList, list), arrow.GetBytes(w.ends))
	w.ends, w.nullRows, w.itemCount, w.size = w.ends[:0], w.nullRows[:0], 0, 0
	w.items.flush()
}

func (w *listWriter) Close() error {
	w.flush()
	return w.items.Close()
}

type leafWriter struct {
	out     *container.Output
	node    *fields.Node
	pending values.Pending
	scratch []byte
}

func (w *leafWriter) Write(rows fields.Range) error {
	nulls, err := w.node.Nulls(rows, nil)
	if err != nil {
		return err
	}
	v, err := w.node.Values(rows, nulls)
	if err != nil {
		return err
	}
	if w.node.Lists > 0 {
		return w.pending.Append(v)
	}
	flush, direct := w.pending.Admit(v.Size(), 0)
	if flush {
		w.flush()
	}
	if direct {
		w.page(v)
		return nil
	}
	return w.pending.Append(v)
}

func (w *leafWriter) flush() {
	w.page(w.pending.Values())
	w.pending.Reset()
}

func (w *leafWriter) Close() error {
	w.flush()
	return nil
}

func (w *leafWriter) page(v values.Values) {
	if v.Len == 0 {
		return
	}
	encode := w.encodeFixed
	if v.Width == 0 {
		encode = w.encodeVariable
	}
	encoding, buffers := encode(v)
	w.out.Page(w.node.Column, 0, v.Len, encoding, buffers...)
}

func (w *leafWriter) encodeFixed(v values.Values) (wire.Built, [][]byte) {
	if v.AllNull() {
		return onlyNulls(), nil
	}
	var buffers [][]byte
	wrap := withoutNulls
	if validity, _ := values.Validity(v.Nulls); validity != nil {
		wrap, buffers = withNulls, append(buffers, validity)
	}
	dimension := w.node.Dimension
	encoding := flatEncoding(w.node.Bits/max(dimension, 1), len(buffers))
	if dimension > 0 {
		encoding = wire.Arm(armFixedSizeList, wire.New().Int(1, dimension).Bytes(2, withoutNulls(encoding)))
	}
	if w.node.Bits == 1 {
		v.Data = values.PackBits(v.Data)
	}
	return wrap(encoding), append(buffers, v.Data)
}

func (w *leafWriter) encodeVariable(v values.Values) (wire.Built, [][]byte) {
	// Lance reads a 2.0 dictionary only as strings.
	if w.node.Field.Type.ID() == arrow.STRING {
		if entries, indices, ok := values.Dictionary(v); ok {
			for i := range indices.Data {
				if !v.Null(i) {
					indices.Data[i]++
				}
			}
			items, buffers := w.encodeBinary(entries, 1)
			dictionary := wire.Arm(1, withoutNulls(flatEncoding(8, 0))).Bytes(2, items).Int(3, entries.Len)
			return wire.Arm(armDictionary, dictionary), append([][]byte{indices.Data}, buffers...)
		}
	}
	return w.encodeBinary(v, 0)
}

func (w *leafWriter) encodeBinary(v values.Values, firstBuffer int) (wire.Built, [][]byte) {
	adjustment := len(v.Bytes()) + 1
	w.scratch = appendEnds(values.Grow(w.scratch[:0], v.Len*endSize), v.Offsets, v.Nulls, adjustment)
	return binaryEncoding(firstBuffer, adjustment), [][]byte{w.scratch, v.Bytes()}
}
