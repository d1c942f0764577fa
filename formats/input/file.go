package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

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
	encoding encoding.Encoding
	format   format

	// The survey finds these.
	columns members
	empty   bool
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

// stream gives a file's content from the start.
type stream struct {
	io.Reader
	close func()
}

// maxWindow bounds the memory that a zstd file may ask for.
const maxWindow = 256 << 20

// stream undoes the compression and text encoding, as far as they are known.
func (f *file) stream() (stream, error) {
	source, err := f.open()
	if err != nil {
		return stream{}, err
	}
	content := stream{source.SectionReader, source.close}
	switch f.compression {
	case "gzip":
		content.Reader, err = gzip.NewReader(bufio.NewReaderSize(source, 64<<10))
	case "zstd":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		content = stream{decoder, func() { decoder.Close(); source.close() }}
	}
	if err != nil {
		source.close()
		return stream{}, f.damaged(err, f.compression)
	}
	if f.compression != "" {
		content.Reader = decompressed{content.Reader, f}
	}
	if f.encoding != nil {
		content.Reader = f.encoding.NewDecoder().Reader(content.Reader)
	}
	return content, nil
}

// decompressed keeps a truncated stream from being taken for a short read.
type decompressed struct {
	io.Reader
	file *file
}

func (d decompressed) Read(buffer []byte) (int, error) {
	n, err := d.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.file.damaged(err, d.file.compression)
	}
	return n, err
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

const utf8Mark = "\xef\xbb\xbf"

func encodingOf(head []byte, name string) encoding.Encoding {
	switch starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case starts(utf8Mark):
		return nil
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	}
	// The UTF-8 decoder would replace bad bytes, which must be refused instead.
	if named, err := htmlindex.Get(name); err == nil && named != unicode.UTF8 {
		return named
	}
	return nil
}
