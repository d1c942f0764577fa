package lance

import (
	"io"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/fields"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/schema"
)

// File is an open Lance file. It is safe for concurrent use, and needs no closing.
type File struct {
	container *container.File
	tree      *fields.Tree
	byName    map[string]*fields.Node
}

// Open reads the metadata at the end of a file of the given size.
func Open(r io.ReaderAt, size int64) (*File, error) {
	stored, err := container.Open(r, size)
	if err != nil {
		return nil, err
	}
	return newFile(stored, stored.Fields)
}

// As returns the same file as a table of the given schema sees it. Spark has no
// enum, fixed, time or millisecond timestamp, and leaves no trace of them in the
// files that it writes. Where the table has one and the file has Spark's type for
// it, Schema and Read give the table's. All other columns stay as they are.
func (f *File) As(table *schema.Schema) (*File, error) {
	return newFile(f.container, fields.Declare(f.container.Fields, table))
}

func newFile(stored *container.File, storedFields []container.Field) (*File, error) {
	tree, err := fields.Parse(storedFields, stored.Version)
	if err != nil {
		return nil, err
	}
	if tree.Columns != stored.Columns() {
		return nil, wire.Corrupt("it has %d columns, but its schema needs %d", stored.Columns(), tree.Columns)
	}
	f := &File{container: stored, tree: tree, byName: make(map[string]*fields.Node, len(tree.Roots))}
	for _, root := range tree.Roots {
		if f.byName[root.Field.Name] != nil {
			return nil, wire.Corrupt("it has two columns named %q", root.Field.Name)
		}
		f.byName[root.Field.Name] = root
	}
	return f, nil
}

// Schema returns the file's columns. A type that Hudi lacks is given as the
// nearest one that it has, as by [schema.FromArrow]. If there is none, or a column
// cannot be read, the error names it; the other columns can still be read.
func (f *File) Schema() (*schema.Schema, error) { return f.tree.Schema() }

// Footer returns the file's key-value metadata.
func (f *File) Footer() map[string]string { return maps.Clone(f.container.Metadata) }

// Rows returns the number of rows.
func (f *File) Rows() int64 { return int64(f.container.Rows) }

// Version returns the file's format: "2.0", "2.1" or "2.2".
func (f *File) Version() string { return f.container.Version.String() }

// project returns those of the named columns that the file has, once each, or all for nil.
func (f *File) project(columns []string) []*fields.Node {
	if columns == nil {
		return f.tree.Roots
	}
	var nodes []*fields.Node
	taken := make(map[string]bool, len(columns))
	for _, name := range columns {
		if node := f.byName[name]; node != nil && !taken[name] {
			nodes, taken[name] = append(nodes, node), true
		}
	}
	return nodes
}

func arrowSchema(nodes []*fields.Node) *arrow.Schema {
	all := make([]arrow.Field, len(nodes))
	for i, node := range nodes {
		all[i] = node.Field
	}
	return arrow.NewSchema(all, nil)
}
