package avrocodec

import "encoding/binary"

// read appends one value to each column from b[p:]. It returns the position
// after them, or the column at which it failed.
func (d *Decoder) read(columns []column, b []byte, p int) (next int, failed *column) {
	for i := range columns {
		c := &columns[i]
		if len(c.skipped) > 0 {
			p = skip(c.skipped, b, p)
		}
		if uint(p) >= uint(len(b)) {
			return bad, c
		}
		if c.nullable {
			if p++; b[p-1] != c.valueTag {
				if b[p-1] != c.nullTag || !d.grow(c.node.nullSize) {
					return bad, c
				}
				c.appendNull()
				continue
			}
		}
		switch c.op {
		case opBytes:
			p = c.readBytes(b, p)
		case opLong:
			var n int64
			n, p = Long(b, p)
			binary.LittleEndian.PutUint64(c.extend(8), uint64(n))
		case opInt:
			p = c.readInt(b, p)
		case opFixed:
			p = c.readFixed(b, p)
		case opBool:
			p = c.readBool(b, p)
		case opDecimal:
			p = c.readDecimal(b, p)
		case opEnum:
			p = d.readEnum(c, b, p)
		case opList:
			p = d.readList(c, b, p)
		case opStruct:
			p, _ = d.read(c.children, b, p)
		}
		if c.length++; p < 0 {
			return bad, c
		}
	}
	return p, nil
}

func (d *Decoder) grow(size int64) bool {
	d.growth += size
	return d.growth <= maxRowGrowth
}

func (c *column) readBytes(b []byte, p int) int {
	var start, end int
	if p < len(b) && b[p]&0x81 == 0 {
		start, end = p+1, p+1+int(b[p]>>1)
	} else {
		start, end = Span(b, p)
	}
	if uint(end) > uint(len(b)) {
		return bad
	}
	copy(c.extend(end-start), b[start:end])
	c.offsets = append(c.offsets, int32(len(c.data)))
	return end
}

func (c *column) readInt(b []byte, p int) int {
	n, p := Long(b, p)
	if n != int64(int32(n)) {
		return bad
	}
	binary.LittleEndian.PutUint32(c.extend(4), uint32(n))
	return p
}

func (c *column) readFixed(b []byte, p int) int {
	switch {
	case c.size > len(b)-p:
		return bad
	case c.size == 8:
		*(*[8]byte)(c.extend(8)) = [8]byte(b[p:])
	default:
		copy(c.extend(c.size), b[p:])
	}
	return p + c.size
}

func (c *column) readBool(b []byte, p int) int {
	if p >= len(b) || b[p] > 1 {
		return bad
	}
	if b[p] == 1 {
		c.data = setBit(c.data, c.length)
	}
	return p + 1
}

func (c *column) readDecimal(b []byte, p int) int {
	start, end := p, p+c.size
	if c.size == 0 {
		start, end = Span(b, p)
	}
	if end < 0 || end > len(b) || !putArrowDecimal(c.extend(decimalWidth), b[start:end]) {
		return bad
	}
	return end
}

func (d *Decoder) readEnum(c *column, b []byte, p int) int {
	index, p := Long(b, p)
	symbols := c.node.symbols
	if uint64(index) >= uint64(len(symbols)) || !d.grow(int64(len(symbols[index]))) {
		return bad
	}
	c.data = append(c.data, symbols[index]...)
	c.offsets = append(c.offsets, int32(len(c.data)))
	return p
}

func (d *Decoder) readList(c *column, b []byte, p int) int {
	for {
		var count int
		if count, p = BlockCount(b, p); count == 0 {
			c.offsets = append(c.offsets, int32(c.children[0].length))
			return p
		}
		for ; count > 0 && p >= 0; count-- {
			p, _ = d.read(c.children, b, p)
		}
	}
}
