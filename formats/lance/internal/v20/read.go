package v20

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// NewReader returns a reader of a top-level field. It fetches nothing yet.
func NewReader(in *container.Input, node *fields.Node) (fields.Reader, error) {
	return newReader(in, node, in.Rows)
}

func newReader(in *container.Input, node *fields.Node, rows int) (fields.Reader, error) {
	column, err := in.Column(node.Column)
	switch {
	case err != nil:
		return nil, err
	case node.Shape == fields.Struct:
		return newStructReader(in, node, column, rows)
	case node.Shape == fields.List:
		return newListReader(in, node, column, rows)
	}
	pages, err := container.NewCursor(in, column, rows, func(page container.Page) (decoder, error) {
		return openLeafPage(in, node, page, column.Blob)
	})
	return &leafReader{in: in, node: node, pages: pages}, err
}

type leafReader struct {
	in    *container.Input
	node  *fields.Node
	pages *container.Cursor[decoder]
}

func (r *leafReader) Read(start, count int) (arrow.ArrayData, error) {
	out := values.NewBuilder(r.node.Width(), r.in.Budget)
	if err := out.Reserve(count); err != nil {
		return nil, err
	}
	err := r.pages.Each(start, count, func(decode decoder, from, count int) error { return decode(out, from, count) })
	if err != nil {
		return nil, err
	}
	v := out.Values()
	if !r.node.Field.Nullable && slices.Contains(v.Nulls, true) {
		return nil, r.node.StoredNull()
	}
	return r.node.LeafArray(v, r.in.Budget)
}

type structReader struct {
	node    *fields.Node
	members []fields.Reader
}

func newStructReader(in *container.Input, node *fields.Node, column *container.Column, rows int) (fields.Reader, error) {
	for _, page := range column.Pages {
		encoding := wire.Parse(page.Encoding)
		if arm, _ := encoding.Arm(); arm != armStruct {
			return nil, encoding.Or(wire.Unsupported("array encoding %d for a struct", arm))
		}
	}
	r := &structReader{node: node, members: make([]fields.Reader, len(node.Children))}
	for i, child := range node.Children {
		var err error
		if r.members[i], err = newReader(in, child, rows); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *structReader) Read(start, count int) (arrow.ArrayData, error) {
	members := make([]arrow.ArrayData, len(r.members))
	for i, member := range r.members {
		var err error
		if members[i], err = member.Read(start, count); err != nil {
			return nil, err
		}
	}
	return r.node.StructArray(count, nil, members)
}

type listReader struct {
	in    *container.Input
	node  *fields.Node
	pages *container.Cursor[listPage]
	items fields.Reader
}

// listPage has no ends if all its lists are null.
type listPage struct {
	ends             *ends
	firstItem, items int
}

func newListReader(in *container.Input, node *fields.Node, column *container.Column, rows int) (fields.Reader, error) {
	// Where a page's items start depends on all pages before it.
	byFirstRow, items := make(map[int]listPage, len(column.Pages)), 0
	for _, page := range column.Pages {
		parsed, err := parseListPage(in, page)
		if err != nil {
			return nil, err
		}
		if parsed.items > wire.MaxCount-items {
			return nil, wire.Corrupt("a list has an impossible number of items")
		}
		parsed.firstItem = items
		byFirstRow[page.First], items = parsed, items+parsed.items
	}
	pages, err := container.NewCursor(in, column, rows, func(page container.Page) (listPage, error) { return byFirstRow[page.First], nil })
	if err != nil {
		return nil, err
	}
	r := &listReader{in: in, node: node, pages: pages}
	r.items, err = newReader(in, node.Children[0], items)
	return r, err
}

func parseListPage(in *container.Input, page container.Page) (listPage, error) {
	encoding := wire.Parse(page.Encoding)
	switch arm, m := encoding.Arm(); {
	case arm == armNullable && m.Has(allNulls):
		return listPage{}, nil
	case arm == armList:
		items := m.Count(3)
		ends, err := pageParser{in, page}.ends(m.Child(1), m.Uint(2), items)
		return listPage{ends: ends, items: items}, encoding.Or(err)
	default:
		return listPage{}, encoding.Or(wire.Unsupported("array encoding %d for a list", arm))
	}
}

func (r *listReader) Read(start, count int) (arrow.ArrayData, error) {
	if err := r.in.Budget.Spend(4 * count); err != nil {
		return nil, err
	}
	offsets, nulls := make([]int32, 1, count+1), make([]bool, count)
	firstItem, items := -1, 0
	err := r.pages.Each(start, count, func(page listPage, from, count int) error {
		run, err := page.read(from, count)
		if err != nil {
			return err
		}
		if firstItem < 0 {
			firstItem = page.firstItem + run.start
		}
		if page.firstItem+run.start != firstItem+items {
			return wire.Corrupt("a page of lists leaves some of its items unused")
		}
		if items+run.size > math.MaxInt32 {
			return r.in.Budget.Fits(items + run.size)
		}
		copy(nulls[len(offsets)-1:], run.nulls)
		for _, end := range run.ends {
			offsets = append(offsets, int32(items)+end)
		}
		items += run.size
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !r.node.Field.Nullable && slices.Contains(nulls, true) {
		return nil, r.node.StoredNull()
	}
	data, err := r.items.Read(max(firstItem, 0), items)
	if err != nil {
		return nil, err
	}
	return r.node.ListArray(offsets, nulls, data)
}

func (p listPage) read(from, count int) (run, error) {
	if p.ends == nil {
		return run{ends: make([]int32, count), nulls: values.Marks(count)}, nil
	}
	return p.ends.read(from, count)
}
