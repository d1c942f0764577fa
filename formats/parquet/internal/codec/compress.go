package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// Compressor compresses the pages of one column, and learns from them.
type Compressor struct {
	// Codec is Zstd, Snappy or Gzip.
	Codec format.CompressionCodec
	// pages counts those large enough to learn from.
	pages int
	// huffmanOnly means that searching for matches did not pay at the last trial.
	huffmanOnly bool
}

const (
	// tinyPage is the size below which zstd's tables outweigh what they save.
	tinyPage = 64
	// trialPage is the size from which a page says something about its column.
	trialPage = 16 << 10
	// trialEvery is the pages from one trial to the next.
	trialEvery = 16
)

// Compress returns the compressed page, in the memory of scratch if that is large enough.
func (c *Compressor) Compress(scratch, page []byte) ([]byte, error) {
	switch c.Codec {
	case format.Snappy:
		return s2.EncodeSnappy(scratch[:cap(scratch)], page), nil
	case format.Gzip:
		return appendGzip(scratch[:0], page)
	default:
		return c.appendZstd(scratch[:0], page)
	}
}

// appendZstd leaves out the search for matches in columns that gain nothing from
// it, such as UUIDs and random numbers. A trial of both ways decides.
func (c *Compressor) appendZstd(dst, page []byte) ([]byte, error) {
	trial := false
	if len(page) >= trialPage {
		trial = c.pages%trialEvery == 0
		c.pages++
	}
	if len(page) < tinyPage || c.huffmanOnly && !trial {
		return appendHuffmanFrame(dst, page), nil
	}
	matched, err := appendMatchedFrame(dst, page)
	if err != nil || !trial {
		return matched, err
	}
	both := appendHuffmanFrame(matched, page)
	huffman := both[len(matched):]
	if c.huffmanOnly = len(huffman) <= len(matched)+len(matched)/8; c.huffmanOnly {
		return append(both[:0], huffman...), nil
	}
	return both[:len(matched)], nil
}

var zstdEncoders, gzipWriters sync.Pool

func appendMatchedFrame(dst, page []byte) (_ []byte, err error) {
	encoder, ok := zstdEncoders.Get().(*zstd.Encoder)
	if !ok {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(512<<10), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return nil, err
		}
	}
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(page, dst), nil
}

func appendGzip(dst, page []byte) ([]byte, error) {
	writer, ok := gzipWriters.Get().(*gzip.Writer)
	if !ok {
		writer = gzip.NewWriter(nil)
	}
	defer gzipWriters.Put(writer)
	out := bytes.NewBuffer(dst)
	writer.Reset(out)
	if _, err := writer.Write(page); err != nil {
		return nil, err
	}
	err := writer.Close()
	return out.Bytes(), err
}
