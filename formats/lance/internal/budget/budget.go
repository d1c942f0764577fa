// Package budget bounds the memory that one read of a Lance file may take.
//
// A few stored bytes can stand for any number of nulls or repeats, so the size
// of a file does not bound the size of its rows. Decoders ask before they allocate.
package budget

import (
	"errors"
	"math"

	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// ErrSpent means that a batch of several rows is too large. Ask for fewer.
var ErrSpent = errors.New("the batch outgrew its budget")

const (
	batchLimit = 48 << 20
	// What cannot be split may take leastCeiling plus expansion times the file's size.
	leastCeiling = 128 << 20
	expansion    = 16
)

// Budget belongs to one read, and is not safe for concurrent use.
type Budget struct {
	ceiling     int // for what cannot be split: one row, one chunk, the open pages
	limit       int // for the current batch
	spent, held int
	// Allocate, unless nil, gives the memory of a batch's values, uncleared.
	Allocate func(size int) []byte
}

// New returns the budget for reading a file of the given size.
func New(fileSize int64) *Budget {
	ceiling := int(min(leastCeiling+expansion*min(fileSize, math.MaxInt32), math.MaxInt32))
	return &Budget{ceiling: ceiling, limit: ceiling}
}

// Begin starts a batch of the given number of rows.
func (b *Budget) Begin(rows int) {
	b.spent, b.limit = 0, batchLimit
	if rows == 1 {
		b.limit = b.ceiling
	}
}

// Spent returns the bytes that the current batch has taken.
func (b *Budget) Spent() int { return b.spent }

// Spend takes bytes that stay in the batch. For this and Fits, a nil Budget has no limit.
func (b *Budget) Spend(bytes int) error {
	if b == nil {
		return nil
	}
	b.spent += bytes
	return b.Fits(b.spent)
}

// Fits checks working memory that grows with the rows of the batch.
func (b *Budget) Fits(bytes int) error {
	switch {
	case b == nil || bytes <= b.limit:
		return nil
	case b.limit < b.ceiling:
		return ErrSpent
	default:
		return b.Allow(bytes)
	}
}

// Allow checks working memory that a smaller batch would need too.
func (b *Budget) Allow(bytes int) error {
	if bytes < 0 || bytes > b.ceiling {
		return wire.Unsupported("a row or page that expands to more than %d MiB", b.ceiling>>20)
	}
	return nil
}

// Ceiling returns the most that Allow allows.
func (b *Budget) Ceiling() int { return b.ceiling }

// Hold takes bytes that stay while a page is open, such as its dictionary.
func (b *Budget) Hold(bytes int) error {
	b.held += bytes
	return b.Allow(b.held)
}

// Held returns the bytes that open pages hold.
func (b *Budget) Held() int { return b.held }

// Release gives back bytes that Hold took.
func (b *Budget) Release(bytes int) { b.held -= bytes }
