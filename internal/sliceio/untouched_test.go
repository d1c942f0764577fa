package sliceio

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// numbered makes rows k0, k1 and on, whose values are all their number.
func numbered(table *Table, count int) Changes {
	keys, numbers := make([]string, count), array.NewInt64Builder(memory.DefaultAllocator)
	for i := range keys {
		keys[i] = fmt.Sprint("k", i)
		numbers.Append(int64(i))
	}
	text, values := columns.Strings(keys), numbers.NewArray()
	rows := array.NewRecordBatch(table.RowColumns().Arrow(), []arrow.Array{columns.Repeat("10", count), text, text, values, values, values}, int64(count))
	return Changes{Inserts: []Rows{func(*columns.Arena) (arrow.RecordBatch, error) { return rows, nil }}, InsertCount: count}
}

func TestARewriteCopiesUntouchedParts(t *testing.T) {
	const count = 170_000
	ctx, s := t.Context(), &randomSlice{T: t}
	s.table = must(NewTable(storage.NewMemory(), &config.Table{Version: 9, BaseFormat: "parquet", Ordering: []string{"ts"}}, testColumns))
	old, _ := s.writeBase(s.table, "10", filegroup.Slice{}, numbered(s.table, count))
	erase := func(key string) Changes { return Changes{Deletes: []Deletes{{Keys: columns.Strings([]string{key})}}} }
	for i, gone := range []string{"k5", "k169999"} {
		slice, written := s.writeBase(s.table, fmt.Sprint(11+i), old, erase(gone))
		base := must(basefile.Open(ctx, s.table.Store, *slice.Base))
		// Rows of a part that is encoded anew would fill up the first.
		if first := base.PartRows(0); written.Rows != count-1 || base.Rows() != count-1 || first != 128<<10-int64(1-i) {
			t.Errorf("without %s: %d rows, of which %d in the first part", gone, written.Rows, first)
		}
		must(0, base.Close())
		query := Query{Columns: []string{schema.CommitSeqNo, schema.RecordKey, schema.FileName, "b"}, Keys: keyset.Of("k7", "k150000", gone)}
		var want []string
		for _, n := range []int{150000, 7} {
			want = append(want, fmt.Sprintf(`%s="k%d" %s="k%[2]d" %[4]s=%[5]q b=%[2]d`, schema.CommitSeqNo, n, schema.RecordKey, schema.FileName, slice.Base.Name()))
		}
		if got := s.read(s.table, slice, query); !slices.Equal(got, want) {
			t.Errorf("without %s: got %q, want %q", gone, got, want)
		}
	}
	content := must(storage.ReadFile(ctx, s.table.Store, old.Base.Path()))
	content = bytes.Clone(content)
	content[2000] ^= 1 // in the sequence numbers, which only the copy reads
	must(0, storage.WriteFile(ctx, s.table.Store, old.Base.Path(), content, storage.CreateOptions{}))
	if _, err := s.table.WriteBase(ctx, new(bytes.Buffer), *old.Base, old, erase("k169999"), 1); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("copying a damaged page: %v", err)
	}
}

func TestARewritesBloomFilterHasTheKeysOfItsRowsAndNoOthers(t *testing.T) {
	ctx, s := t.Context(), &randomSlice{T: t}
	s.table = must(NewTable(storage.NewMemory(), &config.Table{Version: 9, BaseFormat: "parquet", Ordering: []string{"ts"}}, testColumns))
	slice, _ := s.writeBase(s.table, "10", filegroup.Slice{}, numbered(s.table, 100))
	for i, step := range []struct {
		changes Changes
		held    int
	}{
		{Changes{Updates: numbered(s.table, 10).Inserts}, 100},
		{Changes{Deletes: []Deletes{{Keys: columns.Strings([]string{"k99"})}}}, 99},
		{Changes{Updates: []Rows{func(*columns.Arena) (arrow.RecordBatch, error) {
			return must(numbered(s.table, 110).Inserts[0](nil)).NewSlice(95, 110), nil
		}}}, 110},
		{Changes{Updates: numbered(s.table, 2000).Inserts}, 2000},
	} {
		slice, _ = s.writeBase(s.table, fmt.Sprint(11+i), slice, step.changes)
		base := must(basefile.Open(ctx, s.table.Store, *slice.Base))
		check, others := must(base.KeyCheck()), 0
		for n := range step.held + 1000 {
			switch matches := check(fmt.Sprint("k", n)) == nil; {
			case n < step.held && !matches, n == step.held && matches:
				t.Fatalf("step %d: k%d matches: %v", i, n, matches)
			case n > step.held && matches:
				others++
			}
		}
		if must(0, base.Close()); others > 5 {
			t.Errorf("step %d: %d other keys match", i, others)
		}
	}
}
