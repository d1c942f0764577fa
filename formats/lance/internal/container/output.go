package container

import (
	"bufio"
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Output writes a file from front to back. After the first I/O error it writes
// nothing more, and Err and Finish return that error.
type Output struct {
	Version  Version
	sink     *bufio.Writer
	position uint64
	columns  []wire.Built
	sums     chunkSums
	err      error
}

// NewOutput starts a file of the given number of physical columns.
func NewOutput(w io.Writer, version Version, columns int) *Output {
	out := &Output{Version: version, sink: bufio.NewWriterSize(w, 32<<10), columns: make([]wire.Built, columns)}
	for i := range out.columns {
		out.columns[i] = wire.Arm(1, wrapEncoding(columnURL, wire.Arm(1, nil)))
	}
	return out
}

func wrapEncoding(url string, encoding []byte) wire.Built {
	return wire.Arm(2, wire.Arm(1, wire.New().Text(1, url).Bytes(2, encoding)))
}

// Page appends a page to a column. It does not keep the buffers.
func (o *Output) Page(column, firstRow, rows int, encoding []byte, buffers ...[]byte) {
	positions, sizes := make([]uint64, len(buffers)), make([]uint64, len(buffers))
	for i, buffer := range buffers {
		o.align()
		positions[i], sizes[i] = o.position, uint64(len(buffer))
		o.write(buffer)
	}
	page := wire.New().Uints(1, positions).Uints(2, sizes).Int(3, rows).
		Bytes(4, wrapEncoding(o.Version.pageURL(), encoding)).Int(5, firstRow)
	o.columns[column] = o.columns[column].Bytes(2, page)
}

// Err returns the first I/O error.
func (o *Output) Err() error { return o.err }

// Finish writes everything that follows the pages.
func (o *Output) Finish(rows int, fields []Field, metadata map[string]string) error {
	o.align()
	le := binary.LittleEndian
	sealBytes := uint64(sealSize(int64(o.position)))
	end := ending{start: o.position + sealBytes}
	end.bytes = append(end.bytes, padding[:-end.start%alignment]...)
	globalTable := end.addListed(nil, wire.Arm(1, buildSchema(fields, metadata)).Int(2, rows))
	globalTable = le.AppendUint64(le.AppendUint64(globalTable, o.position), sealBytes)
	footer := le.AppendUint64(nil, end.position())
	var columnTable []byte
	for _, column := range o.columns {
		columnTable = end.addListed(columnTable, column)
	}
	for _, table := range [][]byte{columnTable, globalTable} {
		footer = le.AppendUint64(footer, end.position())
		end.bytes = append(end.bytes, table...)
	}
	footer = le.AppendUint32(le.AppendUint32(footer, uint32(len(globalTable)/tableEntrySize)), uint32(len(o.columns)))
	major, minor := uint16(2), uint16(o.Version)
	if o.Version == V20 {
		major, minor = 0, 3 // some releases of Lance panic on the pair 2, 0
	}
	end.bytes = append(append(end.bytes, le.AppendUint16(le.AppendUint16(footer, major), minor)...), magic...)
	o.write(o.sums.seal(end.bytes))
	o.write(end.bytes)
	if o.err == nil {
		o.err = o.sink.Flush()
	}
	return o.err
}

func buildSchema(fields []Field, metadata map[string]string) wire.Built {
	var schema wire.Built
	for _, f := range fields {
		field := wire.New().Text(2, f.Name).Int(3, f.ID).Int(4, f.Parent).Text(5, f.LogicalType).Bool(6, f.Nullable)
		for _, entry := range buildMap(f.Metadata) {
			field = field.Bytes(10, entry)
		}
		schema = schema.Bytes(1, field)
	}
	for _, entry := range buildMap(metadata) {
		schema = schema.Bytes(5, entry)
	}
	return schema
}

func buildMap(metadata map[string]string) (entries []wire.Built) {
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		entries = append(entries, wire.New().Text(1, key).Text(2, metadata[key]))
	}
	return entries
}

// ending is what follows the seal, which must be whole before the seal is written.
type ending struct {
	start uint64
	bytes []byte
}

func (e *ending) position() uint64 { return e.start + uint64(len(e.bytes)) }

// addListed adds data, and appends its place to an offset table.
func (e *ending) addListed(table, data []byte) []byte {
	table = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(table, e.position()), uint64(len(data)))
	e.bytes = append(e.bytes, data...)
	return table
}

var padding [alignment]byte

func (o *Output) align() { o.write(padding[:-o.position%alignment]) }

func (o *Output) write(data []byte) {
	if o.err == nil {
		_, o.err = o.sink.Write(data)
	}
	o.sums.add(data)
	o.position += uint64(len(data))
}
