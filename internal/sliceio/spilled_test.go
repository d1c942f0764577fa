package sliceio

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/storage"
)

// randomSlice has ties, late rows, both kinds of delete, and keys twice in its base file.
type randomSlice struct {
	*testing.T
	rng   *rand.Rand
	keys  int
	table *Table
	slice filegroup.Slice
}

func (s *randomSlice) key() string { return fmt.Sprint("k", s.rng.IntN(s.keys)) }

func (s *randomSlice) rows(count int) string {
	var text strings.Builder
	value := func() string { return []string{"null", "1", "2", "3"}[s.rng.IntN(4)] }
	for range count {
		fmt.Fprintf(&text, "%s,%d,%s,%s ", s.key(), s.rng.IntN(5), value(), value())
	}
	return text.String()
}

func (s *randomSlice) made(count int) Rows {
	rows := rowsOf(s.table.RowColumns(), s.rows(count))
	return func(*columns.Arena) (arrow.RecordBatch, error) { return rows, nil }
}

func (s *randomSlice) writeBase(table *Table, instant string, old filegroup.Slice, changes Changes) (filegroup.Slice, Written) {
	file := filegroup.File{FileID: "f", Token: "0-0-0", Instant: instant, Format: "parquet"}
	var content bytes.Buffer
	written := must(table.WriteBase(s.Context(), &content, file, old, changes, 2))
	must(0, storage.WriteFile(s.Context(), table.Store, file.Path(), content.Bytes(), storage.CreateOptions{}))
	return filegroup.Slice{Base: &file}, written
}

func newRandomSlice(t *testing.T, seed uint64, keys int) *randomSlice {
	merging := config.Merging{SharesLogs: true, FillsNulls: seed%4 == 1 || seed%4 == 3, LateRowsFill: seed%8 == 1}
	s := &randomSlice{T: t, rng: rand.New(rand.NewPCG(seed, 8)), keys: keys}
	s.table = must(NewTable(storage.NewMemory(), &config.Table{Version: 6, BaseFormat: "parquet", Ordering: []string{"ts"}, Merging: merging}, testColumns))
	s.slice, _ = s.writeBase(s.table, "10", filegroup.Slice{}, Changes{Inserts: []Rows{s.made(keys)}, InsertCount: keys})
	for version := 1; version <= 4; version++ {
		instant := fmt.Sprint(10 + version)
		content := data(instant, s.rows(keys/3))
		if seed%4 >= 2 && version == 2 {
			content = partial(instant, "a", s.rows(2)) // so few that most buckets get none of it
		}
		for range 3 {
			content = slices.Concat(content, deletes(instant, s.key()), deletes(instant, s.key(), s.rng.Int64N(5)))
		}
		log := filegroup.File{FileID: "f", Instant: "10", LogVersion: version, Size: int64(len(content))}
		must(0, storage.WriteFile(t.Context(), s.table.Store, log.Path(), content, storage.CreateOptions{}))
		s.slice.Logs = append(s.slice.Logs, log)
	}
	return s
}

func (s *randomSlice) within(budget spill.Budget) *Table {
	table := *s.table
	table.Memory = budget
	return &table
}

func (s *randomSlice) read(table *Table, slice filegroup.Slice, query Query) (rows []string) {
	for batch, err := range Read(s.Context(), table, []filegroup.Slice{slice}, query, 2, Unchanged) {
		rows = append(rows, testrows.Rows(must(batch, err))...)
	}
	return slices.Sorted(slices.Values(rows))
}

func TestSpillingChangesNoRow(t *testing.T) {
	for seed := range uint64(16) {
		s := newRandomSlice(t, seed, []int{60, 700}[seed/12])
		small := s.within(spill.Budget{Bytes: 1 + s.rng.Int64N(20_000), Dir: t.TempDir()})
		all := s.table.RowColumns().Names()
		for i, query := range []Query{
			{Columns: all, Lend: true},
			{Columns: []string{"b"}, Filter: must(expr.Compile("a = 2 and ts < 3", nil, s.table.Stored))},
			{Columns: all, Keys: keyset.Of(s.key(), s.key(), s.key(), s.key(), s.key(), s.key(), "absent")},
		} {
			if got, want := s.read(small, s.slice, query), s.read(s.table, s.slice, query); !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("seed %d, query %d: %d rows spilled, and %d in memory", seed, i, len(got), len(want))
			}
		}
		ordering := rowsOf(s.table.RowColumns(), "k,9,0,0").Columns()[3:4]
		changes := Changes{Deletes: []Deletes{{Keys: columns.Strings([]string{s.key()}), Ordering: ordering}}, Updates: []Rows{s.made(20)}}
		describe := func(table *Table, instant string) []string {
			slice, written := s.writeBase(table, instant, s.slice, changes)
			lines := append(s.read(s.table, slice, Query{Columns: all}), fmt.Sprint(written.Rows, written.Added, written.Replaced, written.Removed))
			for _, standing := range written.Tombstones {
				lines = append(lines, testrows.Rows(columns.Batch(standing.Keys, standing.Ordering[0]))...)
			}
			return slices.Sorted(slices.Values(lines))
		}
		if !slices.Equal(describe(small, "20"), describe(s.table, "21")) {
			t.Errorf("seed %d: a rewrite differs when it spills", seed)
		}
		if left := must(os.ReadDir(small.Memory.Dir)); len(left) > 0 {
			t.Errorf("seed %d left %v behind", seed, left)
		}
	}
}

func TestOnlyASmallBudgetNeedsTheDisk(t *testing.T) {
	for seed := range uint64(2) {
		s, absent := newRandomSlice(t, seed, 100), filepath.Join(t.TempDir(), "absent")
		for budget, spills := range map[int64]bool{1000: true, 1 << 20: false} {
			var last error
			for _, last = range Read(t.Context(), s.within(spill.Budget{Bytes: budget, Dir: absent}), []filegroup.Slice{s.slice}, Query{}, 2, Unchanged) {
				continue
			}
			if failed := last != nil && strings.Contains(last.Error(), absent); failed != spills {
				t.Errorf("seed %d, budget %d: %v", seed, budget, last)
			}
		}
	}
}

func TestFewMatchesAgreeWithAFullRead(t *testing.T) {
	const rows = 5 * pageRows
	s := newRandomSlice(t, 0, 30)
	base := make([]string, rows)
	for i := range base {
		base[i] = fmt.Sprintf("k%d,2,%d,%d", i, i/7, i%5)
	}
	insert := func(*columns.Arena) (arrow.RecordBatch, error) {
		return rowsOf(s.table.RowColumns(), strings.Join(base, " ")), nil
	}
	replaced, _ := s.writeBase(s.table, "09", filegroup.Slice{}, Changes{Inserts: []Rows{insert}, InsertCount: rows})
	s.slice.Base = replaced.Base
	query := Query{Columns: s.table.RowColumns().Names(), Lend: true}
	want := slices.DeleteFunc(s.read(s.table, s.slice, query), func(row string) bool {
		return !strings.Contains(row, " a=2 ") && !strings.Contains(row, " a=5000 ")
	})
	query.Filter = must(expr.Compile("a in (2, 5000)", nil, s.table.Stored))
	if got := s.read(s.table, s.slice, query); !slices.Equal(got, want) || len(want) < 8 {
		t.Errorf("got %q, want %q", got, want)
	}
}
