package spill

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// File holds Arrow batches of any schemas on the local disk. It is safe for
// concurrent use. Where the system allows it the file has no name, so that a
// killed process leaves nothing behind.
type File struct {
	dir string

	mu     sync.Mutex
	file   *os.File
	buffer *bufio.Writer
	size   int64
	named  bool
	// err is the first failure to write, after which size cannot be trusted.
	err error
}

// Block is a batch in a File.
type Block struct {
	file         *File
	offset, size int64
}

// NewFile returns an empty file, which touches the disk at its first Append.
func (b Budget) NewFile() *File { return &File{dir: cmp.Or(b.Dir, os.TempDir())} }

const bufferSize = 256 << 10

func (f *File) create() (err error) {
	if f.file, err = os.CreateTemp(f.dir, "parka-spill-*"); err == nil {
		f.named, f.buffer = os.Remove(f.file.Name()) != nil, bufio.NewWriterSize(f.file, bufferSize)
	}
	return err
}

// Append stores a copy of a batch.
func (f *File) Append(batch arrow.RecordBatch) (Block, error) {
	batch, err := unsliceListViews(batch)
	if err != nil {
		return Block{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && f.file == nil {
		f.err = f.create()
	}
	if f.err != nil {
		return Block{}, f.explain(f.err)
	}
	block, stream := Block{file: f, offset: f.size}, ipc.NewWriter(f.buffer, ipc.WithSchema(batch.Schema()))
	if f.err = cmp.Or(stream.Write(batch), stream.Close(), f.buffer.Flush()); f.err == nil {
		f.size, f.err = f.file.Seek(0, io.SeekCurrent)
	}
	block.size = f.size - block.offset
	return block, f.explain(f.err)
}

// Size returns the block's bytes, in the file and once read.
func (b Block) Size() int64 { return b.size }

// Read returns the batch, on the Go heap. It needs no Release.
func (b Block) Read() (arrow.RecordBatch, error) {
	stream, err := ipc.NewReader(io.NewSectionReader(b.file.file, b.offset, b.size))
	if err != nil {
		return nil, b.file.explain(err)
	}
	batch, err := stream.Read()
	return batch, b.file.explain(err)
}

// Close deletes the file and ends its blocks. It may be called again, and on nil.
func (f *File) Close() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && !errors.Is(f.err, os.ErrClosed) {
		_ = f.file.Close() // nothing in it is wanted
		if f.named {
			_ = os.Remove(f.file.Name())
		}
	}
	f.err, f.buffer = os.ErrClosed, nil
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep what exceeds the memory budget in %s: %w; raise the budget, or point TMPDIR at a disk with room", f.dir, err)
}
