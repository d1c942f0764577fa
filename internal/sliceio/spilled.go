package sliceio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// Changes that outgrow the budget are merged in one of two ways, both by the same Fold.
//
// As a rule only keys and ordering values go to the disk, each with its row's place
// in the slice. Merging those tells which rows stand, and the files are then read
// again for them. Where a row may be made of several, whole rows go to the disk.

// spill merges changes whose fold would hold weight bytes.
func (r *reader) spill(ctx context.Context, logs []filegroup.File, weight int64) error {
	t := r.table
	blends, err := t.Blends(ctx, filegroup.Slice{Logs: logs})
	if err != nil {
		return err
	}
	if blends {
		r.scattered = t.newScatter(r.read, weight, r.bucketLimit, 0)
		r.outcomes = slices.Repeat(r.outcomes, len(r.scattered.buckets))
		return r.fill(ctx, r.scattered, logs, nil)
	}
	r.read, r.standing = t.Stored.Select(r.query.needed()...), new(standing)
	versions := t.newScatter(t.VersionColumns(t.kindColumns()...), weight, r.bucketLimit, 0)
	defer versions.file.Close()
	err = r.fill(ctx, versions, logs, r.standing)
	for i := 0; err == nil && i < len(versions.buckets); i++ {
		err = versions.merge(ctx, &versions.buckets[i], &r.outcomes[0], r.standing.mark)
	}
	slices.Sort(r.standing.repeated)
	return err
}

// fill scatters the changes and the base rows, with their places unless places is nil.
func (r *reader) fill(ctx context.Context, to *scatter, logs []filegroup.File, places *standing) error {
	var arena columns.Arena
	prepared := func(c change, add func(change) error) (err error) {
		defer arena.Release()
		if places != nil && !c.listed {
			c.rows = places.number(c.rows, &arena)
		}
		if r.query.Keys != nil {
			if c, err = r.table.narrowed(c, r.query.Keys); err != nil {
				return err
			}
		}
		return add(c)
	}
	err := r.table.eachOrigin(ctx, logs, r.imposed, func(from origin) error {
		if places != nil {
			places.origins, places.starts = append(places.origins, from), append(places.starts, places.count)
		}
		return r.table.readOrigin(ctx, from, to.folded, arena.Bytes, func(c change) error { return prepared(c, to.addChange) })
	})
	for part := 0; err == nil && part < r.parts(); part++ {
		if places != nil {
			places.starts = append(places.starts, places.count)
		}
		err = r.eachBatch(ctx, part, to.folded, nil, func(base loan) error {
			defer base.arena.Release()
			if _, err := r.table.keysOf(base.rows); err != nil {
				return r.base.Fail(err)
			}
			return prepared(change{rows: base.rows}, func(c change) error { return to.addBase(c.rows) })
		})
	}
	return err
}

// bucketSteps reads a slice of which whole rows were scattered.
func (r *reader) bucketSteps() (steps []step) {
	for i := range r.scattered.buckets {
		steps = append(steps, func(ctx context.Context, emit emitter) error {
			return r.scattered.merge(ctx, &r.scattered.buckets[i], &r.outcomes[i], func(kept *picks) error {
				return r.emitPicks(kept, nil, emit)
			})
		})
	}
	return steps
}

// standingSteps reads a slice of which it is known which rows stand.
func (r *reader) standingSteps() (steps []step) {
	s := r.standing
	for part := range r.parts() {
		if first, stands := s.span(len(s.origins) + part); stands || r.query.Superseded {
			steps = append(steps, func(ctx context.Context, emit emitter) error {
				if r.ruledOut(part) {
					return nil
				}
				return r.eachBatch(ctx, part, r.read, nil, r.keepStanding(first, emit))
			})
		}
	}
	for i, from := range s.origins {
		if first, stands := s.span(i); stands || r.query.Superseded {
			steps = append(steps, func(ctx context.Context, emit emitter) error {
				return r.readAgain(ctx, from, r.read, r.keepStanding(first, emit))
			})
		}
	}
	return steps
}

// keepStanding passes on the rows that stand, of batches that begin at a place.
func (r *reader) keepStanding(place int64, emit emitter) emitter {
	return func(all loan) error {
		count := all.rows.NumRows()
		kept, err := r.choose(all, r.standing.among(place, count))
		if place += count; err != nil {
			return err
		}
		return emit(kept)
	}
}

func (r *reader) readAgain(ctx context.Context, from origin, want *schema.Schema, visit emitter) error {
	return r.table.reopen(ctx, from, func(from origin) error {
		var lender lender
		return r.table.readOrigin(ctx, from, want, lender.allocate, func(c change) error {
			if c.listed {
				return nil
			}
			return visit(lender.lend(c.rows))
		})
	})
}

// standing knows which rows of a slice stand. A row's place counts through the
// origins of changes, and then through the base file.
type standing struct {
	origins []origin
	// starts has the first place of each origin, and then of each part of the base file.
	starts []int64
	count  int64
	bits   []uint64
	// repeated has a place once more for each further base row that it replaces.
	repeated []int64
	rows     int64
}

// number gives rows the next places, as a last column.
func (s *standing) number(rows arrow.RecordBatch, arena *columns.Arena) arrow.RecordBatch {
	bytes := arena.Bytes(arrow.Int64SizeBytes * int(rows.NumRows()))
	places := arrow.GetData[int64](bytes)
	for i := range places {
		places[i] = s.count + int64(i)
	}
	s.count += rows.NumRows()
	s.bits = append(s.bits, make([]uint64, int(s.count+63)/64-len(s.bits))...)
	return withNumbers(rows, arrow.PrimitiveTypes.Int64, bytes)
}

func (s *standing) has(place int64) bool { return s.bits[place>>6]>>(place&63)&1 != 0 }

func (s *standing) mark(kept *picks) error {
	places := make([][]int64, len(kept.sources))
	for i, source := range kept.sources {
		places[i] = source.Column(int(source.NumCols()) - 1).(*array.Int64).Values()
	}
	for _, span := range kept.selections[0].Spans {
		for _, place := range places[span.Source][span.Start : span.Start+span.Len] {
			if s.has(place) {
				s.repeated = append(s.repeated, place)
			}
			s.bits[place>>6] |= 1 << (place & 63)
		}
	}
	s.rows += int64(kept.rows())
	return nil
}

// span returns the first place of an origin or part, and whether any of its rows stands.
func (s *standing) span(i int) (first int64, stands bool) {
	end := s.count
	if i+1 < len(s.starts) {
		end = s.starts[i+1]
	}
	for place := s.starts[i]; place < end && !stands; place++ {
		stands = s.has(place)
	}
	return s.starts[i], stands
}

// among selects those that stand of count rows from a place on.
func (s *standing) among(first, count int64) (rows columns.Selection) {
	again, _ := slices.BinarySearch(s.repeated, first)
	for row := range min(count, s.count-first) {
		if s.has(first + row) {
			rows.Add(0, int(row))
		}
		for ; again < len(s.repeated) && s.repeated[again] == first+row; again++ {
			rows.Add(0, int(row))
		}
	}
	return rows
}
