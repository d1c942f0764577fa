package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/parkalake/parka/internal/errs"
)

const (
	// maxWindow bounds the memory that a zstd file may ask for.
	maxWindow = 256 << 20
	// A file may expand to freeExpansion, and beyond that to maxRatio times its size.
	// Real data shrinks by a tenth of that.
	freeExpansion = 256 << 20
	maxRatio      = 200
)

func compressionOf(magic string) string {
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return "gzip"
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), len(magic) > 4 && magic[0]&0xf0 == 0x50 && magic[1:4] == "\x2a\x4d\x18":
		return "zstd"
	default:
		return ""
	}
}

// mostExpansion is the limit on what so many stored bytes may decompress to.
func mostExpansion(stored int64) int64 { return max(freeExpansion, maxRatio*stored) }

func (f *file) tooExpansive(remedy string) *errs.InputError {
	return &errs.InputError{
		File: f.name, Remedy: remedy,
		Cause: fmt.Sprintf("the data decompresses to more than the limit, which is %d MiB or %d times its size", freeExpansion>>20, maxRatio),
	}
}

func newZstdReader(source io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// decompressor keeps a truncated stream from being taken for a short read, and a small one from having no end.
type decompressor struct {
	file     *file
	source   stored
	buffered *bufio.Reader
	decoder  io.ReadCloser
	given    int64
}

func newDecompressor(f *file, source stored) (d *decompressor, err error) {
	d = &decompressor{file: f, source: source, buffered: bufio.NewReaderSize(source, 64<<10)}
	if f.compression == "gzip" {
		d.decoder, err = gzip.NewReader(d.buffered)
		return d, f.damaged(err, f.compression)
	}
	decoder, err := newZstdReader(d.buffered)
	if err == nil {
		d.decoder = decoder.IOReadCloser()
	}
	return d, f.damaged(err, f.compression)
}

func (d *decompressor) taken() int64 { return d.source.position() - int64(d.buffered.Buffered()) }

func (d *decompressor) Read(buffer []byte) (int, error) {
	n, err := d.decoder.Read(buffer)
	switch d.given += int64(n); {
	case d.given > mostExpansion(d.taken()):
		return 0, d.file.tooExpansive("if that is right, decompress it first or pipe it in")
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return 0, &errs.InputError{
			File: d.file.name, Cause: fmt.Sprintf("the zstd window is larger than the limit of %d MiB", maxWindow>>20),
			Remedy: "decompress it first, or compress it without --long",
		}
	case err != nil && !errors.Is(err, io.EOF):
		return n, d.file.damaged(err, d.file.compression)
	default:
		return n, err
	}
}

// probe reads on for as long as a file expands too fast, which finds the limit far sooner than parsing would.
func (f *file) probe() error {
	source, err := f.open()
	if err != nil {
		return err
	}
	defer source.close()
	d, err := newDecompressor(f, source)
	if err != nil {
		return err
	}
	defer d.decoder.Close()
	for err == nil && (d.given < chunkSize || d.given > maxRatio*d.taken()) {
		_, err = io.CopyN(io.Discard, d, chunkSize)
	}
	// Any other fault is left to the pass that can say on which line it is.
	if d.given > mostExpansion(d.taken()) {
		return err
	}
	return nil
}
