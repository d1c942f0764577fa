package keycache

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"math/bits"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable"
)

const (
	// A bucket has between half of this and all of it, on average: a few kilobytes.
	bucketEntries = 256
	// Entries are sorted a lane at a time, which is a range of fingerprints small
	// enough for the processor's cache. There are at least as many as a chunk has.
	bucketsPerLaneBits = 6
	chunkBits          = 8

	writeBuffer = 256 << 10
	runSuffix   = ".sst"
)

// input is entries in buckets: a chunk in memory, or a run that is being merged.
type input struct {
	bits, stride int
	bucket       func(number int) ([]byte, error)
	// renumber has each piece's place in the new run, or -1 if it is left out.
	renumber []int32
}

// draft is a run that is about to be written.
type draft struct {
	catalog
	inputs  []input
	entries int
	sources map[source]int
}

// addPiece returns the piece's number.
func (d *draft) addPiece(from source, p piece) int32 {
	number, known := d.sources[from]
	if !known {
		if d.sources == nil {
			d.sources = map[source]int{}
		}
		number, d.Sources = len(d.Sources), append(d.Sources, from)
		d.sources[from] = number
	}
	p.Source = number
	d.Pieces, d.entries = append(d.Pieces, p), d.entries+p.Rows
	return int32(len(d.Pieces) - 1)
}

// write stores the draft as a run, which appears whole or not at all.
func (s *Session) write(ctx context.Context, d *draft) error {
	d.Meaning, d.Bits, d.Stride = s.meaning, bits.Len(uint(d.entries/bucketEntries)), textAt
	for _, in := range d.inputs {
		d.Stride = max(d.Stride, in.stride)
	}
	name := s.runPrefix() + rand.Text()
	file, err := s.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	table := sstable.NewWriter(writable{bufio.NewWriterSize(file, min(writeBuffer, d.entries*d.Stride))}, sstable.WriterOptions{
		TableFormat: sstable.TableFormatPebblev2, Compression: sstable.NoCompression, BlockSize: 1 << 10, IndexBlockSize: 4 << 10,
	})
	if err = errors.Join(guarded(func() error { return d.writeTo(ctx, table) }), table.Close(), file.Close()); err == nil {
		err = s.folder.Rename(name, name+runSuffix)
	}
	if err != nil {
		_ = s.folder.Remove(name)
	}
	return err
}

func (d *draft) writeTo(ctx context.Context, table *sstable.Writer) (err error) {
	laneBits := min(d.Bits, max(chunkBits, d.Bits-bucketsPerLaneBits))
	ends := make([]int, 1<<(d.Bits-laneBits))
	var gathered, sorted, key []byte
	for lane := range 1 << laneBits {
		gathered = gathered[:0]
		for i := range d.inputs {
			if gathered, err = d.inputs[i].appendLane(gathered, d.Stride, lane, laneBits); err != nil {
				return err
			}
		}
		sorted = d.sort(sorted, gathered, ends)
		start := 0
		for i, end := range ends {
			key = bucketKey(key, lane*len(ends)+i)
			if err := table.Set(key, sorted[start:end]); err != nil {
				return err
			}
			start = end
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(&d.catalog); err != nil {
		return err
	}
	return table.Set(catalogKey, encoded.Bytes())
}

// appendLane appends the entries of a lane that are kept, with the new run's stride and piece numbers.
func (in *input) appendLane(to []byte, stride, lane, laneBits int) ([]byte, error) {
	first, count := lane>>max(0, laneBits-in.bits), 1<<max(0, in.bits-laneBits)
	for number := first * count; number < (first+1)*count; number++ {
		entries, err := in.bucket(number)
		if err != nil {
			return nil, err
		}
		to = slices.Grow(to, len(entries)/in.stride*stride)
		for ; len(entries) > 0; entries = entries[in.stride:] {
			if piece := in.renumber[le.Uint16(entries[pieceAt:])]; piece >= 0 && prefix(le.Uint64(entries), laneBits) == lane {
				to = to[:len(to)+stride]
				entry := to[len(to)-stride:]
				moveEntry(entry, entries[:in.stride])
				le.PutUint16(entry[pieceAt:], uint16(piece))
			}
		}
	}
	return to, nil
}

// sort puts a lane's entries in the order of their buckets, and sets where each of those ends.
func (d *draft) sort(sorted, entries []byte, ends []int) []byte {
	stride, bits, mask := d.Stride, d.Bits, len(ends)-1
	clear(ends)
	for at := 0; at < len(entries); at += stride {
		ends[prefix(le.Uint64(entries[at:]), bits)&mask] += stride
	}
	sumBefore(ends)
	sorted = slices.Grow(sorted[:0], len(entries))[:len(entries)]
	for at := 0; at < len(entries); at += stride {
		next := &ends[prefix(le.Uint64(entries[at:]), bits)&mask]
		moveEntry(sorted[*next:*next+stride], entries[at:at+stride])
		*next += stride
	}
	return sorted
}

// sumBefore turns sizes into starts.
func sumBefore[T int | int32](sizes []T) {
	var sum T
	for i, size := range sizes {
		sizes[i], sum = sum, sum+size
	}
}
