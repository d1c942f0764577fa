package sliceio

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
)

// loan is rows, and the arena that holds their memory if one does. Whoever has
// done with the rows may release it, and nobody has to.
type loan struct {
	rows  arrow.RecordBatch
	arena *columns.Arena
	// untouched, in a rewrite, stands in place of rows.
	untouched *untouched
}

type emitter = func(loan) error

// lender gives each batch of a stream an arena of its own.
type lender struct{ arena *columns.Arena }

func (l *lender) allocate(size int) []byte {
	if l.arena == nil {
		l.arena = new(columns.Arena)
	}
	return l.arena.Bytes(size)
}

func (l *lender) lend(rows arrow.RecordBatch) (made loan) {
	made, l.arena = loan{rows: rows, arena: l.arena}, nil
	return made
}

// newArena is nil where the rows are likely to be the caller's for good.
func (r *reader) newArena() *columns.Arena {
	if r.query.Lend || r.query.Filter != nil {
		return new(columns.Arena)
	}
	return nil
}

// choose returns some rows of a loan in its place.
func (r *reader) choose(from loan, rows columns.Selection) (loan, error) {
	if len(rows.Spans) == 1 && 2*int64(rows.Rows) > from.rows.NumRows() {
		start := int64(rows.Spans[0].Start)
		return loan{rows: from.rows.NewSlice(start, start+int64(rows.Rows)), arena: from.arena}, nil
	}
	defer from.arena.Release()
	arena := r.newArena()
	chosen, err := arena.CopyBatch([]arrow.RecordBatch{from.rows}, rows)
	return loan{rows: chosen, arena: arena}, err
}

// emitPicks gathers rows and hands them over. Spent is the arena of the last source, if it has one.
func (r *reader) emitPicks(kept *picks, spent *columns.Arena, emit emitter) error {
	if base := kept.wholeBase(); base != nil {
		return emit(loan{rows: base, arena: spent})
	}
	arena := r.newArena()
	rows, err := kept.gather(arena)
	if spent.Release(); err != nil {
		return err
	}
	return emit(loan{rows: rows, arena: arena})
}

// finishing filters and projects merged rows on their way to emit.
func (r *reader) finishing(emit emitter) emitter {
	return func(merged loan) error {
		if merged.untouched != nil {
			return emit(merged)
		}
		result := loan{rows: columns.Project(merged.rows, r.result), arena: merged.arena}
		if r.query.Filter != nil {
			selected, err := r.query.Filter.Select(merged.rows)
			if err != nil {
				return err
			}
			if result, err = r.choose(result, selected); err != nil {
				return err
			}
		}
		if result.rows.NumRows() == 0 {
			result.arena.Release()
			return nil
		}
		return emit(result)
	}
}
