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

// NewFile returns an empty file, which touches the disk at its first Append.
func (b Budget) NewFile() *File { return &File{dir: cmp.Or(b.Dir, os.TempDir())} }

// bufferSize joins small buffers, and lets large ones pass without a copy.
const bufferSize = 32 << 10

func (f *File) create() (err error) {
	if f.file, err = os.CreateTemp(f.dir, "parka-spill-*"); err == nil {
		f.named, f.buffer = os.Remove(f.file.Name()) != nil, bufio.NewWriterSize(f.file, bufferSize)
	}
	return err
}

// Append stores a copy of a batch.
func (f *File) Append(batch arrow.RecordBatch) (Block, error) {
	batch, twin := withoutTwin(batch)
	batch, err := unsliceListViews(batch)
	if err != nil {
		return Block{}, err
	}
	block, err := f.add(func(w io.Writer) error {
		stream := ipc.NewWriter(w, ipc.WithSchema(batch.Schema()))
		return cmp.Or(stream.Write(batch), stream.Close())
	})
	block.twin = twin
	return block, err
}

// AppendBytes stores a copy of some bytes.
func (f *File) AppendBytes(content []byte) (Block, error) {
	return f.add(func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (f *File) add(write func(io.Writer) error) (Block, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && f.file == nil {
		f.err = f.create()
	}
	if f.err != nil {
		return Block{}, f.explain(f.err)
	}
	start := f.size
	if f.err = cmp.Or(write(f.buffer), f.buffer.Flush()); f.err == nil {
		f.size, f.err = f.file.Seek(0, io.SeekCurrent)
	}
	return Block{file: f, offset: start, size: f.size - start}, f.explain(f.err)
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
