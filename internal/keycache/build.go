package keycache

import (
	"context"
	"crypto/rand"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
)

// runBytes bounds a new run. Two are in memory at most: one filling, one being written.
const runBytes, leastRunBytes = 32 << 20, 256 << 10

// Builder adds data files to the cache. It is safe for concurrent use. It reports
// no errors, since a file that it fails to add is merely not covered.
type Builder struct {
	session *Session
	lock    *flock.Flock
	reading string
	limit   int

	mu      sync.Mutex
	pending *draft
	chunks  [][]byte // of pending
	size    int
	spare   [][]byte
	// full counts the runs that reached the limit.
	full int

	// writing is taken with mu held, so that a full draft holds everyone up until the last is written.
	writing sync.Mutex
	failed  bool
}

// Build starts a builder that keeps to about the given memory. It returns nil if
// another one is at work, or the folder cannot be written. The caller closes it.
func (s *Session) Build(memory int64) *Builder {
	if s.folder == nil {
		if s.cache.create() != nil {
			return nil
		}
		if s.folder, _ = os.OpenRoot(s.cache.Folder()); s.folder == nil {
			return nil
		}
	}
	lock := flock.New(filepath.Join(s.cache.Folder(), lockFile), flock.SetPermissions(fileMode))
	if held, _ := lock.TryLock(); !held {
		return nil
	}
	return &Builder{session: s, lock: lock, reading: rand.Text(), limit: int(min(runBytes, max(leastRunBytes, memory/2))), pending: &draft{}}
}

// Close lets another builder start. What Finish has not written is lost.
func (b *Builder) Close() { _ = b.lock.Unlock() }

// Keys is a column of keys.
type Keys interface {
	Len() int
	Value(row int) string
}

// Add takes consecutive versions of a file, which has the given number before them.
func (b *Builder) Add(ctx context.Context, file string, first int64, keys Keys, version func(row int) Version) {
	scratch := scratches.Get().(*scratch)
	defer scratches.Put(scratch)
	for start := 0; start < keys.Len(); start += maxPieceRows {
		rows, longest := min(maxPieceRows, keys.Len()-start), 0
		scratch.prints, scratch.versions = slices.Grow(scratch.prints[:0], rows)[:rows], slices.Grow(scratch.versions[:0], rows)[:rows]
		for row, seed := 0, b.session.seed(); row < rows; row++ {
			scratch.prints[row], scratch.versions[row] = fingerprintOf(keys.Value(start+row), seed), version(start+row)
			_, text := scratch.versions[row].Rank.Parts()
			longest = max(longest, len(text))
		}
		if longest > maxText || first+int64(keys.Len()) > math.MaxUint32 {
			return // the gap leaves the file uncovered
		}
		chunk := b.buffer(rows * strideFor(longest))
		b.add(ctx, file, piece{First: first + int64(start), Rows: rows}, chunk, scratch.encode(chunk, strideFor(longest)))
	}
}

// Seal says how many versions a file has in all. It is covered once each has been added.
func (b *Builder) Seal(ctx context.Context, file string, versions int64, note string) {
	b.add(ctx, file, piece{First: versions, Note: note}, nil, input{})
}

// scratch is a piece on its way to becoming a chunk.
type scratch struct {
	prints   []fingerprint
	versions []Version
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// encode fills a chunk with the entries, in buckets.
func (s *scratch) encode(chunk []byte, stride int) input {
	bounds := make([]int32, 1<<chunkBits+1)
	next := bounds[1:]
	for _, key := range s.prints {
		next[prefix(key.hash, chunkBits)] += int32(stride)
	}
	sumBefore(next)
	for row, key := range s.prints {
		at := &next[prefix(key.hash, chunkBits)]
		putEntry(chunk[*at:int(*at)+stride], key, row, &s.versions[row])
		*at += int32(stride)
	}
	return input{bits: chunkBits, stride: stride, bucket: func(number int) ([]byte, error) { return chunk[bounds[number]:bounds[number+1]], nil }}
}

func (b *Builder) buffer(size int) []byte {
	b.mu.Lock()
	var buffer []byte
	if last := len(b.spare) - 1; last >= 0 {
		buffer, b.spare = b.spare[last], b.spare[:last]
	}
	b.mu.Unlock()
	if cap(buffer) < size {
		return make([]byte, size)
	}
	return buffer[:size]
}

// pieceOverhead counts a piece's bounds, and keeps a run within maxPieces.
const pieceOverhead = 1 << 10

func (b *Builder) add(ctx context.Context, file string, p piece, chunk []byte, in input) {
	b.mu.Lock()
	in.renumber = []int32{b.pending.addPiece(source{file, b.reading}, p)}
	if p.Rows > 0 {
		b.pending.inputs, b.chunks = append(b.pending.inputs, in), append(b.chunks, chunk)
	}
	if b.size += cap(chunk) + pieceOverhead; b.size < b.limit {
		b.mu.Unlock()
		return
	}
	b.writing.Lock()
	full, chunks := b.pending, b.chunks
	b.pending, b.chunks, b.size, b.full = &draft{}, nil, 0, b.full+1
	b.mu.Unlock()
	b.write(ctx, full)
	b.writing.Unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	b.spare = append(b.spare, chunks...)
}

func (b *Builder) write(ctx context.Context, d *draft) {
	if !b.failed && len(d.Pieces) > 0 {
		b.failed = b.session.write(ctx, d) != nil
	}
}

// Finish writes what is left, once nothing more is being added, and clears out
// all but the live files.
func (b *Builder) Finish(ctx context.Context, live []string) {
	b.write(ctx, b.pending)
	b.pending, b.chunks, b.spare = nil, nil, nil
	limit := math.MaxInt
	if b.full > 0 { // this call has paid enough
		limit = b.limit / textAt
	}
	b.session.tidy(ctx, live, limit)
}
