package keycache

import (
	"context"
	"math/bits"
	"slices"
	"sort"

	"github.com/parkalake/parka/internal/parallel"
)

// keysPerTask is the least that is worth another goroutine.
const keysPerTask = 256

// Find returns every version of the keys in those of files that are covered, in no
// order. If it meets damage it reports false, and from then on fewer files are covered.
func (s *Session) Find(ctx context.Context, keys, files []string, threads int) (_ []Hits, ok bool, _ error) {
	numbers := s.numbered(files)
	if len(numbers) == 0 {
		return nil, true, nil
	}
	runs := slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return numbers[r] == nil })
	sought, shares := newSought(keys, s.seed()), min(parallel.Threads(threads), 1+len(keys)/keysPerTask)
	hits, failed := make([]Hits, len(runs)*shares), make([]bool, len(runs)*shares)
	err := parallel.Each(ctx, threads, len(hits), func(ctx context.Context, i int) error {
		r := runs[i/shares]
		j := join{sought: sought, run: r, files: numbers[r], hits: &hits[i]}
		failed[i] = guarded(func() error { return j.buckets(ctx, i%shares<<r.Bits/shares, (i%shares+1)<<r.Bits/shares) }) != nil
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	var damaged []*run
	for i, r := range runs {
		if slices.Contains(failed[i*shares:][:shares], true) {
			damaged = append(damaged, r)
		}
	}
	if len(damaged) > 0 {
		s.cache.Discarded.Add(int64(len(damaged)))
		s.drop(damaged)
		return nil, false, nil
	}
	return hits, true, nil
}

// sought is keys in the order of their fingerprints, as a run's buckets are, so
// that a join walks through both.
type sought struct {
	keys []soughtKey
	// The first bits of a hash pick a slot. It has where its keys start, and a
	// mask with a bit for each, by which nearly every other entry is turned away.
	bits   int
	starts []int32
	masks  []uint32
}

type soughtKey struct {
	hash   uint64
	check  uint32
	number int32
}

func newSought(keys []string, seed uint64) *sought {
	s := &sought{keys: make([]soughtKey, len(keys)), bits: bits.Len(uint(len(keys)))}
	s.starts, s.masks = make([]int32, 1<<s.bits+1), make([]uint32, 1<<s.bits)
	prints, next := make([]fingerprint, len(keys)), s.starts[1:]
	for i, key := range keys {
		prints[i] = fingerprintOf(key, seed)
	}
	for _, p := range prints {
		next[prefix(p.hash, s.bits)]++
	}
	sumBefore(next)
	for i, p := range prints {
		at := &next[prefix(p.hash, s.bits)]
		s.keys[*at] = soughtKey{p.hash, p.check, int32(i)}
		*at++
	}
	for i, key := range s.keys {
		s.masks[prefix(key.hash, s.bits)] |= 1 << (key.hash % 32)
		for ; i > 0 && s.keys[i-1].hash > key.hash; i-- {
			s.keys[i], s.keys[i-1] = s.keys[i-1], key
		}
	}
	return s
}

// join looks for keys in one run.
type join struct {
	*sought
	run *run
	// files has the caller's number for the file of each piece, or -1.
	files []int32
	hits  *Hits
}

// buckets reads those in a range that some key falls in.
func (j *join) buckets(ctx context.Context, from, to int) error {
	c := cursor{run: j.run}
	defer c.close()
	first := sort.Search(len(j.keys), func(i int) bool { return prefix(j.keys[i].hash, j.run.Bits) >= from })
	for _, key := range j.keys[first:] {
		number := prefix(key.hash, j.run.Bits)
		if number < from {
			continue
		}
		if number >= to || ctx.Err() != nil {
			break
		}
		entries, err := c.bucket(number)
		if err != nil {
			return err
		}
		j.sift(entries)
		from = number + 1
	}
	return nil
}

func (j *join) sift(entries []byte) {
	stride, bits, masks := j.run.Stride, j.bits, j.masks
	for at := 0; at < len(entries); at += stride {
		if hash := le.Uint64(entries[at:]); masks[prefix(hash, bits)]&(1<<(hash%32)) != 0 {
			j.match(hash, entries[at:at+stride])
		}
	}
}

func (j *join) match(hash uint64, entry []byte) {
	slot := prefix(hash, j.bits)
	for _, key := range j.keys[j.starts[slot]:j.starts[slot+1]] {
		if key.hash != hash || key.check != le.Uint32(entry[checkAt:]) {
			continue
		}
		if piece := le.Uint16(entry[pieceAt:]); j.files[piece] >= 0 {
			row, version := readEntry(entry)
			j.hits.Add(key.number, j.files[piece], j.run.Pieces[piece].First+int64(row), version)
		}
	}
}
