package index

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

const (
	// bloomKeys is the most keys of which a footer's filter stands a fair chance of ruling out all.
	bloomKeys = 50_000
	// sparseRows is the rows for each key from which it pays to read ordering values only where a key is found.
	sparseRows = 64
)

// baseSearch looks through one base file.
type baseSearch struct {
	*search
	// into is nil unless the file goes into the cache.
	into   *keycache.Builder
	base   *basefile.Reader
	name   string
	number int32
}

func (s *search) inBase(ctx context.Context, task unread) ([]keycache.Hits, error) {
	file, keys := *s.slices[task.slice].Base, s.keys.Keys()
	base, err := basefile.Open(ctx, s.table.Store, file)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	if !task.eager && len(keys) <= bloomKeys && !base.MayHold(keys) {
		return nil, nil
	}
	b, hits, starts := baseSearch{s, task.builder, base, nameOf(file), s.first[task.slice]}, make([]keycache.Hits, base.Parts()), partStarts(base)
	inPart := b.inPart
	if task.builder == nil && len(s.table.Ordering) > 0 && !s.table.Config.VirtualKeys && int64(len(keys))*sparseRows < base.Rows() {
		inPart = b.inPartByKeysFirst
	}
	err = parallel.Each(ctx, parallel.Share(s.threads, s.sideBySide), len(hits), func(ctx context.Context, part int) error {
		if task.builder == nil && !base.PartMayHold(part, keys) {
			return nil
		}
		return inPart(ctx, part, starts[part], &hits[part])
	})
	if err == nil && task.builder != nil {
		task.builder.Seal(ctx, b.name, base.Rows(), "")
	}
	return hits, err
}

func partStarts(base *basefile.Reader) []int64 {
	starts := make([]int64, base.Parts())
	for part := 1; part < len(starts); part++ {
		starts[part] = starts[part-1] + base.PartRows(part-1)
	}
	return starts
}

// eachInPart lends the rows of one part to visit.
func eachInPart(ctx context.Context, t *sliceio.Table, base *basefile.Reader, part int, visit func(sliceio.Stretch) error) error {
	for batch, err := range base.Lend(ctx, part, t.VersionColumns()) {
		if err != nil {
			return err
		}
		keys, rank, err := t.Versions(batch)
		if err != nil {
			return base.Fail(err)
		}
		if err := visit(sliceio.Stretch{Keys: keys, Rank: rank}); err != nil {
			return err
		}
	}
	return nil
}

func (b baseSearch) inPart(ctx context.Context, part int, first int64, hits *keycache.Hits) error {
	var rows []keyset.Hit
	return eachInPart(ctx, b.table, b.base, part, func(stretch sliceio.Stretch) error {
		rows = b.keys.FindAll(stretch.Keys, rows[:0])
		for _, hit := range rows {
			hits.Add(hit.ID, b.number, first+int64(hit.Row), keycache.Version{Rank: stretch.Rank(int(hit.Row)).Detached()})
		}
		if b.into != nil {
			b.into.Add(ctx, b.name, first, stretch.Keys, versionsOf(stretch))
		}
		first += int64(stretch.Keys.Len())
		return nil
	})
}

func (b baseSearch) inPartByKeysFirst(ctx context.Context, part int, first int64, hits *keycache.Hits) error {
	rows, ids, err := b.findKeys(ctx, part)
	if err != nil || len(rows) == 0 {
		return err
	}
	ordering, next := b.table.Stored.Select(sliceio.Roots(b.table.Config.Ordering)...), 0
	for batch, err := range b.base.ReadWith(ctx, part, ordering, basefile.ReadOptions{Rows: rows}) {
		if err != nil {
			return err
		}
		rank, comparable := b.table.Ranks(b.table.OrderingOf(batch))
		if !comparable {
			break
		}
		for row := range int(batch.NumRows()) {
			hits.Add(ids[next], b.number, first+rows[next], keycache.Version{Rank: rank(row).Detached()})
			next++
		}
	}
	if next < len(rows) {
		return b.base.Fail(errs.New(errs.ErrCorrupt, "a row has no ordering column"))
	}
	return nil
}

// findKeys returns the rows of a part that have one of the keys, and which.
func (b baseSearch) findKeys(ctx context.Context, part int) (rows []int64, ids []int32, _ error) {
	var found []keyset.Hit
	var first int64
	for batch, err := range b.base.Lend(ctx, part, b.table.Stored.Select(schema.RecordKey)) {
		if err != nil {
			return nil, nil, err
		}
		keys := batch.Column(0).(*array.String)
		if keys.NullN() > 0 {
			return nil, nil, b.base.Fail(errs.New(errs.ErrCorrupt, "a row has no %s", schema.RecordKey))
		}
		found = b.keys.FindAll(keys, found[:0])
		for _, hit := range found {
			rows, ids = append(rows, first+int64(hit.Row)), append(ids, hit.ID)
		}
		first += batch.NumRows()
	}
	return rows, ids, nil
}
