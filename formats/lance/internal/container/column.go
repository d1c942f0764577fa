package container

import (
	"sort"

	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Column is a physical column.
type Column struct {
	// Pages leaves out those of no rows.
	Pages []Page
	Rows  int
	// Bytes is the stored size of all pages.
	Bytes int64
	// Blob marks a 2.0 column whose pages hold the places of its values.
	Blob bool
}

// Page is a run of a column's rows in one encoding.
type Page struct {
	First, Rows int
	Buffers     []Extent
	Encoding    []byte
}

// Buffer returns one of the page's buffers.
func (p Page) Buffer(index int) (Extent, error) {
	if index >= len(p.Buffers) {
		return Extent{}, wire.Corrupt("a page lacks its buffer %d", index)
	}
	return p.Buffers[index], nil
}

func (f *File) parseColumn(data []byte) (*Column, error) {
	metadata := wire.Parse(data)
	encoding, err := directEncoding(metadata.Child(1), columnURL)
	if err != nil {
		return nil, err
	}
	column := &Column{Blob: wire.Parse(encoding).Has(3)}
	for _, m := range metadata.Children(2) {
		page, err := f.parsePage(m)
		if err != nil {
			return nil, err
		}
		if page.Rows == 0 {
			continue
		}
		if page.Rows > wire.MaxCount-column.Rows {
			return nil, wire.Corrupt("a column has an impossible number of rows")
		}
		page.First = column.Rows
		column.Pages, column.Rows = append(column.Pages, page), column.Rows+page.Rows
		for _, buffer := range page.Buffers {
			column.Bytes = min(column.Bytes+buffer.Size, f.size)
		}
	}
	return column, metadata.Err()
}

func (f *File) parsePage(m wire.Message) (page Page, err error) {
	positions, sizes := m.Uints(1), m.Uints(2)
	if len(positions) != len(sizes) {
		return Page{}, wire.Corrupt("a page has %d buffer offsets and %d sizes", len(positions), len(sizes))
	}
	page = Page{Rows: m.Count(3), Buffers: make([]Extent, len(sizes))}
	for i := range sizes {
		if page.Buffers[i], err = f.Extent(positions[i], sizes[i]); err != nil {
			return Page{}, err
		}
	}
	page.Encoding, err = directEncoding(m.Child(4), f.Version.pageURL())
	return page, err
}

// directEncoding unwraps the protobuf Any inside an Encoding.
func directEncoding(encoding wire.Message, url string) ([]byte, error) {
	if encoding.Has(1) {
		return nil, wire.Unsupported("indirect encodings")
	}
	wrapped := encoding.Child(2).Child(1)
	if found := wrapped.Text(1); found != url {
		return nil, encoding.Or(wire.Corrupt("an encoding is a %q, not a %q", found, url))
	}
	return wrapped.Bytes(2), encoding.Err()
}

// Cursor walks a column's pages. It keeps the last one open, so that batches
// which follow one another fetch a page's dictionary and index once.
type Cursor[Decoder any] struct {
	input  *Input
	column *Column
	open   func(Page) (Decoder, error)

	index   int // of the open page, or -1
	decoder Decoder
	held    int
}

// NewCursor returns a cursor over a column that must have the given number of rows.
func NewCursor[Decoder any](input *Input, column *Column, rows int, open func(Page) (Decoder, error)) (*Cursor[Decoder], error) {
	if column.Rows != rows {
		return nil, wire.Corrupt("its pages hold %d rows, not %d", column.Rows, rows)
	}
	return &Cursor[Decoder]{input: input, column: column, open: open, index: -1}, nil
}

// Each calls visit for every page that holds some of the rows, with the part of
// the range that falls in it. The range must lie within the column.
func (c *Cursor[Decoder]) Each(start, count int, visit func(decoder Decoder, from, count int) error) error {
	pages := c.column.Pages
	index := sort.Search(len(pages), func(i int) bool { return pages[i].First+pages[i].Rows > start })
	for ; count > 0; index++ {
		if err := c.seek(index); err != nil {
			return err
		}
		from := start - pages[index].First
		taken := min(count, pages[index].Rows-from)
		if err := visit(c.decoder, from, taken); err != nil {
			return err
		}
		start, count = start+taken, count-taken
	}
	return nil
}

func (c *Cursor[Decoder]) seek(index int) (err error) {
	if index == c.index {
		return nil
	}
	budget := c.input.Budget
	budget.Release(c.held)
	others := budget.Held()
	c.decoder, err = c.open(c.column.Pages[index])
	c.index, c.held = index, budget.Held()-others
	if err != nil {
		c.index = -1
	}
	return err
}
