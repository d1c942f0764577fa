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
	// A system writes to a file for one thread at a time, so one that finds a stripe busy takes the next.
	stripes [4]stripe
}

// stripe is one of the system's files, which is made when it is first needed.
type stripe struct {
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
func (b Budget) NewFile() *File {
	f := new(File)
	for i := range f.stripes {
		f.stripes[i].dir = cmp.Or(b.Dir, os.TempDir())
	}
	return f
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
	s := f.lockStripe()
	defer s.mu.Unlock()
	if s.err == nil && s.file == nil {
		s.err = s.create()
	}
	if s.err != nil {
		return Block{}, s.explain(s.err)
	}
	start := s.size
	if s.err = cmp.Or(write(s.buffer), s.buffer.Flush()); s.err == nil {
		s.size, s.err = s.file.Seek(0, io.SeekCurrent)
	}
	return Block{in: s, offset: start, size: s.size - start}, s.explain(s.err)
}

func (f *File) lockStripe() *stripe {
	for i := range f.stripes {
		if f.stripes[i].mu.TryLock() {
			return &f.stripes[i]
		}
	}
	f.stripes[0].mu.Lock()
	return &f.stripes[0]
}

// Close deletes the file and ends its blocks. It may be called again, and on nil.
func (f *File) Close() { CloseAll(f) }

// CloseAll closes files at once, since the system is slow to free a large one.
func CloseAll(files ...*File) {
	var closing sync.WaitGroup
	for _, f := range files {
		for i := 0; f != nil && i < len(f.stripes); i++ {
			if release := f.stripes[i].end(); release != nil {
				closing.Go(release)
			}
		}
	}
	closing.Wait()
}

// bufferSize joins small buffers, and lets large ones pass without a copy.
const bufferSize = 32 << 10

func (s *stripe) create() (err error) {
	if s.file, err = os.CreateTemp(s.dir, "parka-spill-*"); err == nil {
		s.named, s.buffer = os.Remove(s.file.Name()) != nil, bufio.NewWriterSize(s.file, bufferSize)
	}
	return err
}

// end refuses further blocks, and returns what deletes the file, if there is one.
func (s *stripe) end() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.file != nil && !errors.Is(s.err, os.ErrClosed)
	if s.err, s.buffer = os.ErrClosed, nil; !open {
		return nil
	}
	return func() {
		_ = s.file.Close() // nothing in it is wanted
		if s.named {
			_ = os.Remove(s.file.Name())
		}
	}
}

func (s *stripe) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep what exceeds the memory budget in %s: %w; raise the budget, or point TMPDIR at a disk with room", s.dir, err)
}
