package container

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Lance has no checksums, so one wrong byte in a page reads as another value. The
// seal is a second global buffer, which other readers leave alone. It follows the pages:
//
//	magic | CRC-32C of each chunk of the pages | CRC-32C of those sums and all that follows the seal
const (
	sealMagic = "PARKACRC"
	chunkSize = 4 << 10
	sumSize   = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sealSize(pagesEnd int64) int64 {
	return int64(len(sealMagic)) + (pagesEnd+chunkSize-1)/chunkSize*sumSize + sumSize
}

// chunkSums sums a stream chunk by chunk.
type chunkSums struct {
	sums []byte
	open uint32
	used int
}

func (c *chunkSums) add(data []byte) {
	for len(data) > 0 {
		n := min(len(data), chunkSize-c.used)
		c.open, c.used, data = crc32.Update(c.open, castagnoli, data[:n]), c.used+n, data[n:]
		if c.used == chunkSize {
			c.endChunk()
		}
	}
}

func (c *chunkSums) endChunk() {
	if c.used > 0 {
		c.sums, c.open, c.used = binary.LittleEndian.AppendUint32(c.sums, c.open), 0, 0
	}
}

func (c *chunkSums) seal(following []byte) []byte {
	c.endChunk()
	return binary.LittleEndian.AppendUint32(append([]byte(sealMagic), c.sums...), tailSum(c.sums, following))
}

func tailSum(sums, following []byte) uint32 {
	return crc32.Update(crc32.Checksum(sums, castagnoli), castagnoli, following)
}

// unseal checks the file's metadata and keeps the pages' sums, if the buffer is a seal.
func (f *File) unseal(end *tail, buffer Extent) error {
	if buffer.Size != sealSize(buffer.Position) {
		return nil
	}
	if err := end.reach(buffer.Position); err != nil {
		return err
	}
	sealed := end.bytes[buffer.Position-end.start:]
	if !bytes.HasPrefix(sealed, []byte(sealMagic)) {
		return nil
	}
	sums := sealed[len(sealMagic) : buffer.Size-sumSize]
	if binary.LittleEndian.Uint32(sealed[buffer.Size-sumSize:]) != tailSum(sums, sealed[buffer.Size:]) {
		return wire.Corrupt("its metadata fails its checksum")
	}
	f.sums, f.pagesEnd = sums, buffer.Position
	return nil
}

// checkedAtOnce bounds the memory in which chunks wait to be checked.
const checkedAtOnce = 8 << 20

var chunkBuffers = sync.Pool{New: func() any { return new([]byte) }}

// readPages reads the whole chunks around a range of the pages, and checks them.
func (f *File) readPages(into []byte, position int64) error {
	if position+int64(len(into)) > f.pagesEnd {
		return f.readAt(into, position)
	}
	buffer := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(buffer)
	for piece := range slices.Chunk(into, checkedAtOnce) {
		start := position / chunkSize * chunkSize
		size := int(min((position+int64(len(piece))+chunkSize-1)/chunkSize*chunkSize, f.pagesEnd) - start)
		*buffer = slices.Grow((*buffer)[:0], size)[:size]
		if err := f.readAt(*buffer, start); err != nil {
			return err
		}
		at := start
		for chunk := range slices.Chunk(*buffer, chunkSize) {
			if crc32.Checksum(chunk, castagnoli) != binary.LittleEndian.Uint32(f.sums[at/chunkSize*sumSize:]) {
				return wire.Corrupt("the %d bytes at offset %d fail their checksum", len(chunk), at)
			}
			at += chunkSize
		}
		position += int64(copy(piece, (*buffer)[position-start:]))
	}
	return nil
}
