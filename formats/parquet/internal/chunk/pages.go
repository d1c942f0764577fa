package chunk

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/codec"
	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
)

const (
	// readAhead is the least that one read asks of the file, if the chunk has that much.
	readAhead = 1 << 20
	// sparseReadAhead takes its place where most pages are passed over.
	sparseReadAhead = 16 << 10
	// usualHeader is room for a page header without long statistics.
	usualHeader = 1 << 10
	maxHeader   = 16 << 20
)

// pages walks the pages of a chunk. The bytes of a page are valid until the next.
type pages struct {
	file      io.ReaderAt
	next, end int64 // the part of the chunk that is not yet in buffer
	codec     format.CompressionCodec
	maxSize   int64
	readAhead int

	unread           []byte
	buffer, expanded []byte
}

// ReadFull fills p from the file. A file that is too short is corrupt.
func ReadFull(file io.ReaderAt, p []byte, offset int64) error {
	n, err := file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errs.New(errs.ErrCorrupt, "the file ends at byte %d, before its stated size", offset+int64(n))
	default:
		return fmt.Errorf("reading at byte %d: %w", offset, err)
	}
}

// load makes size bytes unread, or as many as the chunk has left.
func (p *pages) load(size int) error {
	kept := len(p.unread)
	if kept >= size || p.next == p.end {
		return nil
	}
	added := min(int64(max(size+usualHeader, p.readAhead)-kept), p.end-p.next)
	p.buffer = resize(p.buffer, kept+int(added))
	copy(p.buffer, p.unread)
	p.unread = p.buffer
	p.next += added
	return ReadFull(p.file, p.buffer[kept:], p.next-added)
}

func (p *pages) readHeader() (header meta.PageHeader, err error) {
	for room := usualHeader; ; room = 4 * len(p.unread) {
		if err := p.load(room); err != nil {
			return header, err
		}
		size, err := meta.Decode(p.unread, &header)
		if err == nil {
			p.unread = p.unread[size:]
			return header, nil
		}
		if p.next == p.end || len(p.unread) >= maxHeader {
			return header, corrupt("page header: %v", err)
		}
	}
}

// sizeOf returns the stored size of the page whose header was just read.
func (p *pages) sizeOf(header *meta.PageHeader) (int, error) {
	size := int(header.CompressedSize)
	if size < 0 || int64(size-len(p.unread)) > p.end-p.next {
		return 0, corrupt("a page of %d bytes overruns its column", size)
	}
	return size, nil
}

// pass goes past that page without reading it.
func (p *pages) pass(header *meta.PageHeader) error {
	size, err := p.sizeOf(header)
	held := min(size, len(p.unread))
	p.unread, p.next = p.unread[held:], p.next+int64(size-held)
	return err
}

// read returns that page as it is stored.
func (p *pages) read(header *meta.PageHeader) ([]byte, error) {
	size, err := p.sizeOf(header)
	if err == nil {
		err = p.load(size)
	}
	if err != nil {
		return nil, err
	}
	stored := p.unread[:size]
	p.unread = p.unread[size:]
	if header.CRC.Valid && uint32(header.CRC.V) != crc32.ChecksumIEEE(stored) {
		return nil, corrupt("a page fails its checksum")
	}
	return stored, nil
}

// expand decompresses stored bytes to the given size.
func (p *pages) expand(stored []byte, size int) ([]byte, error) {
	if p.codec == format.Uncompressed {
		return stored, nil
	}
	if size < 0 || int64(size) > min(p.maxSize, int64(len(stored))*codec.MaxExpansion(p.codec)) {
		return nil, corrupt("a page of %d bytes claims to hold %d", len(stored), size)
	}
	if p.expanded = resize(p.expanded, size); size == 0 {
		return p.expanded, nil
	}
	return p.expanded, codec.Decompress(p.codec, p.expanded, stored)
}
