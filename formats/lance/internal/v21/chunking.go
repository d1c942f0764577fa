package v21

import (
	"math"
	"sort"

	"github.com/parkalake/parka/formats/lance/internal/values"
)

const (
	maxChunkSlots = 4096
	// A read of one row fetches a whole chunk, so chunks are no larger than this unless they must be.
	usualChunkBytes = 16 << 10
	// The limits of a chunk's size word in 2.1 and in 2.2.
	maxSmallChunkBytes = 32 << 10
	maxLargeChunkBytes = math.MaxInt32 - chunkAlignment
	// maxChunkEntries is the most levels whose size fits the chunk's header.
	maxChunkEntries = math.MaxUint16 / 2
)

// place is a position in a run, as an entry and the number of slots before it.
type place struct{ entry, slot int }

// chunker cuts a run into chunks. All but the last of a page must have a power
// of two of slots, at least 2, and end with the entry of the last slot.
type chunker struct {
	run
	bits     int
	maxBytes int
	// slotEntries has the entry of each slot, as far as they are known, if there are lists.
	slotEntries []int32
	scanned     int
}

func (c *chunker) streams() int { return min(c.layers.lists, 1) + min(c.layers.maxDefinition(), 1) }

// afterSlots returns the place just after the given number of slots.
func (c *chunker) afterSlots(slots int) place {
	if c.layers.lists == 0 {
		return place{slots, slots}
	}
	for len(c.slotEntries) < slots {
		c.scan()
	}
	return place{int(c.slotEntries[slots-1]) + 1, slots}
}

// atEntry returns the place just before the given entry.
func (c *chunker) atEntry(entry int) place {
	if c.layers.lists == 0 {
		return place{entry, entry}
	}
	for c.scanned < entry {
		c.scan()
	}
	return place{entry, sort.Search(len(c.slotEntries), func(i int) bool { return int(c.slotEntries[i]) >= entry })}
}

// scan goes only as far as it is asked to, since a run may end up as many short pages.
func (c *chunker) scan() {
	if c.levels.stop(c.scanned) >= c.layers.slotStop {
		c.slotEntries = append(values.Grow(c.slotEntries, 1), int32(c.scanned))
	}
	c.scanned++
}

func (c *chunker) fits(from, to place, limit int) bool {
	entries, slots := to.entry-from.entry, to.slot-from.slot
	size := values.BitmapSize(slots * c.bits)
	if c.bits == 0 {
		size = lengthWidth*(slots+1) + int(c.values.Offsets[to.slot]-c.values.Offsets[from.slot])
	}
	const header = 2 * chunkAlignment
	size = header + c.streams()*padded(2*entries, chunkAlignment) + padded(size, chunkAlignment)
	return size <= limit && slots <= maxChunkSlots && entries <= maxChunkEntries
}

// plan returns the ends of the chunks of a page that holds as many leading rows
// as it can, or nothing if it cannot hold the first.
func (c *chunker) plan() []place {
	end := place{c.levels.len, c.values.Len}
	var ends []place
	for {
		var from place
		if len(ends) > 0 {
			from = ends[len(ends)-1]
		}
		if c.fits(from, end, usualChunkBytes) {
			return append(ends, end)
		}
		if next, ok := c.fullChunk(from, end); ok {
			ends = append(ends, next)
			continue
		}
		if c.fits(from, end, c.maxBytes) {
			return append(ends, end)
		}
		// End the page with the last row that still fits, and take back the chunks that go beyond it.
		reach := sort.Search(min(end.entry-from.entry, maxChunkEntries+1), func(n int) bool {
			return !c.fits(from, c.atEntry(from.entry+n+1), c.maxBytes)
		})
		if end = c.atEntry(c.levels.rowAround(from.entry + reach)); end.entry == 0 {
			return nil
		}
		for len(ends) > 0 && ends[len(ends)-1].slot >= end.slot {
			ends = ends[:len(ends)-1]
		}
	}
}

// fullChunk finds a chunk that is not the last, and so leaves at least one slot.
func (c *chunker) fullChunk(from, end place) (place, bool) {
	for slots := maxChunkSlots; slots >= 2; slots /= 2 {
		if from.slot+slots >= end.slot {
			continue
		}
		if to := c.afterSlots(from.slot + slots); c.fits(from, to, usualChunkBytes) || slots == 2 && c.fits(from, to, c.maxBytes) {
			return to, true
		}
	}
	return place{}, false
}
