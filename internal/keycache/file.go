package keycache

import (
	"bufio"
	"context"
	"os"

	"github.com/cockroachdb/pebble/v2/objstorage"
)

// readable is a file as Pebble reads it.
type readable struct {
	*os.File
	size int64
}

func (r *readable) Size() int64 { return r.size }

func (r *readable) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := r.File.ReadAt(p, offset)
	return err
}

func (r *readable) NewReadHandle(objstorage.ReadBeforeSize) objstorage.ReadHandle {
	return &readHandle{NoopReadHandle: objstorage.MakeNoopReadHandle(r), file: r}
}

// After so many blocks in a row, a lookup is likely to want those that follow.
const aheadAfter, aheadBytes = 4, 128 << 10

// readHandle serves one iterator.
type readHandle struct {
	objstorage.NoopReadHandle
	file *readable
	// next is where the last read ended, and streak how many have followed each other.
	next   int64
	streak int
	// ahead has the file's bytes from start on.
	ahead []byte
	start int64
}

func (h *readHandle) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if h.streak++; offset != h.next {
		h.streak = 0
	}
	h.next = offset + int64(len(p))
	if offset < h.start || h.next > h.start+int64(len(h.ahead)) {
		if h.streak < aheadAfter || len(p) > aheadBytes || offset+aheadBytes > h.file.size {
			return h.file.ReadAt(ctx, p, offset)
		}
		if h.start = offset; h.ahead == nil {
			h.ahead = make([]byte, aheadBytes)
		}
		if err := h.file.ReadAt(ctx, h.ahead, offset); err != nil {
			h.ahead = nil
			return err
		}
	}
	copy(p, h.ahead[offset-h.start:])
	return nil
}

// writable is a file as Pebble writes it, less the sync.
type writable struct{ buffer *bufio.Writer }

func (w writable) Write(p []byte) error {
	_, err := w.buffer.Write(p)
	return err
}

func (w writable) Finish() error { return w.buffer.Flush() }
func (writable) Abort()          {}
