package input

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/parkalake/parka/internal/errs"
)

// The Arrow reader allocates whatever count its metadata claims, and running out
// of memory cannot be recovered from. So the counts are checked here first.

const maxArrowMetadata, maxArrowDepth = 64 << 20, 256

var errArrowCounts = errors.New("its metadata claims more than it holds")

// Field numbers and header types in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageKind, messageHeader, messageBody, messagePairs   = 1, 2, 3, 4
	schemaHeader, dictionaryHeader, batchHeader             = 1, 2, 3
	schemaFields, schemaPairs                               = 1, 2
	fieldChildren, fieldPairs                               = 5, 6
	dictionaryBatch, batchBuffers, batchVariadics           = 1, 2, 4
	footerSchema, footerDictionaries, footerBatches         = 1, 2, 3
	blockSize, blockMetadataLength, offsetSize, counterSize = 24, 8, 4, 8
)

// flatTable is a table of a flatbuffer. Its methods panic on any inconsistency.
type flatTable struct {
	flatbuffers.Table
	// budget is the entries that the whole buffer has room for, which also stops a cycle.
	budget *int
}

func flatRoot(buffer []byte) flatTable {
	budget := len(buffer) / offsetSize
	return flatTable{flatbuffers.Table{Bytes: buffer, Pos: flatbuffers.GetUOffsetT(buffer)}, &budget}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t flatTable) at(offset flatbuffers.UOffsetT) flatTable {
	t.Pos = t.Indirect(offset)
	return t
}

func (t flatTable) child(field int) flatTable {
	offset := t.Offset(slot(field))
	if offset == 0 {
		panic("a part of the metadata is missing")
	}
	return t.at(t.Pos + flatbuffers.UOffsetT(offset))
}

// vector returns the position of each entry.
func (t flatTable) vector(field, width int) []flatbuffers.UOffsetT {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		return nil
	}
	if *t.budget -= t.VectorLen(offset); *t.budget < 0 {
		panic(errArrowCounts)
	}
	entries := make([]flatbuffers.UOffsetT, t.VectorLen(offset))
	for i := range entries {
		entries[i] = t.Vector(offset) + flatbuffers.UOffsetT(i*width)
	}
	return entries
}

// checkFields takes a schema or a field, whose fields and metadata have the given numbers.
func (t flatTable) checkFields(fields, pairs, depth int) {
	if t.vector(pairs, offsetSize); depth > maxArrowDepth {
		panic("the schema is nested too deep")
	}
	for _, entry := range t.vector(fields, offsetSize) {
		t.at(entry).checkFields(fieldChildren, fieldPairs, depth+1)
	}
}

// checkMessage returns the length of the body that follows.
func checkMessage(metadata []byte) (body int64, err error) {
	defer errs.Recover(&err, errs.ErrBadInput, "bad message")
	message := flatRoot(metadata)
	message.vector(messagePairs, offsetSize)
	header := message.child(messageHeader)
	switch message.GetByteSlot(slot(messageKind), 0) {
	case schemaHeader:
		header.checkFields(schemaFields, schemaPairs, 0)
	case dictionaryHeader:
		header.child(dictionaryBatch).checkBatch()
	case batchHeader:
		header.checkBatch()
	}
	return message.GetInt64Slot(slot(messageBody), 0), nil
}

func (t flatTable) checkBatch() {
	buffers := len(t.vector(batchBuffers, 0))
	for _, entry := range t.vector(batchVariadics, counterSize) {
		if t.GetUint64(entry) > uint64(buffers) {
			panic(errArrowCounts)
		}
	}
}

// readMessage returns a message's prefix and metadata, and the length of its
// body. The mark that ends a stream has a body of -1.
func readMessage(r io.Reader) (head []byte, body int64, err error) {
	const prefixSize = 8
	head = make([]byte, prefixSize)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, 0, err
	}
	length := binary.LittleEndian.Uint32(head[len(arrowStreamMagic):])
	switch {
	case !bytes.HasPrefix(head, []byte(arrowStreamMagic)) || length > maxArrowMetadata:
		return nil, 0, errors.New("a message does not start as it should")
	case length == 0:
		return head, -1, nil
	}
	metadata, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err == nil && len(metadata) < int(length) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		body, err = checkMessage(metadata)
	}
	return append(head, metadata...), max(body, 0), err
}

// guardedStream passes on an Arrow stream, checking each message first.
type guardedStream struct {
	source  *bufio.Reader
	message io.Reader
}

func (g *guardedStream) Read(buffer []byte) (int, error) {
	if g.message != nil {
		switch n, err := g.message.Read(buffer); {
		case !errors.Is(err, io.EOF):
			return n, err
		case n > 0:
			return n, nil
		}
	}
	head, body, err := readMessage(g.source)
	if err != nil {
		return 0, err
	}
	if body < 0 {
		// The reader would stop here, and drop the rest without a word.
		if _, err := g.source.Peek(1); !errors.Is(err, io.EOF) {
			return 0, cmp.Or(err, errors.New("more follows the end of the stream"))
		}
	}
	g.message = io.MultiReader(bytes.NewReader(head), io.LimitReader(g.source, body))
	return g.message.Read(buffer)
}

// checkArrowFile checks the footer, and each message that it lists.
func checkArrowFile(source *io.SectionReader) (err error) {
	defer errs.Recover(&err, errs.ErrBadInput, "bad footer")
	footer, err := readFooter(source, "ARROW1")
	if err != nil {
		return err
	}
	root := flatRoot(footer)
	root.child(footerSchema).checkFields(schemaFields, schemaPairs, 0)
	for _, block := range append(root.vector(footerDictionaries, blockSize), root.vector(footerBatches, blockSize)...) {
		if _, _, err := readMessage(io.NewSectionReader(source, root.GetInt64(block), int64(root.GetInt32(block+blockMetadataLength)))); err != nil {
			return err
		}
	}
	return nil
}
