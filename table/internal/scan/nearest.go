package scan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/vector"
)

// DistanceColumn holds a hit's distance.
const DistanceColumn = "_distance"

const defaultTop = 10

// search ranks rows by reading only their vectors and what identifies them, and
// then fetches the other columns of the winners.
type search struct {
	*Plan
	column schema.Field
	query  []float64
	metric vector.Metric
	top    int
}

// rowID tells rows apart even where an insert has stored a key twice.
type rowID struct {
	slice         int
	key, sequence string
}

var idColumns = []string{schema.RecordKey, schema.CommitSeqNo}

func idOf(slice int, batch arrow.RecordBatch, row int) rowID {
	return rowID{slice, strings.Clone(batch.Column(0).ValueStr(row)), strings.Clone(batch.Column(1).ValueStr(row))}
}

type hit struct {
	distance float64
	id       rowID
	// vectors holds this hit's at row.
	vectors arrow.Array
	row     int
}

// Nearest yields, in one batch, the top rows by distance from query.
func (p *Plan) Nearest(ctx context.Context, column string, query []float64, metric vector.Metric, top int) sliceio.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		s := search{Plan: p, query: query, metric: metric, top: cmp.Or(top, defaultTop)}
		var hits []hit
		err := s.resolve(column)
		if err == nil {
			hits, err = s.rank(ctx)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		yield(s.fetch(ctx, hits))
	}
}

func (s *search) resolve(column string) error {
	var found bool
	s.column, found = s.table.Schema.Field(column)
	switch t := s.column.Type; {
	case !found:
		return expr.UnknownColumn(column, s.table.Schema)
	case t.Kind != schema.Vector:
		return errs.New(errs.ErrInvalid, "column %q is %s; only a VECTOR column can be searched", column, t)
	case len(s.query) != t.Dimension:
		return errs.New(errs.ErrInvalid, "the query vector has %d elements, but column %q is %s", len(s.query), column, t)
	case slices.ContainsFunc(s.query, func(f float64) bool { return math.IsNaN(f) || math.IsInf(f, 0) }):
		return errs.New(errs.ErrInvalid, "the query vector has an element that is not a finite number")
	case s.top < 0:
		return errs.New(errs.ErrInvalid, "cannot return the top %d rows; give a positive number", s.top)
	case s.metric > vector.Dot:
		return errs.New(errs.ErrInvalid, "%s is not a metric", s.metric)
	case s.projection.Schema().Index(DistanceColumn) >= 0:
		return errs.New(errs.ErrInvalid, "the table has a column %s of its own; choose columns without it", DistanceColumn)
	default:
		return nil
	}
}

// nearest keeps the top hits among those offered. Of equal ones it keeps the first.
type nearest struct {
	top  int
	hits []hit
	full bool // the first top hits are sorted, and the last of those is the one to beat
}

// compareDistances puts NaN last.
func compareDistances(a, b float64) int { return cmp.Compare(-b, -a) }

func (n *nearest) offer(h hit) {
	if n.full && compareDistances(h.distance, n.hits[n.top-1].distance) >= 0 {
		return
	}
	if n.hits = append(n.hits, h); len(n.hits)/2 >= n.top {
		n.sorted()
	}
}

func (n *nearest) sorted() []hit {
	slices.SortStableFunc(n.hits, func(a, b hit) int { return compareDistances(a.distance, b.distance) })
	if n.full = len(n.hits) >= n.top; n.full {
		clear(n.hits[n.top:])
		n.hits = n.hits[:n.top]
	}
	return n.hits
}

func (s *search) rank(ctx context.Context) ([]hit, error) {
	read := s.read
	read.Columns = append(slices.Clone(idColumns), s.column.Name)
	read.Lend = true
	best := nearest{top: s.top}
	for hits, err := range readRows(ctx, s.side, read, s.threads, s.rankBatch) {
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			best.offer(h)
		}
	}
	return best.sorted(), nil
}

