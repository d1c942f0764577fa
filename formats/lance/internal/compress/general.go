package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Scheme is a general-purpose compression, by its number in format 2.1.
type Scheme int

// The schemes that Lance has.
const (
	LZ4  Scheme = 1
	Zstd Scheme = 2
)

// The most that one stored byte can stand for.
const (
	lz4Ratio  = 255
	zstdRatio = 32 << 10
)

var (
	zstdMagic   = []byte{0x28, 0xb5, 0x2f, 0xfd}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})
)

// Decompress returns the content of a compressed buffer, which starts with its raw size.
func (s Scheme) Decompress(data []byte, limit *budget.Budget) ([]byte, error) {
	var size, ratio uint64
	switch {
	case len(data) == 0:
		return nil, nil
	case s == LZ4 && len(data) >= 4:
		size, ratio, data = uint64(binary.LittleEndian.Uint32(data)), lz4Ratio, data[4:]
	case s == Zstd && bytes.HasPrefix(data, zstdMagic):
		return decompressBareZstd(data, limit)
	case s == Zstd && len(data) >= 8:
		size, ratio, data = binary.LittleEndian.Uint64(data), zstdRatio, data[8:]
	default:
		return nil, wire.Corrupt("a compressed buffer is cut short")
	}
	if size > uint64(len(data))*ratio {
		return nil, wire.Corrupt("%d compressed bytes cannot hold %d", len(data), size)
	}
	if size == 0 {
		return nil, nil
	}
	if err := limit.Allow(int(size)); err != nil {
		return nil, err
	}
	raw, err := s.decompress(data, make([]byte, size))
	if err != nil {
		return nil, wire.Corrupt("a buffer does not decompress: %v", err)
	}
	if uint64(len(raw)) != size {
		return nil, wire.Corrupt("a buffer decompresses to %d bytes, not %d", len(raw), size)
	}
	return raw, nil
}

func (s Scheme) decompress(data, into []byte) ([]byte, error) {
	if s == LZ4 {
		size, err := lz4.UncompressBlock(data, into)
		return into[:max(size, 0)], err
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(data, into[:0])
}

// decompressBareZstd reads the frames without a size that early releases wrote.
func decompressBareZstd(data []byte, limit *budget.Budget) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(limit.Ceiling())))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	switch raw, err := decoder.DecodeAll(data, nil); {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, limit.Allow(limit.Ceiling() + 1)
	case err != nil:
		return nil, wire.Corrupt("a buffer does not decompress: %v", err)
	default:
		return raw, nil
	}
}
