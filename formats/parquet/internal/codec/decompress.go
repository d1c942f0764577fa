// Package codec compresses and decompresses Parquet pages.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/parkalake/parka/internal/errs"
)

var errSize = errors.New("its size differs from the size in its header")

// MaxExpansion returns the most bytes that one compressed byte can stand for.
func MaxExpansion(codec format.CompressionCodec) int64 {
	switch codec {
	case format.Uncompressed:
		return 1
	case format.Snappy:
		return 32
	case format.Lz4, format.Lz4Raw:
		return 256
	case format.Gzip:
		return 1032
	case format.Zstd:
		return 1 << 15
	default:
		return math.MaxInt32
	}
}

// Decompress fills dst, which has the exact size of the page, from src.
// It may overwrite the spare capacity of dst.
func Decompress(codec format.CompressionCodec, dst, src []byte) error {
	var err error
	switch codec {
	case format.Zstd:
		err = decompressZstd(dst, src)
	case format.Snappy:
		err = decompressSnappy(dst, src)
	case format.Gzip:
		err = decompressGzip(dst, src)
	case format.Brotli:
		err = readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4Raw:
		err = decompressLZ4(dst, src)
	case format.Lz4: // Writers disagree on whether this one has Hadoop's framing.
		if err = decompressHadoopLZ4(dst, src); err != nil {
			err = decompressLZ4(dst, src)
		}
	case format.LZO:
		return errs.New(errs.ErrUnsupported, "LZO compression is not supported; rewrite the file with zstd or snappy")
	default:
		return errs.New(errs.ErrCorrupt, "unknown compression %d", codec)
	}
	if err != nil {
		return errs.New(errs.ErrCorrupt, "%s page: %v", codec, err)
	}
	return nil
}

var zstdDecoders, gzipReaders sync.Pool

func decompressZstd(dst, src []byte) (err error) {
	decoder, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		if decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	if err != nil {
		return err
	}
	if len(out) != len(dst) {
		return errSize
	}
	copy(dst, out) // Free unless the decoder moved to a buffer of its own.
	return nil
}

func decompressSnappy(dst, src []byte) error {
	if size, err := s2.DecodedLen(src); err != nil || size != len(dst) {
		return errSize
	}
	_, err := s2.Decode(dst, src)
	return err
}

func decompressGzip(dst, src []byte) error {
	reader, ok := gzipReaders.Get().(*gzip.Reader)
	if !ok {
		reader = new(gzip.Reader)
	}
	defer gzipReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return readExactly(dst, reader)
}

func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	// Reading on to the end also verifies the stream's checksum.
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return errSize
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func decompressLZ4(dst, src []byte) error {
	size, err := lz4.UncompressBlock(src, dst)
	if err == nil && size != len(dst) {
		return errSize
	}
	return err
}

// decompressHadoopLZ4 reads frames of a size and then blocks, each after its own size.
func decompressHadoopLZ4(dst, src []byte) error {
	for len(src) >= 4 {
		size := int64(binary.BigEndian.Uint32(src))
		if size > int64(len(dst)) {
			return errSize
		}
		frame := dst[:size]
		for dst, src = dst[size:], src[4:]; len(frame) > 0; {
			if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
				return errSize
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:end], frame)
			if err != nil {
				return err
			}
			frame, src = frame[n:], src[end:]
		}
	}
	if len(dst) > 0 {
		return errSize
	}
	return nil
}
