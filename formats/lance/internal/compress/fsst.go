package compress

import (
	"encoding/binary"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Symbols is the table of FSST, which replaces common substrings with one-byte codes.
type Symbols struct {
	enabled bool
	symbols [256]uint64
	lengths [256]uint8 // 0 for a code that is not in use
}

const (
	symbolSize = 8
	escape     = 255
)

// ParseSymbols reads a symbol table: a header, the symbols, then their lengths.
func ParseSymbols(table []byte) (*Symbols, error) {
	const headerSize = 8
	if len(table) < headerSize || string(table[4:headerSize]) != "TSSF" || len(table) < headerSize+int(table[0])*(symbolSize+1) {
		return nil, wire.Corrupt("an FSST symbol table is malformed")
	}
	s, count, body := &Symbols{enabled: table[3]&1 != 0}, int(table[0]), table[headerSize:]
	for i := range count {
		s.symbols[i], s.lengths[i] = binary.LittleEndian.Uint64(body[i*symbolSize:]), body[count*symbolSize+i]
		if s.lengths[i] > symbolSize {
			return nil, wire.Corrupt("an FSST symbol is %d bytes long", s.lengths[i])
		}
	}
	return s, nil
}

// Expand decodes each of the values.
func (s *Symbols) Expand(v values.Values, limit *budget.Budget) (values.Values, error) {
	if !s.enabled {
		return v, nil
	}
	offsets, size := make([]int32, v.Len+1), 0
	for i := range v.Len {
		length, ok := s.measure(v.At(i))
		if !ok {
			return v, wire.Corrupt("a value has an unknown FSST code")
		}
		size += length
		offsets[i+1] = int32(size)
	}
	if err := limit.Allow(size); err != nil {
		return v, err
	}
	// A symbol is stored as a whole word, so the last one needs room to spare.
	data, codes, filled := make([]byte, size+symbolSize), v.Bytes(), 0
	for i := 0; i < len(codes); i++ {
		if code := codes[i]; code == escape {
			i++
			data[filled] = codes[i]
			filled++
		} else {
			binary.LittleEndian.PutUint64(data[filled:], s.symbols[code])
			filled += int(s.lengths[code])
		}
	}
	v.Data, v.Offsets = data[:size], offsets
	return v, nil
}

func (s *Symbols) measure(codes []byte) (size int, ok bool) {
	for i := 0; i < len(codes); i++ {
		switch length := s.lengths[codes[i]]; {
		case length > 0:
			size += int(length)
		case codes[i] == escape && i+1 < len(codes):
			i++
			size++
		default:
			return 0, false
		}
	}
	return size, true
}
