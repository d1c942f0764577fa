package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// A read that misses fetches leastAhead bytes, and up to mostAhead while reads go on in order.
	leastAhead = 1 << 20
	mostAhead  = 8 << 20
	// An open file holds at most spansPerFile, and all of them together aheadBudget
	// bytes beyond their first reads. Past that a read fetches only what it needs.
	spansPerFile = 32
	aheadBudget  = 128 << 20
	// A read of more than mostAhead is made in pieces of that size.
	piecesAtOnce = 4
)

// objectReader turns many small reads into few requests.
type objectReader struct {
	*object
	ctx  context.Context
	name string
	// first came with the opening, and is kept.
	first *span

	mu     sync.Mutex
	spans  []*span // oldest first
	closed bool
}

// span is a part of a file that is held, or on its way.
type span struct {
	start   int64
	content []byte
	ready   chan struct{}
	err     error // set before ready is closed
}

func (s *span) end() int64              { return s.start + int64(len(s.content)) }
func (s *span) holds(offset int64) bool { return s.start <= offset && offset < s.end() }

func (b *bucket) Open(ctx context.Context, name string) (Reader, error) {
	file, err := b.openReader(ctx, name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (b *bucket) openReader(ctx context.Context, name string) (*objectReader, error) {
	key, err := b.key(name)
	if err != nil {
		return nil, err
	}
	if key == b.root {
		return nil, b.failure("open", name, fs.ErrNotExist)
	}
	o, start, content, err := b.open(ctx, key)
	if err != nil {
		return nil, b.failure("open", name, err)
	}
	return &objectReader{object: o, ctx: ctx, name: name, first: &span{start: start, content: content}}, nil
}

func (r *objectReader) Size() int64 { return r.size }

func (r *objectReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.drop(func(*span) bool { return true })
	return nil
}

func (r *objectReader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, r.bucket.failure("read", r.name, errors.New("negative offset"))
	}
	for within := int(max(0, min(int64(len(p)), r.size-offset))); n < within; {
		got, err := r.readSome(p[n:within], offset+int64(n))
		if err != nil {
			return n, r.bucket.failure("read", r.name, err)
		}
		n += got
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *objectReader) readSome(p []byte, offset int64) (int, error) {
	if r.first.holds(offset) {
		return copy(p, r.first.content[offset-r.first.start:]), nil
	}
	s, isNew := r.spanAt(offset, int64(len(p)))
	if s == nil {
		return len(p), r.readPieces(p, offset)
	}
	if isNew {
		if s.err = r.read(r.ctx, s.content, s.start); s.err != nil {
			r.mu.Lock()
			r.drop(func(other *span) bool { return other == s })
			r.mu.Unlock()
		}
		close(s.ready)
	}
	if <-s.ready; s.err != nil {
		return 0, s.err
	}
	return copy(p, s.content[offset-s.start:]), nil
}

// spanAt returns the span that holds an offset. If it is new the caller fills it,
// and if it is nil the caller reads for itself.
func (r *objectReader) spanAt(offset, needed int64) (s *span, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	length, limit := int64(leastAhead), r.size
	if r.first.start > offset {
		limit = r.first.start
	}
	var before *span
	for _, held := range r.spans {
		switch {
		case held.holds(offset):
			return held, false
		case held.start > offset:
			limit = min(limit, held.start)
		case held.end() == offset:
			before, length = held, min(max(length, 2*int64(len(held.content))), mostAhead)
		}
	}
	if len(r.spans) == spansPerFile && before == nil {
		before = r.spans[0]
	}
	r.drop(func(held *span) bool { return held == before })
	if length = min(max(length, 2*needed), mostAhead, limit-offset); needed >= mostAhead || r.closed {
		return nil, false
	}
	if r.bucket.heldAhead.Add(length) > aheadBudget {
		r.bucket.heldAhead.Add(-length)
		return nil, false
	}
	s = &span{start: offset, content: make([]byte, length), ready: make(chan struct{})}
	r.spans = append(r.spans, s)
	return s, true
}

func (r *objectReader) drop(unwanted func(*span) bool) {
	r.spans = slices.DeleteFunc(r.spans, func(s *span) bool {
		if !unwanted(s) {
			return false
		}
		r.bucket.heldAhead.Add(-int64(len(s.content)))
		return true
	})
}

func (r *objectReader) readPieces(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(r.ctx)
	group.SetLimit(piecesAtOnce)
	for at := 0; at < len(p); at += mostAhead {
		group.Go(func() error { return r.read(ctx, p[at:min(len(p), at+mostAhead)], offset+int64(at)) })
	}
	return group.Wait()
}