func (s *search) rankBatch(slice int, batch arrow.RecordBatch) ([]hit, error) {
	vectors := batch.Column(len(idColumns)).(*array.FixedSizeList)
	best := nearest{top: s.top}
	for row, distance := range s.distances(vectors) {
		if vectors.IsValid(row) {
			best.offer(hit{distance: distance, row: row})
		}
	}
	hits := best.sorted()
	var rows columns.Selection
	for _, h := range hits {
		rows.Add(0, h.row)
	}
	kept, err := (*columns.Arena)(nil).Copy([]arrow.Array{vectors}, rows) // the batch is only lent
	for i := range hits {
		hits[i].id = idOf(slice, batch, hits[i].row)
		hits[i].vectors, hits[i].row = kept, i
	}
	return hits, err
}

func (s *search) distances(vectors *array.FixedSizeList) []float64 {
	out := make([]float64, vectors.Len())
	start, _ := vectors.ValueOffsets(0)
	end := start + int64(len(out)*len(s.query))
	switch elements := vectors.ListValues().(type) {
	case *array.Float32:
		vector.Distances(s.metric, s.query, elements.Values()[start:end], out)
	case *array.Float64:
		vector.Distances(s.metric, s.query, elements.Values()[start:end], out)
	case *array.Int8:
		vector.Distances(s.metric, s.query, elements.Values()[start:end], out)
	}
	return out
}

func (s *search) fetch(ctx context.Context, hits []hit) (arrow.RecordBatch, error) {
	found := columns.Empty(s.projection.Schema().Arrow())
	if len(hits) > 0 {
		stored, err := s.storedRows(ctx, hits)
		if err == nil {
			found, err = s.projection.Apply(stored)
		}
		if err != nil {
			return nil, err
		}
	}
	distances := array.NewFloat64Builder(memory.DefaultAllocator)
	for _, h := range hits {
		distances.Append(h.distance)
	}
	return withColumn(found, arrow.Field{Name: DistanceColumn, Type: distances.Type()}, distances.NewArray()), nil
}

func withColumn(batch arrow.RecordBatch, field arrow.Field, values arrow.Array) arrow.RecordBatch {
	fields := append(batch.Schema().Fields(), field)
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(batch.Columns()), values), batch.NumRows())
}

// storedRows returns the hits, in order, with the columns that the projection needs.
func (s *search) storedRows(ctx context.Context, hits []hit) (arrow.RecordBatch, error) {
	others := slices.DeleteFunc(slices.Clone(s.read.Columns), func(name string) bool { return name == s.column.Name })
	read := sliceio.Query{Columns: slices.Concat(idColumns, others), Keys: keyset.New(len(hits))}
	winners := make([]filegroup.Slice, len(s.slices)) // the others have no files
	vectors := make([]arrow.Array, len(hits))
	var vectorRows, otherRows columns.Selection
	for i, h := range hits {
		read.Keys.Add(h.id.key)
		winners[h.id.slice], vectors[i] = s.slices[h.id.slice], h.vectors
		vectorRows.Add(i, h.row)
	}
	batches, places, err := s.readByID(ctx, winners, read)
	if err != nil {
		return nil, err
	}
	for _, h := range hits {
		place, ok := places[h.id]
		if !ok {
			return nil, errs.New(errs.ErrCorrupt, "file group %s has key %q, but its footer rules that key out", s.slices[h.id.slice].FileID, h.id.key)
		}
		otherRows.Add(place[0], place[1])
	}
	stored, err := columns.GatherBatch(batches, otherRows)
	if err != nil {
		return nil, err
	}
	gathered, err := columns.Gather(vectors, vectorRows)
	if err != nil {
		return nil, err
	}
	return withColumn(stored, s.column.Arrow(), gathered), nil
}

// readByID returns batches, and for each row the position of its batch and its own.
func (s *search) readByID(ctx context.Context, in []filegroup.Slice, read sliceio.Query) ([]arrow.RecordBatch, map[rowID][2]int, error) {
	type located struct {
		slice int
		rows  arrow.RecordBatch
	}
	var batches []arrow.RecordBatch
	places := map[rowID][2]int{}
	locate := func(slice int, rows arrow.RecordBatch) (located, error) { return located{slice, rows}, nil }
	for found, err := range readRows(ctx, side{s.at, s.table, in}, read, s.threads, locate) {
		if err != nil {
			return nil, nil, err
		}
		for row := range int(found.rows.NumRows()) {
			places[idOf(found.slice, found.rows, row)] = [2]int{len(batches), row}
		}
		batches = append(batches, found.rows)
	}
	return batches, places, nil
}
