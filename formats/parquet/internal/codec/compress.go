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
	// way is what paid at the last trial.
	way way
}

// way is a manner of making a zstd frame.
type way uint8

const (
	byMatches way = iota
	byHuffman
	byLanes
)

const (
	// tinyPage is the size below which zstd's tables outweigh what they save.
	tinyPage = 64
	// trialPage is the size from which a page says something about its column.
	trialPage = 16 << 10
	// trialEvery is the pages from one trial to the next.
	trialEvery = 32
)

// Compress returns the compressed page, in the memory of scratch if that is large enough.
func (c *Compressor) Compress(scratch, page []byte, records Records) ([]byte, error) {
	switch c.Codec {
	case format.Snappy:
		return s2.EncodeSnappy(scratch[:cap(scratch)], page), nil
	case format.Gzip:
		return appendGzip(scratch[:0], page)
	default:
		return c.appendZstd(scratch[:0], page, records)
	}
}

// appendZstd leaves out the search for matches in columns that gain little from
// it, such as UUIDs, numbers and counters. A trial of every way decides.
func (c *Compressor) appendZstd(dst, page []byte, records Records) ([]byte, error) {
	if len(page) >= trialPage {
		if c.pages++; c.pages%trialEvery == 1 {
			return c.appendTrial(dst, page, records)
		}
	}
	if c.way == byLanes {
		if l, found := findLanes(page, records); found {
			return l.appendFrame(dst, page), nil
		}
	}
	if len(page) < tinyPage || c.way == byHuffman {
		return appendHuffmanFrame(dst, page), nil
	}
	return appendMatchedFrame(dst, page)
}

func (c *Compressor) appendTrial(dst, page []byte, records Records) ([]byte, error) {
	all, err := appendMatchedFrame(dst, page)
	if err != nil {
		return nil, err
	}
	matched := len(all)
	best, tolerated := all, matched+matched/8
	c.way = byMatches
	if all = appendHuffmanFrame(all, page); len(all)-matched <= tolerated {
		c.way, best, tolerated = byHuffman, all[matched:], len(all)-matched
	} else {
		tolerated = max(tolerated, matched+len(page)/16) // lanes are several times as fast as matches
	}
	if l, found := findLanes(page, records); found {
		if laned := l.appendFrame(all, page)[len(all):]; len(laned) <= tolerated {
			c.way, best = byLanes, laned
		}
	}
	return append(all[:0], best...), nil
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
