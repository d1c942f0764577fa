package chunk

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
)

// Content says what a column's bytes mean, as far as their order depends on it.
type Content uint8

// The kinds of content.
const (
	// Natural values are ordered by their physical type, and bytes as unsigned.
	Natural Content = iota
	// Text is UTF-8, and so must its bounds be.
	Text
	// Decimal values are big-endian and signed.
	Decimal
	// Opaque values get no statistics and no dictionary.
	Opaque
)

// maxBound is the length at which the bounds of byte arrays are cut.
const maxBound = 128

// bounds tracks the least and greatest values of a chunk.
type bounds struct {
	column   Column
	content  Content
	min, max []byte
	any, nan bool
}

func (b *bounds) add(values *Values) {
	if values.Count == 0 || b.content == Opaque {
		return
	}
	switch data := values.bytes(b.column.Width); b.column.Type {
	case format.Int32:
		addNumbers[int32](b, data)
	case format.Int64:
		addNumbers[int64](b, data)
	case format.Float:
		addNumbers[float32](b, data)
	case format.Double:
		addNumbers[float64](b, data)
	default:
		b.addBytes(values)
	}
	b.any = true
}

func addNumbers[T int32 | int64 | float32 | float64](b *bounds, data []byte) {
	values := arrow.GetData[T](data)
	least, greatest := values[0], values[0]
	if b.any {
		least, greatest = arrow.GetData[T](b.min)[0], arrow.GetData[T](b.max)[0]
	}
	for _, value := range values {
		if value >= least && value <= greatest {
			continue
		}
		least, greatest = min(least, value), max(greatest, value) // Both keep a NaN.
	}
	b.nan = math.IsNaN(float64(least))
	// Readers expect the bounds of floats to take in both zeros.
	var zero T
	if least == 0 {
		least = -zero
	}
	if greatest == 0 {
		greatest = zero
	}
	b.min, b.max = arrow.GetBytes([]T{least}), arrow.GetBytes([]T{greatest})
}

func (b *bounds) addBytes(values *Values) {
	var sign uint64
	if b.content == Decimal {
		sign = 1 << 63
	}
	least := values.At(0, b.column.Width)
	greatest := least
	if b.any {
		least, greatest = b.min, b.max
	}
	low, high := columns.Leading(least, len(least))^sign, columns.Leading(greatest, len(greatest))^sign
	for i := range values.Count {
		data, size := values.span(i, b.column.Width)
		key := columns.Leading(data, size) ^ sign
		if key > low && key < high {
			continue
		}
		value := data[:size]
		if key > high || key == high && bytes.Compare(value, greatest) > 0 {
			greatest, high = value, key
		} else if key < low || key == low && bytes.Compare(value, least) < 0 {
			least, low = value, key
		}
	}
	if b.column.Width == 0 { // One byte over the limit shows that a bound was cut.
		least, greatest = least[:min(len(least), maxBound+1)], greatest[:min(len(greatest), maxBound+1)]
	}
	b.min, b.max = bytes.Clone(least), bytes.Clone(greatest)
}

// statistics leaves the bounds out if there is a NaN, which they could not express.
func (b *bounds) statistics(nulls int64) thrift.Null[meta.Statistics] {
	if b.content == Opaque {
		return thrift.Null[meta.Statistics]{}
	}
	s := meta.Statistics{Nulls: thrift.New(nulls)}
	if !b.any || b.nan || b.column.Width > maxBound {
		return thrift.New(s)
	}
	least, greatest := b.min, b.max
	s.MinExact, s.MaxExact = thrift.New(len(least) <= maxBound), thrift.New(len(greatest) <= maxBound)
	if !s.MinExact.V {
		least = b.shorten(least)
	}
	if !s.MaxExact.V {
		if greatest = b.successor(b.shorten(greatest)); greatest == nil {
			return thrift.New(meta.Statistics{Nulls: s.Nulls})
		}
	}
	s.Min, s.Max = thrift.New(string(least)), thrift.New(string(greatest))
	return thrift.New(s)
}

func (b *bounds) shorten(value []byte) []byte {
	size := maxBound
	for b.content == Text && size > 0 && !utf8.RuneStart(value[size]) {
		size--
	}
	return value[:size]
}

// successor returns a value above all that begin with start, or nil if there is none.
func (b *bounds) successor(start []byte) []byte {
	for len(start) > 0 {
		last, size := rune(start[len(start)-1]), 1
		if b.content == Text {
			last, size = utf8.DecodeLastRune(start)
		}
		start = start[:len(start)-size]
		switch {
		case b.content != Text && last < math.MaxUint8:
			return append(start, byte(last+1))
		case b.content == Text && last != utf8.RuneError && last < utf8.MaxRune:
			// A surrogate is spelled as U+FFFD, which is greater still.
			return utf8.AppendRune(start, last+1)
		}
	}
	return nil
}
