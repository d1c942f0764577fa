package sink

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/table"
)

// pick is some rows of one part.
type pick struct {
	part int
	rows []int32
}

func (b *batch) pickRow(picks []pick, row int) []pick {
	if len(picks) == 0 || row >= b.starts[picks[len(picks)-1].part]+len(b.parts[picks[len(picks)-1].part].Marks) {
		picks = append(picks, pick{part: b.partOf(row)})
	}
	last := &picks[len(picks)-1]
	last.rows = append(last.rows, int32(row-b.starts[last.part]))
	return picks
}

func (b *batch) addPick(ctx context.Context, tx *table.Tx, pick pick, deletes bool) (err error) {
	p := b.parts[pick.part]
	var selection columns.Selection
	for _, row := range pick.rows {
		selection.Add(0, int(row))
	}
	source := p.Rows
	if deletes {
		source = columns.Project(source, b.layout.Nullable().Select(b.layout.Named(slices.Concat(b.layout.Key, b.layout.Ordering))...).Arrow())
	}
	picked := &picked{rows: pick.rows, first: b.starts[pick.part]}
	if picked.RecordBatch, err = columns.GatherBatch([]arrow.RecordBatch{source}, selection); err != nil {
		return err
	}
	switch {
	case deletes:
		return tx.DeleteKeys(ctx, table.BatchesOf(picked))
	case picked.takeAbsent(p.Absent):
		return tx.UpsertPartial(ctx, table.BatchesOf(picked))
	default:
		return tx.Upsert(ctx, table.BatchesOf(picked))
	}
}

// picked is rows that tell the table where each came from, and which of its columns it lacks.
type picked struct {
	arrow.RecordBatch
	rows   []int32
	first  int
	absent [][]bool
}

// Origin numbers the rows of the whole batch from 1.
func (p *picked) Origin(row int) (file string, number, line int64) {
	return "", int64(p.first) + int64(p.rows[row]) + 1, 0
}

// Absent is nil for a column that every row has.
func (p *picked) Absent(column int) []bool {
	if p.absent == nil {
		return nil
	}
	return p.absent[column]
}

func (p *picked) takeAbsent(absent [][]bool) (some bool) {
	p.absent = make([][]bool, len(absent))
	for column, flags := range absent {
		for i := 0; flags != nil && i < len(p.rows); i++ {
			if !flags[p.rows[i]] {
				continue
			}
			if p.absent[column] == nil {
				p.absent[column] = make([]bool, len(p.rows))
			}
			p.absent[column][i], some = true, true
		}
	}
	return some
}
