// Package v20 reads and writes the pages of Lance format 2.0, the one that Hudi writes.
//
// Every field has a column. A list's column holds where each list ends in the
// columns of its items. A struct's holds nothing, so a struct cannot be null.
package v20

import "github.com/parkalake/parka/formats/lance/internal/wire"

// The arms of the message ArrayEncoding.
const (
	armFlat          = 1
	armNullable      = 2
	armFixedSizeList = 3
	armList          = 4
	armStruct        = 5
	armBinary        = 6
	armDictionary    = 7
	armFSST          = 8
	armPackedStruct  = 9
)

// The arms of the message Nullable.
const (
	noNulls   = 1
	someNulls = 2
	allNulls  = 3
)

// endSize is the bytes in an end offset, which says where a string or list ends
// within its page. A null adds an adjustment that exceeds every true offset.
const endSize = 8

func flatEncoding(bits, buffer int) wire.Built {
	return wire.Arm(armFlat, wire.New().Int(1, bits).Bytes(2, wire.New().Int(1, buffer)))
}

func withoutNulls(encoding wire.Built) wire.Built {
	return wire.Arm(armNullable, wire.Arm(noNulls, wire.Arm(1, encoding)))
}

// withNulls takes the validity from buffer 0.
func withNulls(encoding wire.Built) wire.Built {
	return wire.Arm(armNullable, wire.Arm(someNulls, wire.Arm(1, flatEncoding(1, 0)).Bytes(2, encoding)))
}

func onlyNulls() wire.Built { return wire.Arm(armNullable, wire.Arm(allNulls, nil)) }

// binaryEncoding takes the end offsets from the given buffer and the bytes from the next.
func binaryEncoding(buffer, adjustment int) wire.Built {
	ends := withoutNulls(flatEncoding(8*endSize, buffer))
	return wire.Arm(armBinary, wire.Arm(1, ends).Bytes(2, flatEncoding(8, buffer+1)).Int(3, adjustment))
}
