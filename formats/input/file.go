package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/text/encoding"

	"github.com/parkalake/parka/internal/errs"
)

// file is one input, and what is known of it so far.
type file struct {
	// name is the path, unless the bytes are in spool.
	name  string
	info  fs.FileInfo
	spool *os.File
	size  int64

	compression string
	// encoding is nil for UTF-8.
	encoding      encoding.Encoding
	encodingKnown bool
	format        format

	// The survey finds these.
	columns members
	empty   bool
	odd     oddRows

	// excluded holds the rows, by number, that a write has refused.
	excluded map[int64]*errs.InputError
	// advance tells the current pass how many of the stored bytes have been read.
	advance func(position int64)
}

// stored gives a file's bytes as they are on disk.
type stored struct {
	*io.SectionReader
	close func()
}

// open sees the file at the size that it first had, so that rows appended
// since then are in no pass rather than in only one.
func (f *file) open() (stored, error) {
	if f.spool != nil {
		return stored{io.NewSectionReader(f.spool, 0, f.size), func() {}}, nil
	}
	handle, err := os.Open(f.name)
	if err != nil {
		return stored{}, err
	}
	opened := stored{io.NewSectionReader(handle, 0, f.size), sync.OnceFunc(func() { _ = handle.Close() })}
	info, err := handle.Stat()
	if err == nil && (!os.SameFile(info, f.info) || info.Size() < f.size) {
		err = f.changed()
	}
	if err != nil {
		opened.close()
	}
	return opened, err
}

func (f *file) changed() *errs.InputError {
	return &errs.InputError{File: f.name, Cause: "the file changed while it was being read", Remedy: "try again once it is complete"}
}

// position is how far Read has come.
func (s stored) position() int64 {
	at, _ := s.Seek(0, io.SeekCurrent) // it cannot fail
	return at
}

// stream gives a file's content from the start.
type stream struct {
	io.Reader
	source stored
	close  func()
}

// stream undoes the compression and text encoding, as far as they are known.
func (f *file) stream() (stream, error) {
	source, err := f.open()
	if err != nil {
		return stream{}, err
	}
	content := stream{source.SectionReader, source, source.close}
	if f.compression != "" {
		d, err := newDecompressor(f, source)
		if err != nil {
			source.close()
			return stream{}, err
		}
		content = stream{d, source, func() { _ = d.decoder.Close(); source.close() }}
	}
	if f.encoding != nil {
		content.Reader = f.encoding.NewDecoder().Reader(content.Reader)
	}
	return content, nil
}

// damaged blames a decoder's failure on the input, unless the disk is at fault.
func (f *file) damaged(err error, what string) error {
	if _, disk := errors.AsType[*fs.PathError](err); disk || err == nil {
		return err
	}
	if bad, ok := errors.AsType[*errs.InputError](err); ok {
		bad.File = f.name
		return bad
	}
	if errors.Is(err, errs.ErrUnsupported) {
		return &errs.InputError{File: f.name, Cause: err.Error(), Remedy: "export the data without that"}
	}
	return &errs.InputError{
		File: f.name, Cause: fmt.Sprintf("the %s data is cut short or damaged (%v)", what, err), Remedy: "copy or export the file again",
	}
}

// headSize is how much of a file is looked at to tell its format and dialect.
const headSize = 256 << 10

func (f *file) head(size int64) ([]byte, error) {
	content, err := f.stream()
	if err != nil {
		return nil, err
	}
	defer content.close()
	return io.ReadAll(io.LimitReader(content, size))
}
