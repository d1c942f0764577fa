package logfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
)

type longestRead struct {
	*bytes.Reader
	size int
}

func (r *longestRead) ReadAt(p []byte, offset int64) (int, error) {
	r.size = max(r.size, len(p))
	return r.Reader.ReadAt(p, offset)
}

func TestALongListOfDeletesIsReadInPieces(t *testing.T) {
	want := make([]string, 9000)
	for i := range want {
		want[i] = fmt.Sprint(i, strings.Repeat("k", i%50*i%50*40))
	}
	log := AppendKeyDeletes(nil, "1", "", "p", want)
	source := &longestRead{Reader: bytes.NewReader(log)}
	var got []string
	for block, err := range Blocks(source, int64(len(log))) {
		if err != nil {
			t.Fatal(err)
		}
		for batch, err := range block.Deletes() {
			if err != nil {
				t.Fatal(err)
			}
			for row := range int(batch.NumRows()) {
				got = append(got, batch.Column(0).(*array.String).Value(row))
			}
		}
	}
	if !slices.Equal(got, want) || source.size > len(log)/2 {
		t.Errorf("got %d of %d keys, reading up to %d of %d bytes at once", len(got), len(want), source.size, len(log))
	}
}
