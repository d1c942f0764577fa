package v20

import (
	"encoding/binary"
	"math"

	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// ends are the end offsets of a page of strings or lists.
type ends struct {
	in         *container.Input
	buffer     container.Extent
	adjustment uint64
	// total is the number of bytes or items that the offsets point into.
	total int
}

// run is some consecutive strings or lists, which span size bytes or items from start on.
type run struct {
	start, size int
	ends        []int32 // counted from start
	nulls       []bool  // nil if there are none
}

func (p pageParser) ends(encoding wire.Message, adjustment uint64, total int) (*ends, error) {
	buffer, err := p.plain(encoding, 8*endSize)
	if err == nil && adjustment == 0 {
		err = wire.Corrupt("a page has no null adjustment")
	}
	return &ends{in: p.in, buffer: buffer, adjustment: adjustment, total: total}, err
}

func (e *ends) read(from, count int) (run, error) {
	before := min(from, 1) // a value starts where the one before it ends
	stored, err := e.in.View(e.buffer, (from-before)*endSize, (count+before)*endSize)
	if err != nil {
		return run{}, err
	}
	var start uint64
	if before > 0 {
		start, stored = binary.LittleEndian.Uint64(stored)%e.adjustment, stored[endSize:]
	}
	r, previous := run{ends: make([]int32, count)}, start
	for i := range r.ends {
		end := binary.LittleEndian.Uint64(stored[i*endSize:])
		if end >= e.adjustment {
			if r.nulls == nil {
				r.nulls = make([]bool, count)
			}
			end, r.nulls[i] = end-e.adjustment, true
		}
		if end < previous || end > uint64(e.total) {
			return run{}, wire.Corrupt("the offsets of a page are out of order")
		}
		r.ends[i], previous = int32(end-start), end
	}
	r.start, r.size = int(start), int(previous-start)
	if r.size > math.MaxInt32 {
		return run{}, e.in.Budget.Fits(r.size)
	}
	return r, nil
}

// appendEnds appends the stored form of the values between offsets.
func appendEnds(stored []byte, offsets []int32, nulls []bool, adjustment int) []byte {
	for i, end := range offsets[1:] {
		value := uint64(end - offsets[0])
		if nulls != nil && nulls[i] {
			value += uint64(adjustment)
		}
		stored = binary.LittleEndian.AppendUint64(stored, value)
	}
	return stored
}
