package verify

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/snapshot"
)

const (
	// Hashes of 8 bytes take up to a third of the budget. More keys take more passes over the key column.
	budgetPerHash = 3 * 8
	leastHashes   = 1 << 16
	// namedDuplicates bounds the report. The rest are counted.
	namedDuplicates = 1000
)

// checkUnique looks for keys with several rows, in the table or in each partition as its index says.
func (r *Report) checkUnique(ctx context.Context, table *snapshot.Snapshot, all []countedSlice, threads int) error {
	hashesAtOnce := max(leastHashes, table.Memory.Limit()/budgetPerHash)
	search := duplicateSearch{table: table.Sharing(2), threads: threads, seed: maphash.MakeSeed(), hashesAtOnce: hashesAtOnce, room: namedDuplicates}
	var (
		scope []filegroup.Slice
		rows  int64
	)
	for i, slice := range all {
		scope, rows = append(scope, slice.Slice), rows+slice.rows
		if i+1 < len(all) && (table.Config.GlobalKeys() || all[i+1].Partition == slice.Partition) {
			continue
		}
		if err := search.run(ctx, scope, rows, r); err != nil {
			return err
		}
		scope, rows = nil, 0
	}
	if search.unnamed > 0 {
		r.problem(duplicateKey, "%d more keys have several rows", search.unnamed)
	}
	return nil
}

// duplicateSearch sorts the keys' hashes, and then reads again only to name those that repeat.
type duplicateSearch struct {
	table        *sliceio.Table
	threads      int
	seed         maphash.Seed
	hashesAtOnce int64
	// room is how many more keys may be named, and unnamed how many were not.
	room, unnamed int
}

func (s *duplicateSearch) run(ctx context.Context, scope []filegroup.Slice, rows int64, report *Report) error {
	repeated, err := s.repeatedHashes(ctx, scope, rows)
	if err != nil || len(repeated) == 0 {
		return err
	}
	holders := map[string][]string{}
	err = s.eachKey(ctx, scope, func(slice int, key string, hash uint64) {
		if repeated[hash] {
			holders[strings.Clone(key)] = append(holders[key], s.table.Store.Location(scope[slice].Files()[0].Path()))
		}
	})
	for _, key := range slices.Sorted(maps.Keys(holders)) {
		if files := holders[key]; len(files) > 1 {
			report.problem(duplicateKey, "key %q has %d rows, in the file groups of %s", key, len(files), strings.Join(slices.Compact(files), " and "))
		}
	}
	return err
}

func (s *duplicateSearch) repeatedHashes(ctx context.Context, scope []filegroup.Slice, rows int64) (map[uint64]bool, error) {
	repeated := map[uint64]bool{}
	passes := uint64(rows/s.hashesAtOnce + 1)
	hashes := make([]uint64, 0, uint64(rows+rows/64)/passes)
	for pass := range passes {
		hashes = hashes[:0]
		err := s.eachKey(ctx, scope, func(_ int, _ string, hash uint64) {
			if hash%passes == pass {
				hashes = append(hashes, hash)
			}
		})
		if err != nil {
			return nil, err
		}
		slices.Sort(hashes)
		for i := 1; i < len(hashes); i++ {
			switch isSecond := hashes[i] == hashes[i-1] && (i == 1 || hashes[i] != hashes[i-2]); {
			case isSecond && s.room > 0:
				repeated[hashes[i]], s.room = true, s.room-1
			case isSecond:
				s.unnamed++
			}
		}
	}
	return repeated, nil
}

func (s *duplicateSearch) eachKey(ctx context.Context, scope []filegroup.Slice, visit func(slice int, key string, hash uint64)) error {
	type keysOf struct {
		slice int
		*array.String
	}
	finish := func(slice int, batch arrow.RecordBatch) (keysOf, error) {
		return keysOf{slice, batch.Column(0).(*array.String)}, nil
	}
	for keys, err := range sliceio.Read(ctx, s.table, scope, sliceio.Query{Columns: []string{schema.RecordKey}, Lend: true}, s.threads, finish) {
		if err != nil {
			return err
		}
		for row := range keys.Len() {
			if keys.IsValid(row) {
				visit(keys.slice, keys.Value(row), maphash.String(s.seed, keys.Value(row)))
			}
		}
	}
	return nil
}
