package columns

import (
	"bytes"
	"math/bits"
	"sync"
	"testing"
)

// Arena lends buffers that go back together, so that a stream of batches need not
// clear and fault in new memory for each. One that is never released is garbage
// like any other. A nil Arena gives memory of the Go heap.
type Arena struct {
	lent []*[]byte
}

const (
	// Buffers outside these sizes are not worth pooling.
	leastLent, mostLent = 4 << 10, 64 << 20
	// leastSpoiled is the least size that has a class.
	leastSpoiled = 8
	// Sizes are rounded up to one of four steps between two powers of two.
	stepBits = 2
)

var idle [32 << stepBits]sync.Pool

// spoiling has small buffers lent too, and the start of each overwritten on its release,
// so that any test shows a use after that.
var spoiling, spoil = testing.Testing(), bytes.Repeat([]byte{0xA5}, leastLent)

// Bytes returns size bytes of unspecified content. Their spare capacity may be used.
func (a *Arena) Bytes(size int) []byte {
	if a == nil || size > mostLent || size < leastLent && (!spoiling || size < leastSpoiled) {
		return make([]byte, size)
	}
	class, rounded := classOf(size)
	buffer, _ := idle[class].Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, rounded))
	}
	a.lent = append(a.lent, buffer)
	return (*buffer)[:size]
}

func classOf(size int) (class, rounded int) {
	shift := bits.Len(uint(size-1)) - 1 - stepBits
	steps := (size-1)>>shift + 1
	return shift<<stepBits + steps, steps << shift
}

// Release ends the life of every buffer that was lent. The Arena may be used again.
func (a *Arena) Release() {
	if a == nil {
		return
	}
	for _, buffer := range a.lent {
		if spoiling {
			copy(*buffer, spoil)
		}
		class, _ := classOf(len(*buffer))
		idle[class].Put(buffer)
	}
	a.lent = nil
}

// ShortValue is the bytes that MoveShort moves.
const ShortValue = 64

// MoveShort copies a value of at most ShortValue bytes, and whatever follows it.
// It is in pieces of 16, since the compiler makes a call of any longer move.
func MoveShort(to, from *[ShortValue]byte) {
	*(*[16]byte)(to[0:]) = [16]byte(from[0:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	*(*[16]byte)(to[32:]) = [16]byte(from[32:])
	*(*[16]byte)(to[48:]) = [16]byte(from[48:])
}
