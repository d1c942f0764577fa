package index

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/internal/text"
)

// Shares is every version in some slices, in a temporary file, by keyset.ShareOf its key.
// A write that goes through its keys a share at a time then reads the table only once.
type Shares struct {
	numbering
	file *spill.File

	mu     sync.Mutex
	blocks [][]spill.Block // by share
}

// A block is worth its framing from the smaller size on.
const leastBlock, mostBlock = 8 << 10, 256 << 10

// Split reads the slices' keys, within a third of the table's memory. The caller closes the result.
func Split(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, shares, threads int) (*Shares, error) {
	s := &Shares{numbering: number(in), file: t.Memory.NewFile(), blocks: make([][]spill.Block, shares)}
	splitters := make(chan *splitter, parallel.Threads(threads))
	for range cap(splitters) {
		size := t.Memory.Limit() / 3 / int64(shares*cap(splitters))
		splitters <- &splitter{Shares: s, blockSize: int(min(max(size, leastBlock), mostBlock)), buffers: make([][]byte, shares)}
	}
	err := parallel.Each(ctx, threads, len(in), func(ctx context.Context, i int) error {
		splitter := <-splitters
		defer func() { splitters <- splitter }()
		return splitter.addSlice(ctx, t, in[i], s.first[i])
	})
	for range cap(splitters) {
		splitter := <-splitters
		for share := 0; err == nil && share < shares; share++ {
			err = splitter.flush(share)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close deletes the temporary file.
func (s *Shares) Close() { s.file.Close() }

// Locate is the package's Locate, for keys of one share.
func (s *Shares) Locate(ctx context.Context, share int, keys *keyset.Set, threads int) (keyset.Groups[Holding], error) {
	blocks, found := s.blocks[share], make([]keycache.Hits, parallel.Threads(threads))
	for _, block := range blocks {
		block.Expect()
	}
	err := parallel.Each(ctx, threads, len(found), func(ctx context.Context, worker int) error {
		var arena columns.Arena
		var sifter sifter
		for i := worker; i < len(blocks) && ctx.Err() == nil; i += len(found) {
			records, err := blocks[i].Bytes(&arena)
			if err != nil {
				return err
			}
			sifter.sift(records, keys, &found[worker])
			arena.Release()
		}
		return nil
	})
	if err != nil {
		return keyset.Groups[Holding]{}, err
	}
	return s.holdings(ctx, keys.Len(), blocksOf(found), threads)
}

// splitter is one goroutine's unwritten records, by share.
type splitter struct {
	*Shares
	blockSize int
	buffers   [][]byte
	// row orders the versions of one slice.
	row uint32
}

func (s *splitter) addSlice(ctx context.Context, t *sliceio.Table, slice filegroup.Slice, file int32) error {
	s.row = 0
	_, err := t.LogVersions(ctx, slice.Logs, func(_ int, stretch sliceio.Stretch) error { return s.add(file+1, stretch) })
	if err != nil || slice.Base == nil {
		return err
	}
	base, err := basefile.Open(ctx, t.Store, *slice.Base)
	if err != nil {
		return err
	}
	defer base.Close()
	for part := 0; err == nil && part < base.Parts(); part++ {
		err = eachInPart(ctx, t, base, part, func(stretch sliceio.Stretch) error { return s.add(file, stretch) })
	}
	return err
}

// A record has the sizes of its key and of its rank's text, its file and its row in
// four bytes each, the rank's number in eight, its kind, whether it is listed, and then the two texts.
const recordHeader = 26

var le = binary.LittleEndian

func (s *splitter) add(file int32, stretch sliceio.Stretch) error {
	version, listed := versionsOf(stretch), byte(0)
	if stretch.Listed {
		listed = 1
	}
	for row := range stretch.Keys.Len() {
		key, v := stretch.Keys.Value(row), version(row)
		number, rankText := v.Rank.Parts()
		share := keyset.ShareOf(key, len(s.buffers))
		if len(s.buffers[share])+recordHeader+len(key)+len(rankText) > s.blockSize {
			if err := s.flush(share); err != nil {
				return err
			}
		}
		b := le.AppendUint32(le.AppendUint32(s.buffers[share], uint32(len(key))), uint32(len(rankText)))
		b = le.AppendUint64(le.AppendUint32(le.AppendUint32(b, uint32(file)), s.row), uint64(number))
		s.buffers[share] = append(append(append(b, byte(v.Kind), listed), key...), rankText...)
		s.row++
	}
	return nil
}

func (s *splitter) flush(share int) error {
	if len(s.buffers[share]) == 0 {
		return nil
	}
	block, err := s.file.AppendBytes(s.buffers[share])
	s.buffers[share] = s.buffers[share][:0]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks[share] = append(s.blocks[share], block)
	return err
}

// sifter is one goroutine's memory for going through records.
type sifter struct {
	starts []int
	hits   []keyset.Hit
}

// sift looks for many records' keys at once, since nearly all are there and each is a miss of the processor's cache.
func (s *sifter) sift(records []byte, keys *keyset.Set, found *keycache.Hits) {
	s.starts = s.starts[:0]
	for at := 0; at < len(records); at += recordHeader + int(le.Uint32(records[at:])+le.Uint32(records[at+4:])) {
		s.starts = append(s.starts, at)
	}
	s.hits = keys.FindEach(len(s.starts), func(row int) string {
		record := records[s.starts[row]:]
		return text.View(record[recordHeader:][:le.Uint32(record)])
	}, s.hits[:0])
	for _, hit := range s.hits {
		record := records[s.starts[hit.Row]:]
		rank := merge.RankOf(int64(le.Uint64(record[16:])), string(record[recordHeader+le.Uint32(record):][:le.Uint32(record[4:])]))
		found.Add(hit.ID, int32(le.Uint32(record[8:])), int64(le.Uint32(record[12:])), keycache.Version{Rank: rank, Kind: merge.Kind(record[24]), Listed: record[25] == 1})
	}
}
