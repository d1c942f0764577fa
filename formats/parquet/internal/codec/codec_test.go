package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/parkalake/parka/internal/errs"
)

func randomPage(rng *rand.Rand, size, symbols int) []byte {
	page := make([]byte, size)
	for i := range page {
		page[i] = byte(rng.IntN(symbols))
	}
	return page
}

func wantPage(t *testing.T, codec format.CompressionCodec, stored, page []byte) {
	t.Helper()
	got := make([]byte, len(page), len(page)+64)
	if err := Decompress(codec, got, stored); err != nil || !bytes.Equal(got, page) {
		t.Fatalf("%s page of %d bytes differs: %v", codec, len(page), err)
	}
	for _, size := range []int{len(page) - 1, len(page) + 1} {
		if err := Decompress(codec, got[:size], stored); !errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("%s page of %d bytes passed for %d: %v", codec, len(page), size, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{1, tinyPage, minHuffmanBlock, blockSize, blockSize + 1, 3*blockSize + 5000} {
		for _, symbols := range []int{1, 2, 16, 256} {
			page := randomPage(rng, size, symbols)
			wantPage(t, format.Zstd, appendHuffmanFrame(nil, page), page)
			for _, codec := range []format.CompressionCodec{format.Zstd, format.Snappy, format.Gzip} {
				stored, err := (&Compressor{Codec: codec}).Compress(nil, page, Records{})
				if err != nil {
					t.Fatal(err)
				}
				wantPage(t, codec, stored, page)
			}
		}
	}
}

func TestTrialsFollowTheData(t *testing.T) {
	random := randomPage(rand.New(rand.NewPCG(1, 0)), trialPage, 16)
	c := Compressor{Codec: format.Zstd}
	numbers := lanedPage(rand.New(rand.NewPCG(1, 0)), Records{Size: 8}, trialPage, 0, 3)
	for _, step := range []struct {
		page []byte
		way  way
	}{{random, byHuffman}, {bytes.Repeat(random[:256], trialPage/256), byMatches}, {numbers, byLanes}, {random, byHuffman}} {
		for range trialEvery {
			if _, err := c.Compress(nil, step.page, Records{Size: 8}); err != nil || c.way != step.way {
				t.Fatalf("page %d: the way is %d, %v", c.pages, c.way, err)
			}
		}
	}
}

func TestLZ4WithAndWithoutHadoopFrames(t *testing.T) {
	page := bytes.Repeat([]byte("parquet "), 100)
	block := make([]byte, lz4.CompressBlockBound(len(page)))
	size, err := lz4.CompressBlock(page, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	frame := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(page))), uint32(size))
	wantPage(t, format.Lz4, bytes.Repeat(append(frame, block[:size]...), 2), bytes.Repeat(page, 2))
	wantPage(t, format.Lz4, block[:size], page)
}

// lanedPage returns random bytes, and then records that differ from each other in some lanes.
func lanedPage(rng *rand.Rand, r Records, count, from, to int) []byte {
	page, record, symbols := randomPage(rng, r.Start, 4), randomPage(rng, r.Size, 256), 2<<rng.IntN(8)
	for range count {
		copy(record[from:], randomPage(rng, to-from, symbols))
		page = append(page, record...)
	}
	return page
}

func TestLanesRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for size := leastMatch + 1; size <= mostRecord; size++ {
		for range 3 {
			least, most := max(1, size-mostMatch), min(mostLiterals, size-leastMatch)
			width, r := least+rng.IntN(most-least+1), Records{Start: rng.IntN(1 << rng.IntN(18)), Size: size}
			from := rng.IntN(size - width + 1)
			page := lanedPage(rng, r, (trialPage+rng.IntN(1<<rng.IntN(19)))/size+1, from, from+width)
			l, found := findLanes(page, r)
			if !found || l.from != from || l.to != from+width {
				t.Fatalf("lanes %d to %d of %+v were found as %+v", from, from+width, r, l)
			}
			wantPage(t, format.Zstd, l.appendFrame(nil, page), page)
			// A difference anywhere, even in the last byte, is either kept or declined.
			page[len(page)-1-rng.IntN(2*size)] ^= 0x80
			if l, found = findLanes(page, r); found {
				wantPage(t, format.Zstd, l.appendFrame(nil, page), page)
			}
		}
	}
}
