package write

import (
	"errors"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/spill"
)

// piece is a run of the input's rows.
type piece struct {
	op Op
	// rows has no rows while they are in block.
	rows  arrow.RecordBatch
	block spill.Block
	count int64
	// origin is nil for rows from memory.
	origin origin
	// sparse is nil but for partial rows that differ in their columns.
	sparse sparse
	// sound means that its variants have been checked.
	sound bool
	// filled means that each row has taken in the ones before it.
	filled bool
	// start is the piece's first row within its batch, and before the number of
	// rows in the stream ahead of that batch.
	start, before int64
	// first numbers the piece's first row in the whole input. A piece of a share,
	// whose rows were not neighbours, has ordinals instead.
	first    int64
	ordinals []int64
}

func (p piece) hasRows() bool { return p.op != Delete && p.op != erase }

// origin is a batch that knows where in a file each of its rows stood.
type origin interface {
	Origin(row int) (file string, number, line int64)
}

func (p *piece) position(row int64) (file string, number, line int64) {
	if p.origin != nil {
		return p.origin.Origin(int(p.start + row))
	}
	return "", p.before + p.start + row + 1, 0
}

// place turns the row of an InputError, counted within the piece, into its place in the input.
func (p *piece) place(err error) error {
	var bad *errs.InputError
	if !errors.As(err, &bad) {
		return err
	}
	placed := *bad
	placed.File, placed.Row, placed.Line = p.position(max(bad.Row, 1) - 1)
	return &placed
}

// loaded returns the piece with its rows in memory, which may be the arena's.
func (p piece) loaded(arena *columns.Arena) (_ piece, err error) {
	if p.block != (spill.Block{}) {
		p.rows, err = p.block.Lend(arena)
		p.block = spill.Block{}
	}
	return p, err
}

// spillTo moves the rows to a file, and lets go of all that refers to their batch.
func (p *piece) spillTo(file *spill.File) error {
	block, err := file.Append(p.rows)
	if err != nil {
		return err
	}
	if p.sparse != nil {
		flags := make(absences, p.rows.NumCols())
		for column := range flags {
			if absent := p.sparse.Absent(column); absent != nil {
				flags[column] = absent[p.start:]
			}
		}
		p.sparse = flags
	}
	if p.origin != nil {
		p.origin = stretchesOf(p)
	}
	p.block, p.rows, p.before, p.start = block, columns.Empty(p.rows.Schema()), p.before+p.start, 0
	return nil
}

// absences is a sparse batch without its values.
type absences [][]bool

func (a absences) Absent(column int) []bool { return a[column] }

// stretch is rows of one file that follow each other, a line each or without lines.
type stretch struct {
	row          int
	file         string
	number, line int64
}

func (s stretch) Origin(row int) (file string, number, line int64) {
	ahead := int64(row - s.row)
	if s.line > 0 {
		line = s.line + ahead
	}
	return s.file, s.number + ahead, line
}

// stretches is an origin without its batch.
type stretches []stretch

func stretchesOf(p *piece) (all stretches) {
	for row := range int(p.count) {
		next := stretch{row: row}
		next.file, next.number, next.line = p.position(int64(row))
		if len(all) > 0 {
			if file, number, line := all[len(all)-1].Origin(row); next == (stretch{row, file, number, line}) {
				continue
			}
		}
		all = append(all, next)
	}
	return all
}

func (all stretches) Origin(row int) (file string, number, line int64) {
	return all[sort.Search(len(all), func(i int) bool { return all[i].row > row })-1].Origin(row)
}

// scattered is the origin of rows that were picked from all over the input.
type scattered struct {
	pieces   []piece
	ordinals []int64
}

func (s scattered) Origin(row int) (file string, number, line int64) {
	ordinal := s.ordinals[row]
	p := &s.pieces[sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].first > ordinal })-1]
	return p.position(ordinal - p.first)
}
