package container

import (
	"encoding/binary"

	"github.com/parkalake/parka/formats/lance/internal/values"
)

// BlobPlaceSize is the bytes in which a page says where a blob is: its position, then its size.
const BlobPlaceSize = 16

// ReadBlobs appends the blobs at the given places. One of size 0 is empty, and
// its position is a code that depends on the version; those are returned.
func (in *Input) ReadBlobs(out *values.Builder, places []byte) (codes []uint64, err error) {
	codes = make([]uint64, len(places)/BlobPlaceSize)
	extents, total := make([]Extent, len(codes)), 0
	for i := range extents {
		place := places[i*BlobPlaceSize:]
		position, size := binary.LittleEndian.Uint64(place), binary.LittleEndian.Uint64(place[8:])
		if size == 0 {
			codes[i] = position
			continue
		}
		if extents[i], err = in.Extent(position, size); err != nil {
			return nil, err
		}
		total += int(size)
		if err := in.Budget.Fits(total); err != nil {
			return nil, err
		}
	}
	data, ends, end, err := out.ExtendVariable(len(extents), total)
	if err != nil {
		return nil, err
	}
	for i, at := range extents {
		if err := in.readAt(data[:at.Size], at.Position); err != nil {
			return nil, err
		}
		data, end = data[at.Size:], end+int32(at.Size)
		ends[i] = end
	}
	return codes, nil
}
