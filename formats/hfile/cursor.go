package hfile

import (
	"bytes"
	"encoding/binary"
	"sort"
)

// maxReadAhead bounds what a cursor that goes from block to block reads at once.
const maxReadAhead = 4 << 20

// Cursor walks a file's entries in order. It starts before the first, and only goes forward.
type Cursor struct {
	file *File
	// path holds, for each level of the index from the root down, the pointers yet to be followed.
	path [][]pointer
	// block is what remains of the data block that ends at blockEnd.
	block    []byte
	blockEnd int64
	// ahead is what has been read of the file from blockEnd on, and stride how much to read next.
	ahead  []byte
	stride int64

	key, value []byte
	valid      bool
	seen       int64
	skipped    bool
	err        error
}

// Cursor returns a new cursor.
func (f *File) Cursor() *Cursor { return &Cursor{file: f, path: [][]pointer{f.root}} }

// Key returns the present entry's key. It stays valid, and must not be changed.
func (c *Cursor) Key() []byte { return c.key }

// Value returns the present entry's value. It stays valid, and must not be changed.
func (c *Cursor) Value() []byte { return c.value }

// Err returns what stopped the cursor, if that was not the end of the file.
func (c *Cursor) Err() error { return c.err }

// Next moves to the next entry, and reports whether there is one.
func (c *Cursor) Next() bool { return c.advance(nil) }

// SkipTo moves to the first entry whose key is not below target, unless the
// cursor is there or further already, and reports whether there is one. To find
// the keys with a prefix, skip to the prefix and go on while they have it.
func (c *Cursor) SkipTo(target []byte) bool {
	if c.valid && bytes.Compare(c.key, target) >= 0 {
		return true
	}
	for level := len(c.path) - 1; level >= 0; level-- {
		if rest := c.path[level]; len(rest) > 0 && bytes.Compare(rest[0].key, target) < 0 {
			c.path, c.block, c.skipped = c.path[:level+1], nil, true
		}
	}
	for c.advance(target) {
		if bytes.Compare(c.key, target) >= 0 {
			return true
		}
	}
	return false
}

// advance passes over whole blocks that lie below target.
func (c *Cursor) advance(target []byte) bool {
	for c.err == nil && len(c.block) == 0 && len(c.path) > 0 {
		c.err = c.descend(target)
	}
	switch c.valid = false; {
	case c.err != nil:
	case len(c.block) > 0:
		c.err = c.readEntry()
		c.valid = c.err == nil
	case !c.skipped && c.seen != c.file.Len():
		c.err = corrupt("the HFile has %d entries, and its trailer says %d", c.seen, c.file.Len())
	}
	return c.valid
}

// descend follows one pointer, or leaves a level that has none left.
func (c *Cursor) descend(target []byte) error {
	level := len(c.path) - 1
	rest := c.path[level]
	if len(rest) == 0 {
		c.path = c.path[:level]
		return nil
	}
	// Entries with the target's key may begin in the block before the first that is named for it.
	chosen := max(0, sort.Search(len(rest), func(i int) bool { return bytes.Compare(rest[i].key, target) >= 0 })-1)
	c.path[level], c.skipped = rest[chosen+1:], c.skipped || chosen > 0
	magic := intermediateMagic
	switch below := int(c.file.trailer[fieldLevels]) - len(c.path); {
	case below <= 0:
		return c.readData(rest[chosen])
	case below == 1:
		magic = leafMagic
	}
	payload, err := c.file.blockAt(rest[chosen].offset, rest[chosen].size, magic)
	if err != nil {
		return err
	}
	pointers, err := parseBranch(payload)
	c.path = append(c.path, pointers)
	return err
}

// readData reads further ahead the longer the cursor goes on without a jump.
func (c *Cursor) readData(p pointer) (err error) {
	gap := p.offset - c.blockEnd
	switch {
	case gap < 0:
		return corrupt("the index leads back to offset %d", p.offset)
	case gap <= int64(len(c.ahead))-p.size:
		c.ahead = c.ahead[gap:]
	default:
		if gap > int64(len(c.ahead))+p.size {
			c.stride = 0
		}
		size := max(p.size, min(c.stride, c.file.size-trailerSize-p.offset))
		if c.ahead, err = c.file.read(p.offset, size); err != nil {
			return err
		}
		c.stride = min(maxReadAhead, 4*size)
	}
	c.block, err = c.file.payload(c.ahead[:p.size], p.offset, dataMagic)
	c.ahead, c.blockEnd = c.ahead[p.size:], p.offset+p.size
	return err
}

var errEntry = corrupt("an entry in a data block is malformed")

// readEntry reads the lengths of a cell's key and value, those two, and what HBase puts after them.
func (c *Cursor) readEntry() error {
	const head = 8
	if len(c.block) < head {
		return errEntry
	}
	keyEnd := head + int64(binary.BigEndian.Uint32(c.block))
	end := keyEnd + int64(binary.BigEndian.Uint32(c.block[4:]))
	if end > int64(len(c.block)) {
		return errEntry
	}
	key, ok := rowOf(c.block[head:keyEnd])
	rest := c.block[end:]
	if ok && c.file.tagged {
		var tags []byte
		if tags, ok = rowOf(rest); ok { // they are framed as a row is
			rest = rest[2+len(tags):]
		}
	}
	if ok && c.file.sequenced {
		_, rest, ok = cutVInt(rest)
	}
	if !ok {
		return errEntry
	}
	if bytes.Compare(key, c.key) < 0 {
		return corrupt("key %q follows the greater key %q", key, c.key)
	}
	c.key, c.value, c.block = key, c.block[keyEnd:end:end], rest
	c.seen++
	return nil
}
