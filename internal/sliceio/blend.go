package sliceio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/schema"
)

// blender keeps track of rows whose columns come from several versions of a key,
// under a partial update mode or after a partial-update block. No value is
// copied until the rows are gathered.
type blender struct {
	filling merge.Filling
	// lateFills means that a row which loses to an earlier one still gives it values.
	lateFills bool
	// stamps are the columns that such a row gives in any case.
	stamps  []int
	partial bool
	width   int
	gaps    [][]merge.Gaps // by source in Fold.rows, then by column
	blends  [][]merge.Cell
	scratch []merge.Cell
}

func (t *Table) newBlender(folded *schema.Schema) blender {
	b := blender{filling: t.Filling(), lateFills: t.Config.LateRowsFill, width: len(folded.Fields)}
	for column, field := range folded.Fields {
		if t.Config.LateRowsStamp && schema.IsMeta(field.Name) {
			b.stamps = append(b.stamps, column)
		}
	}
	return b
}

func (b *blender) active() bool { return b.partial || b.filling != merge.Filling{} }

func (b *blender) weight() int64 {
	const cell, header = 8, 24
	return int64(len(b.blends) * (b.width*cell + header))
}

// notePartial comes before each change. From a slice's first partial-update block
// on, Hudi fills absent columns only.
func (b *blender) notePartial(absent []bool) {
	if absent != nil && !b.partial {
		b.partial, b.lateFills, b.filling = true, true, merge.Filling{}
		clear(b.gaps)
	}
}

// setSource notes the gaps of the batch that is about to be folded.
func (b *blender) setSource(source int, batch arrow.RecordBatch, absent []bool) {
	b.gaps = append(b.gaps[:source], b.gapsOf(batch, absent))
}

func (b *blender) gapsOf(batch arrow.RecordBatch, absent []bool) []merge.Gaps {
	if batch == nil || !b.active() {
		return nil
	}
	gaps := make([]merge.Gaps, b.width)
	for column := range gaps {
		if gaps[column] = b.filling.Gaps(batch.Column(column)); absent != nil && absent[column] {
			gaps[column] = merge.Absent
		}
	}
	return gaps
}

func (b *blender) appendCells(cells []merge.Cell, e *entry) []merge.Cell {
	if e.blend > 0 {
		return append(cells, b.blends[e.blend-1]...)
	}
	for range b.width {
		cells = append(cells, merge.Cell{Source: e.source, Row: e.row})
	}
	return cells
}

// joined returns, in scratch, the cells of the row that two make.
func (b *blender) joined(scratch []merge.Cell, older, newer *entry, newerWins bool, gaps func(int32) []merge.Gaps) []merge.Cell {
	winner, loser := older, newer
	if newerWins {
		winner, loser = newer, older
	}
	cells := b.appendCells(b.appendCells(scratch[:0], winner), loser)
	if newerWins || b.lateFills {
		merge.Fill(cells[:b.width], cells[b.width:], gaps)
	}
	for _, column := range b.stamps {
		if !newerWins {
			cells[column] = cells[b.width+column]
		}
	}
	return cells[:b.width]
}

// join makes older the row that it and a row logged after it make.
func (b *blender) join(older *entry, newer entry) {
	newerWins := newer.Beats(older.Version)
	b.scratch = b.joined(b.scratch, older, &newer, newerWins, func(source int32) []merge.Gaps { return b.gaps[source] })
	if older.blend == 0 {
		b.blends = append(b.blends, make([]merge.Cell, b.width))
		older.blend = int32(len(b.blends))
	}
	copy(b.blends[older.blend-1], b.scratch)
	if newerWins {
		older.Version = newer.Version
	}
}

// picks lists the rows of one result batch.
type picks struct {
	blender *blender
	sources []arrow.RecordBatch
	// selections has one for all columns or, where rows are blended, one for each.
	selections []columns.Selection
	baseSource int32
	baseGaps   []merge.Gaps
	scratch    []merge.Cell
}

// newPicks takes base, which may be nil, as the source after the logged ones. It makes room for some spans.
func (b *blender) newPicks(logged []arrow.RecordBatch, base arrow.RecordBatch, spans int) *picks {
	p := &picks{blender: b, sources: logged, baseSource: int32(len(logged))}
	if base != nil {
		p.sources = append(slices.Clip(logged), base)
	}
	if b.active() && len(logged) > 0 {
		p.selections, p.baseGaps = make([]columns.Selection, b.width), b.gapsOf(base, nil)
	} else {
		p.selections = []columns.Selection{{Spans: make([]columns.Span, 0, spans)}}
	}
	return p
}

// wholeBase returns the base rows if they are picked just as they are, or else nil.
func (p *picks) wholeBase() arrow.RecordBatch {
	if int(p.baseSource) == len(p.sources) {
		return nil
	}
	base := p.sources[p.baseSource]
	for _, selection := range p.selections {
		if !slices.Equal(selection.Spans, []columns.Span{{Source: p.baseSource, Len: int32(base.NumRows())}}) {
			return nil
		}
	}
	return base
}

func (p *picks) blends() bool { return p.baseGaps != nil }

func (p *picks) rows() int { return p.selections[0].Rows }

func (p *picks) addRun(source, start, count int) {
	for i := range p.selections {
		p.selections[i].AddRun(source, start, count)
	}
}

// add picks the entry's row, if it has one.
func (p *picks) add(e *entry) {
	if e.blend > 0 {
		p.addCells(p.blender.blends[e.blend-1])
	} else if e.Kind == merge.Row {
		p.addRun(int(e.source), int(e.row), 1)
	}
}

// addJoined picks the row that a logged row and a base row make.
func (p *picks) addJoined(logged *entry, baseRow int, loggedWins bool) {
	base := entry{source: p.baseSource, row: int32(baseRow)}
	p.scratch = p.blender.joined(p.scratch, &base, logged, loggedWins, p.gapsOf)
	p.addCells(p.scratch)
}

func (p *picks) gapsOf(source int32) []merge.Gaps {
	if source == p.baseSource {
		return p.baseGaps
	}
	return p.blender.gaps[source]
}

func (p *picks) addCells(cells []merge.Cell) {
	for column, cell := range cells {
		p.selections[column].Add(int(cell.Source), int(cell.Row))
	}
}

func (p *picks) gather(into *columns.Arena) (arrow.RecordBatch, error) {
	sources := p.sources
	if len(p.selections) == 1 {
		return into.CopyBatch(sources, p.selections[0])
	}
	gathered, values := make([]arrow.Array, len(p.selections)), make([]arrow.Array, len(sources))
	for column, selection := range p.selections {
		for i, source := range sources {
			values[i] = source.Column(column)
		}
		var err error
		if gathered[column], err = into.Copy(values, selection); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(sources[0].Schema(), gathered, int64(p.rows())), nil
}
