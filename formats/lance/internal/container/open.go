package container

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// File is an open container. It is safe for concurrent use.
type File struct {
	Descriptor
	source  io.ReaderAt
	size    int64
	columns []func() (*Column, error)
	// sums guard the bytes before pagesEnd, which is 0 in a file without a seal.
	sums     []byte
	pagesEnd int64
}

// tailSize covers the column metadata of most files, which saves a read.
const tailSize = 8 << 10

// Open reads a file's metadata, in at most three reads.
func Open(source io.ReaderAt, size int64) (*File, error) {
	if size < footerSize {
		return nil, wire.Corrupt("%d bytes are too few to hold a footer", size)
	}
	f := &File{source: source, size: size}
	end := &tail{file: f, start: size}
	if err := end.reach(max(0, size-tailSize)); err != nil {
		return nil, err
	}
	footer := end.bytes[len(end.bytes)-footerSize:]
	var err error
	if f.Version, err = parseVersion(footer[32:]); err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	if err := end.reach(int64(le.Uint64(footer))); err != nil {
		return nil, err
	}
	globals, err := end.table(le.Uint64(footer[16:]), le.Uint32(footer[24:]))
	if err != nil {
		return nil, err
	}
	if len(globals) == 0 {
		return nil, wire.Corrupt("it has no schema")
	}
	if len(globals) > 1 {
		if err := f.unseal(end, globals[1]); err != nil {
			return nil, err
		}
	}
	if err := f.readDescriptor(end, globals[0]); err != nil {
		return nil, err
	}
	columns, err := end.table(le.Uint64(footer[8:]), le.Uint32(footer[28:]))
	if err != nil {
		return nil, err
	}
	if err := f.findColumns(end, columns); err != nil {
		return nil, err
	}
	return f, nil
}

func parseVersion(trailer []byte) (Version, error) {
	if string(trailer[4:]) != magic {
		return 0, wire.Corrupt("it does not end in %q, so it is cut short or of another format", magic)
	}
	switch major, minor := binary.LittleEndian.Uint16(trailer), binary.LittleEndian.Uint16(trailer[2:]); {
	case major == 0 && minor == 3:
		return V20, nil
	case major == 2 && Version(minor) <= V22:
		return Version(minor), nil
	case major == 0 && minor < 3:
		return 0, wire.Unsupported("the legacy file format 0.%d", minor)
	default:
		return 0, wire.Unsupported("file format %d.%d", major, minor)
	}
}

func (f *File) readDescriptor(end *tail, at Extent) error {
	data, ok := end.slice(at)
	if !ok {
		data = make([]byte, at.Size)
		if err := f.readAt(data, at.Position); err != nil {
			return err
		}
	}
	descriptor := wire.Parse(data)
	schema := descriptor.Child(1)
	f.Rows, f.Metadata = descriptor.Count(2), parseMap(schema.Children(5))
	for _, m := range schema.Children(1) {
		f.Fields = append(f.Fields, Field{
			Name: m.Text(2), ID: int(int32(m.Uint(3))), Parent: int(int32(m.Uint(4))),
			LogicalType: m.Text(5), Nullable: m.Uint(6) != 0, Metadata: parseMap(m.Children(10)),
		})
	}
	return descriptor.Err()
}

func parseMap(entries []wire.Message) map[string]string {
	parsed := make(map[string]string, len(entries))
	for _, entry := range entries {
		parsed[entry.Text(1)] = entry.Text(2)
	}
	return parsed
}

// findColumns leaves each column's metadata unparsed until a read wants it.
func (f *File) findColumns(end *tail, extents []Extent) error {
	room := int64(len(end.bytes))
	for i, at := range extents {
		data, ok := end.slice(at)
		if room -= at.Size; !ok || room < 0 {
			return wire.Corrupt("the metadata of column %d is out of place", i)
		}
		f.columns = append(f.columns, sync.OnceValues(func() (*Column, error) { return f.parseColumn(data) }))
	}
	return nil
}

// Size returns the bytes in the file.
func (f *File) Size() int64 { return f.size }

// Columns returns the number of physical columns.
func (f *File) Columns() int { return len(f.columns) }

// Column returns the pages of a physical column.
func (f *File) Column(index int) (*Column, error) { return f.columns[index]() }

// Extent checks that a stored range lies inside the file.
func (f *File) Extent(position, size uint64) (Extent, error) {
	if position > uint64(f.size) || size > uint64(f.size)-position {
		return Extent{}, wire.Corrupt("%d bytes at offset %d lie past its end", size, position)
	}
	return Extent{int64(position), int64(size)}, nil
}

// tail is the end of a file, from start on.
type tail struct {
	file  *File
	start int64
	bytes []byte
}

func (t *tail) reach(start int64) error {
	if start < 0 || start > t.file.size {
		return wire.Corrupt("its footer points past its end")
	}
	if start >= t.start {
		return nil
	}
	longer := make([]byte, t.file.size-start)
	copy(longer[t.start-start:], t.bytes)
	err := t.file.readAt(longer[:t.start-start], start)
	t.start, t.bytes = start, longer
	return err
}

func (t *tail) slice(at Extent) ([]byte, bool) {
	if at.Position < t.start {
		return nil, false
	}
	return t.bytes[at.Position-t.start:][:at.Size], true
}

func (t *tail) table(position uint64, count uint32) ([]Extent, error) {
	at, err := t.file.Extent(position, uint64(count)*tableEntrySize)
	if err != nil {
		return nil, err
	}
	data, ok := t.slice(at)
	if !ok {
		return nil, wire.Corrupt("an offset table is out of place")
	}
	extents := make([]Extent, count)
	for i := range extents {
		entry := data[i*tableEntrySize:]
		if extents[i], err = t.file.Extent(binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])); err != nil {
			return nil, err
		}
	}
	return extents, nil
}
