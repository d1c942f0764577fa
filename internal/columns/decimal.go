package columns

import (
	"encoding/binary"
	"math"
)

// BigEndian128 reads a two's complement integer that must fit in 128 bits.
func BigEndian128(value []byte) (low, high uint64, ok bool) {
	if len(value) == 16 {
		return binary.BigEndian.Uint64(value[8:]), binary.BigEndian.Uint64(value), true
	}
	if len(value) > 0 && value[0] >= 0x80 {
		low, high = math.MaxUint64, math.MaxUint64
	}
	sign := int64(high)
	for _, b := range value {
		if int64(high)>>55 != sign {
			return 0, 0, false
		}
		low, high = low<<8|uint64(b), high<<8|low>>56
	}
	return low, high, true
}
