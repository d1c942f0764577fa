package hfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/parkalake/parka/internal/errs"
)

// A block is laid out as follows, with big-endian numbers.
//
//	magic, int32 bytes after the header, int32 bytes of payload when inflated
//	int64 offset of the previous block, checksum kind, int32 bytes per checksum
//	int32 bytes of header and stored payload
//	payload, and an int32 checksum for each chunk of header and payload
const (
	dataMagic         = "DATABLK*"
	encodedDataMagic  = "DATABLKE"
	rootMagic         = "IDXROOT2"
	intermediateMagic = "IDXINTE2"
	leafMagic         = "IDXLEAF2"
	infoMagic         = "FILEINF2"

	headerSize   = 33
	checksumSize = 4
)

// The codecs, as the trailer numbers them.
const (
	codecGzip = 1
	codecNone = 2
)

var codecNames = []string{"lzo", "gzip", "none", "snappy", "lz4", "bzip2", "zstd"}

// maxInflation is the most that deflate can expand its input by.
const maxInflation = 1032

func corrupt(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }

// decodeBlock returns the payload of the block at the start of stored.
func decodeBlock(stored []byte, magic string, codec uint64) (payload []byte, err error) {
	if len(stored) < headerSize {
		return nil, corrupt("a %s block is cut short", magic)
	}
	switch found := string(stored[:len(magic)]); {
	case found == encodedDataMagic:
		return nil, errs.New(errs.ErrUnsupported, "HBase's data block encodings are not supported")
	case found != magic:
		return nil, corrupt("found %q where a %s block should begin", found, magic)
	}
	field := func(offset int) int64 { return int64(binary.BigEndian.Uint32(stored[offset:])) }
	end, inflated, chunk, summed := headerSize+field(8), field(12), field(25), field(29)
	if summed < headerSize || summed > end || end > int64(len(stored)) {
		return nil, corrupt("the lengths of a %s block do not fit", magic)
	}
	if err := checkSums(stored[:summed], stored[summed:end], stored[24], chunk); err != nil {
		return nil, err
	}
	if payload = stored[headerSize:summed]; codec == codecGzip {
		payload, err = inflate(payload, inflated)
	} else if int64(len(payload)) != inflated {
		err = corrupt("the lengths of a %s block disagree", magic)
	}
	return payload, err
}

func checkSums(content, sums []byte, kind byte, chunk int64) error {
	var table *crc32.Table
	switch kind {
	case 0:
		return nil
	case 1:
		table = crc32.IEEETable
	case 2:
		table = crc32.MakeTable(crc32.Castagnoli)
	default:
		return corrupt("a block has the unknown checksum kind %d", kind)
	}
	for len(content) > 0 {
		n := min(chunk, int64(len(content)))
		if n == 0 || len(sums) < checksumSize || crc32.Checksum(content[:n], table) != binary.BigEndian.Uint32(sums) {
			return corrupt("a block fails its checksum")
		}
		content, sums = content[n:], sums[checksumSize:]
	}
	return nil
}

var inflaters = sync.Pool{New: func() any { return new(gzip.Reader) }}

func inflate(stored []byte, size int64) ([]byte, error) {
	if size > maxInflation*int64(len(stored)) {
		return nil, corrupt("a block of %d bytes cannot inflate to %d", len(stored), size)
	}
	reader := inflaters.Get().(*gzip.Reader)
	defer inflaters.Put(reader)
	payload := make([]byte, size)
	err := reader.Reset(bytes.NewReader(stored))
	if err == nil {
		_, err = io.ReadFull(reader, payload)
	}
	if err != nil {
		return nil, corrupt("a block does not inflate: %s", err.Error())
	}
	// Only at its end does gzip check its own checksum.
	if n, err := reader.Read(make([]byte, 1)); n > 0 || err != io.EOF { //nolint:errorlint // Read returns EOF itself.
		return nil, corrupt("a block fails gzip's checksum or length")
	}
	return payload, nil
}

func readRange(r io.ReaderAt, offset, size int64) ([]byte, error) {
	content := make([]byte, size)
	if n, err := r.ReadAt(content, offset); n < len(content) {
		return nil, fmt.Errorf("read %d bytes at offset %d: %w", size, offset, err)
	}
	return content, nil
}

// oneChunk gives every block a single checksum. With more, hudi-rs miscounts them.
const oneChunk = 1 << 30

var deflaters = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return writer
}}

// appendBlock leaves the checksum empty, as Hudi does; gzip has one of its own.
func appendBlock(dst []byte, magic string, payload []byte) []byte {
	start := len(dst)
	block := bytes.NewBuffer(append(dst, make([]byte, headerSize)...))
	writer := deflaters.Get().(*gzip.Writer)
	writer.Reset(block)
	_, _ = writer.Write(payload) // a Buffer takes all
	_ = writer.Close()
	writer.Reset(nil)
	deflaters.Put(writer)
	dst = append(block.Bytes(), make([]byte, checksumSize)...)
	header := dst[start:]
	copy(header, magic)
	binary.BigEndian.PutUint32(header[8:], uint32(len(header)-headerSize))
	binary.BigEndian.PutUint32(header[12:], uint32(len(payload)))
	binary.BigEndian.PutUint64(header[16:], noOffset)
	binary.BigEndian.PutUint32(header[25:], oneChunk)
	binary.BigEndian.PutUint32(header[29:], uint32(len(header)-checksumSize))
	return dst
}
