// Package container reads and writes what all versions of a Lance file share:
// the footer, the schema, and each column's list of pages.
//
//	page buffers | seal | descriptor | column metadata | column table | global table | footer
//
// It knows nothing of how a page encodes its values.
package container

import "fmt"

// Version is the minor number of a 2.x format.
type Version int

// The versions that can be read and written.
const (
	V20 Version = iota
	V21
	V22
)

func (v Version) String() string { return fmt.Sprintf("2.%d", int(v)) }

// pageURL is the protobuf type of a page's encoding.
func (v Version) pageURL() string {
	if v == V20 {
		return "/lance.encodings.ArrayEncoding"
	}
	return "/lance.encodings21.PageLayout"
}

const (
	magic          = "LANC"
	footerSize     = 40
	tableEntrySize = 16
	alignment      = 64
	columnURL      = "/lance.encodings.ColumnEncoding"
)

// Extent is a range of bytes that is known to lie inside the file.
type Extent struct {
	Position, Size int64
}

// Field is one entry of the schema, which is a depth-first list.
type Field struct {
	Name, LogicalType string
	// Parent is the ID of the enclosing field, or -1.
	ID, Parent int
	Nullable   bool
	Metadata   map[string]string
}

// Descriptor is what a file says about itself.
type Descriptor struct {
	Version  Version
	Rows     int
	Fields   []Field
	Metadata map[string]string
}
