package logfile

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Writer appends blocks to a log file. Each block reaches the file in one Write,
// or not at all if a value is refused, and there is nothing to flush or close.
type Writer struct {
	w          io.Writer
	instant    string
	schemaText string
	err        error
}

// NewWriter returns a writer of blocks for the write requested at instant. The
// schema is that of stored rows, meta columns included.
func NewWriter(w io.Writer, instant string, s *schema.Schema) *Writer {
	if err := s.Validate(); err != nil {
		return &Writer{err: err}
	}
	return &Writer{w: w, instant: instant, schemaText: s.Avro()}
}

// WriteRows writes a batch, in the Arrow form of the writer's schema, as one Avro
// data block. Hudi reads a block into memory whole, so keep it to some hundreds
// of megabytes.
func (w *Writer) WriteRows(batch arrow.RecordBatch) error { return w.writeRecords(AvroData, batch) }

// WriteChanges is WriteRows for the change records of a CDC file.
func (w *Writer) WriteChanges(batch arrow.RecordBatch) error { return w.writeRecords(CDC, batch) }

func (w *Writer) writeRecords(kind Kind, batch arrow.RecordBatch) error {
	return w.writeBlock(kind, func(dst []byte) ([]byte, error) {
		codec, err := codecs.get(w.schemaText)
		if err != nil {
			return dst, err
		}
		encoder, err := codec.NewEncoder(batch)
		if err != nil {
			return dst, err
		}
		dst = binary.BigEndian.AppendUint32(dst, uint32(batch.NumRows()))
		for row := range int(batch.NumRows()) {
			start := len(dst) + 4
			dst = encoder.AppendRow(append(withRoom(dst), 0, 0, 0, 0), row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
		return dst, encoder.Err()
	})
}

// withRoom doubles a buffer that is nearly full. Append alone grows a large one by
// only a quarter, and so copies it many times over.
func withRoom(dst []byte) []byte {
	if cap(dst)-len(dst) > len(dst)/16 {
		return dst
	}
	return append(make([]byte, 0, 2*cap(dst)), dst...)
}

const maxPooledBlock = 64 << 20

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeBlock frames the content that follows its version.
func (w *Writer) writeBlock(kind Kind, appendContent func(dst []byte) ([]byte, error)) error {
	if w.err != nil {
		return w.err
	}
	buffer := blockBuffers.Get().(*[]byte)
	block := w.appendHead((*buffer)[:0], kind)
	start := len(block)
	block, err := appendContent(binary.BigEndian.AppendUint32(block, contentVersion))
	if err != nil {
		return err
	}
	if len(block) > math.MaxInt32 {
		return errs.New(errs.ErrInvalid, "Hudi cannot read a log block of %d bytes; write smaller batches", len(block))
	}
	putChecksums(block[start-8-checksumDigits:], headSum(kind, w.instant, w.schemaText), block[start:])
	binary.BigEndian.PutUint64(block[start-8:], uint64(len(block)-start))
	block = binary.BigEndian.AppendUint32(block, 0)
	block = binary.BigEndian.AppendUint64(block, uint64(len(block)))
	binary.BigEndian.PutUint64(block[len(magic):], uint64(len(block)-leadSize))
	// Nothing may follow a torn block, since readers would have to search for it.
	if _, err := w.w.Write(block); err != nil {
		w.err = fmt.Errorf("write log block: %w", err)
	}
	if *buffer = block; cap(block) <= maxPooledBlock {
		blockBuffers.Put(buffer)
	}
	return w.err
}

// appendHead leaves zeros for the checksums, and the lengths of the block and its content.
func (w *Writer) appendHead(dst []byte, kind Kind) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, magic...), 0)
	dst = binary.BigEndian.AppendUint32(dst, formatVersion)
	dst = binary.BigEndian.AppendUint32(dst, uint32(kind))
	dst = binary.BigEndian.AppendUint32(dst, 3)
	dst = appendEntry(dst, InstantTime, w.instant)
	dst = appendEntry(dst, SchemaText, w.schemaText)
	dst = appendEntry(dst, checksumKey, checksumPrefix+strings.Repeat("0", checksumDigits))
	return binary.BigEndian.AppendUint64(dst, 0)
}

func appendEntry(dst []byte, key HeaderKey, value string) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(key))
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}
