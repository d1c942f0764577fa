package hfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/internal/errs"
)

// MaxKeySize is the most bytes that a key may have.
const MaxKeySize = math.MaxInt16

const (
	blockSize    = 64 << 10
	maxValueSize = oneChunk / 2
	comparator   = "org.apache.hudi.io.storage.HoodieHBaseKVComparator"
)

// Writer writes an HFile, holding one block and the index in memory.
type Writer struct {
	w      io.Writer
	offset uint64
	err    error

	block, stored, root []byte
	firstKey, lastKey   []byte

	blocks, entries, lastBlock       uint64
	keyBytes, valueBytes, totalBytes uint64
}

// NewWriter returns a writer of one file to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w, lastBlock: noOffset} }

// Append adds an entry, whose key must not be below the one before. It keeps neither slice.
func (w *Writer) Append(key, value []byte) error {
	order := bytes.Compare(key, w.lastKey)
	switch {
	case len(key) == 0 || len(key) > MaxKeySize || len(value) > maxValueSize:
		return errs.New(errs.ErrInvalid, "an HFile cannot hold a key of %d bytes with a value of %d", len(key), len(value))
	case order < 0:
		return errs.New(errs.ErrInvalid, "key %q follows the greater key %q", key, w.lastKey)
	case order > 0 && len(w.block) >= blockSize:
		w.flush()
	}
	if len(w.block) == 0 {
		w.firstKey = append(w.firstKey[:0], key...)
	}
	w.block = binary.BigEndian.AppendUint32(w.block, uint32(cellSize(key)))
	w.block = binary.BigEndian.AppendUint32(w.block, uint32(len(value)))
	w.block = append(append(appendCell(w.block, key), value...), 0)
	w.lastKey = append(w.lastKey[:0], key...)
	w.entries++
	w.keyBytes += uint64(cellSize(key))
	w.valueBytes += uint64(len(value))
	return w.err
}

func (w *Writer) flush() {
	if len(w.block) == 0 {
		return
	}
	w.lastBlock = w.writeBlock(dataMagic, w.block)
	w.root = binary.BigEndian.AppendUint64(w.root, w.lastBlock)
	w.root = binary.BigEndian.AppendUint32(w.root, uint32(w.offset-w.lastBlock))
	w.root = appendCell(appendVInt(w.root, uint32(cellSize(w.firstKey))), w.firstKey)
	w.block = w.block[:0]
	w.blocks++
}

func (w *Writer) writeBlock(magic string, payload []byte) (offset uint64) {
	offset, w.stored = w.offset, appendBlock(w.stored[:0], magic, payload)
	w.totalBytes += headerSize + uint64(len(payload))
	w.write(w.stored)
	return offset
}

func (w *Writer) write(content []byte) {
	if w.offset += uint64(len(content)); w.err == nil {
		_, w.err = w.w.Write(content)
	}
}

// Close ends the file, with info among its file info. It leaves the underlying writer open.
func (w *Writer) Close(info map[string]string) error {
	w.flush()
	fields := [...]uint64{
		fieldIndexBytes: uint64(len(w.root)), fieldRootCount: w.blocks, fieldEntries: w.entries, fieldLevels: 1,
		fieldLastBlock: w.lastBlock, fieldCodec: codecGzip,
	}
	if w.blocks == 0 {
		fields[fieldFirstBlock] = noOffset
	}
	fields[fieldRootOffset] = w.writeBlock(rootMagic, w.root)
	w.writeBlock(rootMagic, nil) // the index of meta blocks
	fields[fieldInfoOffset] = w.writeBlock(infoMagic, w.encodeInfo(info))
	fields[fieldTotalBytes] = w.totalBytes + trailerSize
	var message []byte
	for field := fieldInfoOffset; field <= fieldCodec; field++ {
		if field == fieldComparator {
			message = appendField(message, field, []byte(comparator))
		} else {
			message = protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), fields[field])
		}
	}
	trailer := make([]byte, trailerSize)
	copy(trailer, protowire.AppendBytes([]byte(trailerMagic), message))
	trailer[trailerSize-1] = version
	w.write(trailer)
	return w.err
}

func (w *Writer) encodeInfo(given map[string]string) []byte {
	int32Text := func(value uint64) string { return string(binary.BigEndian.AppendUint32(nil, uint32(value))) }
	info := map[string]string{}
	maps.Copy(info, given)
	delete(info, infoMaxTags)
	info[infoCellVersion], info["MAX_MEMSTORE_TS_KEY"] = int32Text(1), string(make([]byte, 8))
	info["hfile.AVG_KEY_LEN"], info["hfile.AVG_VALUE_LEN"] = int32Text(w.keyBytes/max(1, w.entries)), int32Text(w.valueBytes/max(1, w.entries))
	if w.entries > 0 {
		info[infoLastKey] = string(appendCell(nil, w.lastKey))
	}
	var message []byte
	for _, name := range slices.Sorted(maps.Keys(info)) {
		message = appendField(message, 1, appendField(appendField(nil, 1, []byte(name)), 2, []byte(info[name])))
	}
	return protowire.AppendBytes([]byte(infoPrefix), message)
}

func appendField(dst []byte, field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), content)
}
