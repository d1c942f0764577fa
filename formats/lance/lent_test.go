package lance_test

import (
	"bytes"
	"path"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func allBytes(dst []byte, data arrow.ArrayData) []byte {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			dst = append(dst, buffer.Bytes()...)
		}
	}
	for _, child := range data.Children() {
		dst = allBytes(dst, child)
	}
	return dst
}

// Even the bytes under a null count: a writer may copy them to another file.
func TestNothingOfLentMemoryShowsInABatch(t *testing.T) {
	lent := 0
	dirty := func(size int) []byte {
		lent += size
		return bytes.Repeat([]byte{0xa5}, size)
	}
	for _, name := range lanceFixtures() {
		if refusals[path.Dir(name)] != nil {
			continue
		}
		f := must(open(must(fixtures())[name]))
		read := func(allocate func(int) []byte) (all []byte) {
			for batch, err := range f.ReadInto(t.Context(), 1, 1000, nil, allocate) {
				for _, column := range must(batch, err).Columns() {
					all = allBytes(all, column.Data())
				}
			}
			return all
		}
		if !bytes.Equal(read(dirty), read(nil)) {
			t.Errorf("%s reads otherwise into lent memory", name)
		}
	}
	if lent == 0 {
		t.Error("no memory was asked for")
	}
}
