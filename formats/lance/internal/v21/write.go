package v21

import (
	"slices"

	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/internal/errs"
)

// leastZipped is the size of value from which Lance prefers the full-zip layout.
const leastZipped = 256

// leafWriter gathers a leaf's entries, and chooses the layout of each page.
type leafWriter struct {
	out     *container.Output
	node    *fields.Node
	levels  levels
	pending values.Pending
	// rows counts those already in pages.
	rows    int
	scratch []byte
}

func newLeafWriter(out *container.Output, node *fields.Node, pageBytes int) *leafWriter {
	return &leafWriter{out: out, node: node, pending: values.NewPending(node.Width(), pageBytes)}
}

func (w *leafWriter) write(l levels, v values.Values) error {
	flush, direct := w.pending.Admit(v.Size()+l.size(), w.levels.size())
	if flush {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if direct {
		return w.pages(l, v)
	}
	w.levels.append(l)
	return w.pending.Append(v)
}

// size returns the most that the levels take in a page.
func (l *levels) size() int { return levelBits / 8 * (len(l.repeats) + len(l.stops)) }

func (w *leafWriter) flush() error {
	err := w.pages(w.levels, w.pending.Values())
	w.levels = levels{}
	w.pending.Reset()
	return err
}

// run is whole rows of a leaf, on their way into pages.
type run struct {
	layers *layers
	levels levels
	values values.Values
}

// cut returns the entries before the given one, and the rest.
func (r run) cut(entry int) (head, rest run) {
	head, rest = r, r
	head.levels, rest.levels = r.levels.slice(0, entry), r.levels.slice(entry, r.levels.len)
	slot := head.levels.slots(r.layers.slotStop)
	head.values, rest.values = r.values.Slice(0, slot), r.values.Slice(slot, r.values.Len)
	return head, rest
}

// pages writes one page, or several if no layout can hold all the rows.
func (w *leafWriter) pages(l levels, v values.Values) error {
	if l.len == 0 {
		return nil
	}
	// Under a list the layers are the same in every page: Lance misjudges the
	// length of a layer without nulls when it joins such a page to another.
	layers, err := layersFor(w.node, l.stops != nil || w.node.Lists > 0)
	if err != nil {
		return err
	}
	if w.node.Depth == 0 && v.AllNull() {
		w.page(l.len, wire.Arm(armConstant, wire.New().Uints(5, layers.kinds)))
		return nil
	}
	rest, large := run{layers, l, v}, v.Longest() >= leastZipped
	dictionary := dictionaryOf(v)
	for rest.levels.len > 0 {
		if large && dictionary == nil && w.zippable(rest) == rest.levels.len {
			w.fullZip(rest)
			break
		}
		end := w.miniBlock(rest, dictionary)
		if end == 0 {
			if end = w.zippable(rest); end == 0 {
				return errs.New(errs.ErrUnsupported, "column %q: a row has more null or empty lists in a row, or longer values among them, "+
					"than Lance %s can read back; split the row, or use Parquet", w.node.Path(), w.out.Version)
			}
			head, _ := rest.cut(end)
			w.fullZip(head)
		}
		_, rest = rest.cut(end)
	}
	return nil
}

// zippable returns the end of the leading rows that Lance reads rightly from a full-zip page.
func (w *leafWriter) zippable(r run) int {
	if w.node.Bits == 1 {
		return 0
	}
	misread := r.layers.misreadZipped()
	if entry := slices.IndexFunc(r.levels.stops, func(stop uint8) bool { return misread[stop] }); entry >= 0 {
		return r.levels.rowAround(entry)
	}
	return r.levels.len
}

// rowAround returns the entry that starts the row of the given one.
func (l *levels) rowAround(entry int) int {
	for entry > 0 && l.repeat(entry) != 0 {
		entry--
	}
	return entry
}

func (w *leafWriter) page(rows int, layout wire.Built, buffers ...[]byte) {
	w.out.Page(w.node.Column, w.rows, rows, layout, buffers...)
	w.rows += rows
}

func (w *leafWriter) valueEncoding() wire.Built {
	switch n := w.node; {
	case n.Dimension > 0:
		return compress.FixedSizeList(n.Dimension, n.Bits/n.Dimension)
	case n.Bits > 0:
		return compress.Flat(n.Bits)
	default:
		return compress.Variable()
	}
}

// NeedsLargeChunks reports whether a leaf may have rows that only format 2.2 can
// hold. Those have long values, too long for a 2.1 chunk, beside a null or empty
// list that would be misread in a full-zip page. That takes two levels of lists.
func NeedsLargeChunks(leaf *fields.Node) bool {
	if leaf.Shape != fields.Leaf || leaf.Bits > 0 || leaf.Lists < 2 {
		return false
	}
	layers, err := layersFor(leaf, true)
	return err == nil && slices.Contains(layers.misreadZipped()[:], true)
}
