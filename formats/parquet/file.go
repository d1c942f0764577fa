package parquet

import (
	"io"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

var errEncrypted = errs.New(errs.ErrUnsupported, "encrypted Parquet is not supported")

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	r       io.ReaderAt
	size    int64
	meta    meta.File
	root    *node
	columns map[string]*node
	vectors map[string]schema.Type
	// starts has the first row of each group, and then the number of rows.
	starts []int64
}

// Open reads the footer of a file of the given size. The File uses r for as long
// as it is read, and never closes it.
func Open(r io.ReaderAt, size int64) (*File, error) {
	footer, err := readFooter(r, size, nil)
	if err != nil {
		return nil, err
	}
	return parseFooter(r, size, footer)
}

// OpenWithout is [Open], but [File.Footer] has an empty value for one key. That
// spares the memory of a large one, such as Hudi's bloom filter.
func OpenWithout(r io.ReaderAt, size int64, key string) (*File, error) {
	var arena columns.Arena
	defer arena.Release()
	footer, err := readFooter(r, size, &arena)
	if err != nil {
		return nil, err
	}
	return parseFooter(r, size, meta.CopyWithout(footer, key))
}

func parseFooter(r io.ReaderAt, size int64, footer []byte) (f *File, err error) {
	f = &File{r: r, size: size, columns: map[string]*node{}}
	if _, err := meta.Decode(footer, &f.meta); err != nil {
		return nil, corrupt("Parquet footer: %v", err)
	}
	var leaves []*node
	if f.root, leaves, err = parseTree(f.meta.Schema); err != nil {
		return nil, err
	}
	if err := f.checkGroups(leaves); err != nil {
		return nil, err
	}
	for _, n := range f.root.children {
		if f.columns[n.Name] != nil {
			return nil, &errs.InputError{Column: n.Name, Cause: "the file has two columns of this name", Remedy: "rename one of them"}
		}
		f.columns[n.Name] = n
	}
	f.vectors = text.ParseVectorColumns(f.Footer()[text.VectorColumnsKey])
	return f, nil
}

// checkGroups holds the row groups against the schema, and counts their rows.
func (f *File) checkGroups(leaves []*node) error {
	f.starts = make([]int64, len(f.meta.Groups)+1)
	for g, group := range f.meta.Groups {
		if f.starts[g+1] = f.starts[g] + group.Rows; f.starts[g+1] < f.starts[g] || len(group.Chunks) != len(leaves) {
			return corrupt("Parquet row group %d has %d rows and %d of %d columns", g, group.Rows, len(group.Chunks), len(leaves))
		}
		for i, leaf := range leaves {
			pages := &group.Chunks[i].Pages
			switch {
			case group.Chunks[i].Encryption != nil:
				return errEncrypted
			case group.Chunks[i].FilePath != "":
				return errs.New(errs.ErrUnsupported, "Parquet summary files, whose columns are in other files, are not supported")
			case pages.Type != leaf.column.Type, pages.Entries < group.Rows, leaf.rep == 0 && pages.Entries != group.Rows:
				return corrupt("Parquet row group %d, column %q: its type or length is wrong", g, leaf.Name)
			}
		}
	}
	// A few old writers leave the total at zero.
	if f.meta.Rows != f.Rows() && f.meta.Rows != 0 {
		return corrupt("the Parquet footer claims %d rows, and its row groups have %d", f.meta.Rows, f.Rows())
	}
	return nil
}

// Columns returns the names of the top-level columns, whatever their types.
func (f *File) Columns() []string {
	names := make([]string, len(f.root.children))
	for i, n := range f.root.children {
		names[i] = n.Name
	}
	return names
}

// Field returns one column as Schema would, whether or not the others have a type.
func (f *File) Field(name string) (schema.Field, error) {
	n := f.columns[name]
	if n == nil {
		return schema.Field{}, errs.New(errs.ErrInvalid, "the Parquet file has no column %q", name)
	}
	c, err := new(planner).top(n, schema.Type{}, f.vectors[name])
	if err != nil {
		return schema.Field{}, err
	}
	return c.field, nil
}

// Schema returns the columns in the nearest types that Hudi has. It fails as bad
// input if a column has none, though Read can still read the others.
func (f *File) Schema() (*schema.Schema, error) {
	s := &schema.Schema{Fields: make([]schema.Field, len(f.root.children))}
	for i, n := range f.root.children {
		var err error
		if s.Fields[i], err = f.Field(n.Name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Footer returns the key-value metadata.
func (f *File) Footer() map[string]string {
	footer := make(map[string]string, len(f.meta.Pairs))
	for _, pair := range f.meta.Pairs {
		footer[pair.Key] = pair.Value.V
	}
	return footer
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.starts[len(f.meta.Groups)] }

// RowGroups returns the number of row groups.
func (f *File) RowGroups() int { return len(f.meta.Groups) }

// RowGroupRows returns the number of rows in a row group.
func (f *File) RowGroupRows(group int) int64 { return f.meta.Groups[group].Rows }

func corrupt(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }
