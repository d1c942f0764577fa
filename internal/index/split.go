package index

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
)

// Shares is every version in some slices, in a temporary file, by keyset.ShareOf its key.
// A write that goes through its keys a share at a time then reads the table only once.
type Shares struct {
	numbering
	threads int
	file    *spill.File

	mu     sync.Mutex
	blocks [][]spill.Block // by share
}

// A block is worth its framing from the smaller size on.
const leastBlock, mostBlock = 8 << 10, 256 << 10

// Split reads the slices' keys, within a third of the table's memory. The caller closes the result.
func Split(ctx context.Context, t *sliceio.Table, in []filegroup.Slice, shares, threads int) (*Shares, error) {
	s := &Shares{numbering: number(in), threads: threads, file: t.Memory.NewFile(), blocks: make([][]spill.Block, shares)}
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

// Locate is the package's Locate. It reads the shares that the keys fall in.
func (s *Shares) Locate(ctx context.Context, keys *keyset.Set) (keyset.Groups[Holding], error) {
	var blocks []spill.Block
	taken := make([]bool, len(s.blocks))
	for _, key := range keys.Keys() {
		if share := keyset.ShareOf(key, len(taken)); !taken[share] {
			blocks, taken[share] = append(blocks, s.blocks[share]...), true
		}
	}
	found := make([]keycache.Hits, parallel.Threads(s.threads))
	err := parallel.Each(ctx, s.threads, len(found), func(ctx context.Context, worker int) error {
		for i := worker; i < len(blocks) && ctx.Err() == nil; i += len(found) {
			batch, err := blocks[i].Read()
			if err != nil {
				return err
			}
			sift(batch.Column(0).(*array.String).Value(0), keys, &found[worker])
		}
		return nil
	})
	if err != nil {
		return keyset.Groups[Holding]{}, err
	}
	return s.holdings(ctx, keys.Len(), blocksOf(found), s.threads)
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
		number, text := v.Rank.Parts()
		share := keyset.ShareOf(key, len(s.buffers))
		if len(s.buffers[share])+recordHeader+len(key)+len(text) > s.blockSize {
			if err := s.flush(share); err != nil {
				return err
			}
		}
		b := le.AppendUint32(le.AppendUint32(s.buffers[share], uint32(len(key))), uint32(len(text)))
		b = le.AppendUint64(le.AppendUint32(le.AppendUint32(b, uint32(file)), s.row), uint64(number))
		s.buffers[share] = append(append(append(b, byte(v.Kind), listed), key...), text...)
		s.row++
	}
	return nil
}

func (s *splitter) flush(share int) error {
	if len(s.buffers[share]) == 0 {
		return nil
	}
	block, err := s.file.Append(columns.Batch(columns.Strings([]string{string(s.buffers[share])})))
	s.buffers[share] = s.buffers[share][:0]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks[share] = append(s.blocks[share], block)
	return err
}

// sift looks for many records' keys at once, since nearly all are there and each is a miss of the processor's cache.
func sift(records string, keys *keyset.Set, found *keycache.Hits) {
	var starts []int
	stored := columns.NewTextBuilder(len(records)/(2*recordHeader), recordHeader)
	for at := 0; at < len(records); {
		header := []byte(records[at : at+recordHeader])
		keyEnd := at + recordHeader + int(le.Uint32(header))
		starts, stored.Bytes = append(starts, at), append(stored.Bytes, records[at+recordHeader:keyEnd]...)
		stored.End()
		at = keyEnd + int(le.Uint32(header[4:]))
	}
	for _, hit := range keys.FindAll(stored.Array(), nil) {
		record := records[starts[hit.Row]:]
		header := []byte(record[:recordHeader])
		text := record[recordHeader+le.Uint32(header):][:le.Uint32(header[4:])]
		rank := merge.RankOf(int64(le.Uint64(header[16:])), text).Detached()
		found.Add(hit.ID, int32(le.Uint32(header[8:])), int64(le.Uint32(header[12:])), keycache.Version{Rank: rank, Kind: merge.Kind(header[24]), Listed: header[25] == 1})
	}
}
