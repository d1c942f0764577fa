package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// window keeps the part of a file that was read last.
type window struct {
	r               io.ReaderAt
	size, readAhead int64
	// reuse lets a read overwrite the bytes that earlier ones returned.
	reuse  bool
	start  int64
	buffer []byte
	err    error // the latest I/O error
}

func (w *window) held(offset, length int64) ([]byte, bool) {
	if from := offset - w.start; from >= 0 && length <= int64(len(w.buffer))-from {
		return w.buffer[from : from+length], true
	}
	return nil, false
}

// at returns bytes that lie within the file's size.
func (w *window) at(offset, length int64) ([]byte, error) {
	if held, ok := w.held(offset, length); ok {
		return held, nil
	}
	wanted := min(max(length, w.readAhead), w.size-offset)
	if !w.reuse || int64(cap(w.buffer)) < wanted {
		w.buffer = make([]byte, wanted)
	}
	w.start, w.buffer = offset, w.buffer[:wanted]
	if n, err := w.r.ReadAt(w.buffer, offset); n < len(w.buffer) {
		if err == nil || errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		w.buffer, w.err = nil, fmt.Errorf("read %d bytes: %w", wanted, err)
		return nil, w.err
	}
	return w.buffer[:length], nil
}

// cursor reads onward through part of a file. After an error it returns zeros.
type cursor struct {
	file        *window
	offset, end int64
	err         error
}

const contentReadAhead = 2 << 20

var contentWindows = sync.Pool{New: func() any { return new(window) }}

// openContent returns a cursor over the block's content. What it reads is valid
// until its next read, and it must be closed.
func (b *Block) openContent() cursor {
	w := contentWindows.Get().(*window)
	*w = window{r: b.content, size: b.content.Size(), readAhead: contentReadAhead, reuse: true, buffer: w.buffer[:0]}
	if b.checksummed {
		w.r = &summingReader{SectionReader: b.content, want: b.contentSum}
	}
	return cursor{file: w, end: w.size}
}

func (c *cursor) close() {
	if c.file.r = nil; cap(c.file.buffer) <= contentReadAhead {
		contentWindows.Put(c.file)
	}
}

func (c *cursor) skip(length int64) bool {
	if c.err == nil && uint64(length) > uint64(c.end-c.offset) {
		c.err = corrupt("a length of %d bytes runs past the end of the block", length)
	}
	if c.err == nil {
		c.offset += length
	}
	return c.err == nil
}

func (c *cursor) bytes(length int64) (b []byte) {
	if c.skip(length) {
		b, c.err = c.file.at(c.offset-length, length)
	}
	return b
}

// sized reads bytes that follow their int32 length.
func (c *cursor) sized() []byte {
	if from := c.offset - c.file.start; c.err == nil && from >= 0 && from+4 <= int64(len(c.file.buffer)) {
		held := c.file.buffer[from:]
		if size := 4 + int64(binary.BigEndian.Uint32(held)); size <= min(int64(len(held)), c.end-c.offset) {
			c.offset += size
			return held[4:size]
		}
	}
	return c.bytes(int64(c.int32()))
}

func (c *cursor) int32() int32 {
	if b := c.bytes(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (c *cursor) int64() int64 {
	if b := c.bytes(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// finish reports the first error, or bytes left over.
func (c *cursor) finish() error {
	if c.err == nil && c.offset != c.end {
		return corrupt("%d bytes belong to no part of the block", c.end-c.offset)
	}
	return c.err
}
