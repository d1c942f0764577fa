package table

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// longRows makes a batch of long columns.
func longRows(names string, rows int, value func(name string, row int) int64) arrow.RecordBatch {
	var fields []arrow.Field
	var all []arrow.Array
	for name := range strings.FieldsSeq(names) {
		values := make([]int64, rows)
		for row := range values {
			values[row] = value(name, row)
		}
		fields, all = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64}), append(all, columns.Longs(values))
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), all, int64(rows))
}

func openBudgeted(t *testing.T, memory int64, definition Definition) *Table {
	options := Options{CreateOnWrite: true, NoMaintain: true, Storage: storage.NewMemory(), clock: newClock(), Definition: definition, Memory: memory, TempDir: t.TempDir()}
	table := must(Open(t.Context(), "budgeted", options))
	t.Cleanup(func() {
		must(0, table.Close())
		wantSame(t, "temporary files", must(os.ReadDir(options.TempDir)), nil)
	})
	return table
}

func rowsAsText(t *testing.T, table *Table) (rows []string) {
	for batch, err := range table.Scan(t.Context(), Query{}) {
		for row := range int(must(batch, err).NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, column.ValueStr(row))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	slices.Sort(rows)
	return rows
}

func TestSpilledWritesEqualThoseInMemory(t *testing.T) {
	history := func(t *testing.T, memory int64, definition Definition) (commits []Commit, rows []string) {
		table, ctx, rng := openBudgeted(t, memory, definition), t.Context(), rand.New(rand.NewPCG(1, 2))
		draw := func(names string) Batches {
			return BatchesOf(longRows(names, 150, func(name string, _ int) int64 { return rng.Int64N(map[string]int64{"id": 400, "p": 3}[name] + 2) }))
		}
		for range 3 {
			tx := must(table.Begin(ctx))
			must(0, errors.Join(tx.Upsert(ctx, draw("id ts p a b")), tx.DeleteKeys(ctx, draw("id ts")), tx.UpsertPartial(ctx, draw("id p ts b")),
				tx.DeleteKeys(ctx, draw("id")), tx.Upsert(ctx, draw("b p ts id"))))
			commits = append(commits, must(tx.DryRun(ctx)), must(tx.Commit(ctx)), must(table.DeleteWhere(ctx, "b = 1 AND p < 4")))
		}
		for i := range commits {
			commits[i].Instant = ""
		}
		return commits, rowsAsText(t, table)
	}
	for _, kind := range []Type{MergeOnRead, CopyOnWrite} {
		for _, index := range []Index{GlobalIndex, PartitionIndex, BucketIndex(2)} {
			t.Run(fmt.Sprint(kind, " ", index), func(t *testing.T) {
				definition := Definition{Key: []string{"id"}, Ordering: []string{"ts"}, PartitionBy: []string{"p"}, Type: kind, Index: index}
				wantCommits, wantRows := history(t, 0, definition)
				commits, rows := history(t, 40<<10, definition)
				wantSame(t, "commits", commits, wantCommits)
				wantSame(t, "rows", rows, wantRows)
			})
		}
	}
}

func TestASpilledLoadKeepsRisingKeysApart(t *testing.T) {
	const rows = 100_000
	table := openBudgeted(t, 16<<20, Definition{Key: []string{"id"}, Settings: map[string]string{"hoodie.parquet.max.file.size": "200000"}})
	must(table.Insert(t.Context(), BatchesOf(longRows("id", rows, rowNumber))))
	spans := map[string][2]int64{}
	for batch, err := range table.Scan(t.Context(), Query{Columns: []string{"id", "_hoodie_file_name"}}) {
		for row, id := range must(batch, err).Column(0).(*array.Int64).Values() {
			file := strings.Clone(batch.Column(1).ValueStr(row))
			span, seen := spans[file]
			if !seen {
				span = [2]int64{id, id}
			}
			spans[file] = [2]int64{min(span[0], id), max(span[1], id)}
		}
	}
	for file, span := range spans {
		if len(spans) < 4 || span[1]-span[0] > rows/2 {
			t.Errorf("%s, one of %d files, has ids from %d to %d", file, len(spans), span[0], span[1])
		}
	}
}

// filed is a batch from a file in which every third line holds no row.
type filed struct{ arrow.RecordBatch }

func (filed) Origin(row int) (file string, number, line int64) {
	return "in.csv", int64(row + 1), int64(row + row/2 + 2)
}

func TestSpilledRowsKeepTheirPlaces(t *testing.T) {
	table, ctx := openBudgeted(t, 20<<10, Definition{Key: []string{"id"}, PartitionBy: []string{"p"}}), t.Context()
	must(table.Upsert(ctx, BatchesOf(longRows("id p", 1, func(string, int) int64 { return 0 }))))
	ids := longRows("id", 500, func(_ string, row int) int64 { return map[int]int64{333: 7}[row] })
	for _, c := range []struct {
		batch arrow.RecordBatch
		want  string
	}{{ids, "/334/0"}, {filed{ids}, "in.csv/334/501"}} {
		_, err := table.UpsertPartial(ctx, BatchesOf(c.batch))
		bad, ok := errors.AsType[*InputError](err)
		if !ok {
			t.Fatalf("a new key without its partition gave %v", err)
		}
		wantSame(t, "place", []string{fmt.Sprint(bad.File, "/", bad.Row, "/", bad.Line)}, []string{c.want})
	}
}

func TestASpillThatFailsCommitsNothing(t *testing.T) {
	options := Options{CreateOnWrite: true, Storage: storage.NewMemory(), Definition: Definition{Key: []string{"id"}}, Memory: 1 << 10, TempDir: t.TempDir() + "/absent"}
	table := must(Open(t.Context(), "budgeted", options))
	defer table.Close()
	_, err := table.Upsert(t.Context(), BatchesOf(longRows("id", 100, rowNumber)))
	if err == nil || !strings.Contains(err.Error(), options.TempDir) {
		t.Errorf("got %v", err)
	}
	if _, err := table.Describe(t.Context()); !errors.Is(err, ErrNotFound) {
		t.Errorf("the table was made: %v", err)
	}
}

// Each share of the input would otherwise read the table for itself.
func TestASpilledPartialUpsertReadsTheTableAFewTimes(t *testing.T) {
	const rows = 20_000
	var opened atomic.Int64
	store := hooked{storage.NewMemory(), func(verb, name string, call func() error) error {
		if verb == "open" && strings.HasSuffix(name, ".parquet") {
			opened.Add(1)
		}
		return call()
	}}
	options := Options{CreateOnWrite: true, NoMaintain: true, Storage: store, Definition: Definition{Key: []string{"id"}}, Memory: 1 << 20, TempDir: t.TempDir()}
	table, ctx := must(Open(t.Context(), "budgeted", options)), t.Context()
	defer table.Close()
	must(table.Insert(ctx, BatchesOf(longRows("id a b", rows, rowNumber))))
	opened.Store(0)
	must(table.UpsertPartial(ctx, BatchesOf(longRows("id b", rows/2, func(name string, row int) int64 { return map[string]int64{"id": 2 * int64(row), "b": -1}[name] }))))
	if got := opened.Load(); got == 0 || got > 3 {
		t.Errorf("the base file was opened %d times", got)
	}
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprint(id, id, []int{-1, id}[id%2]))
	}
	slices.Sort(want)
	wantSame(t, "rows", rowsAsText(t, table), want)
}

type article struct {
	ID   int64  `parka:"id,key"`
	Seen int64  `parka:"seen"`
	Body string `parka:"body"`
}

// openArticles returns a table whose writes of 1,000 rows fit in memory as they are given, but not once they are filled.
func openArticles(t *testing.T, tempDir, properties string) *Table {
	options := Options{CreateIfAbsent: true, NoMaintain: true, Storage: storage.NewMemory()}
	roomy := must(OpenTyped[article](t.Context(), "articles", options))
	var rows []article
	for id := range int64(1000) {
		rows = append(rows, article{ID: id, Body: strings.Repeat("x", 2000)})
	}
	must(roomy.Insert(t.Context(), rows))
	must(0, roomy.Close())
	stored := must(storage.ReadFile(t.Context(), options.Storage, layout.Properties))
	must(0, storage.WriteFile(t.Context(), options.Storage, layout.Properties, append(stored, properties...), storage.CreateOptions{}))
	table := must(Open(t.Context(), "articles", Options{NoMaintain: true, Storage: options.Storage, Memory: 2 << 20, TempDir: tempDir}))
	t.Cleanup(func() { must(0, table.Close()) })
	return table
}

func rowNumber(_ string, row int) int64 { return int64(row) }

func TestOnlyRowsThatAreFilledWeighAsMuchAsStoredOnes(t *testing.T) {
	absent, ctx := t.TempDir()+"/absent", t.Context()
	table := openArticles(t, absent, "hoodie.table.partial.update.mode=IGNORE_DEFAULTS\n")
	for name, write := range map[string]func(context.Context, Batches) (Commit, error){"an upsert": table.Upsert, "a partial upsert": table.UpsertPartial} {
		if _, err := write(ctx, BatchesOf(longRows("id seen", 1000, rowNumber))); err == nil || !strings.Contains(err.Error(), absent) {
			t.Errorf("%s should spill, which fails, but got %v", name, err)
		}
	}
	if commit := must(table.DeleteKeys(ctx, BatchesOf(longRows("id", 1000, rowNumber)))); commit.Deleted != 1000 {
		t.Errorf("deleted %d rows", commit.Deleted)
	}
}

// unasked is a batch that cannot say which values it lacks.
type unasked struct{ arrow.RecordBatch }

func (unasked) Absent(int) []bool { panic("only partial rows lack values") }

func TestRowsHeldInMemoryAreSortedIntoSharesToBeFilled(t *testing.T) {
	table, ctx := openArticles(t, t.TempDir(), ""), t.Context()
	tx := must(table.Begin(ctx))
	must(0, tx.UpsertPartial(ctx, BatchesOf(longRows("id seen", 900, rowNumber))))
	must(0, tx.DeleteKeys(ctx, BatchesOf(unasked{longRows("id", 100, rowNumber)})))
	must(tx.Commit(ctx))
	var want []string
	for id := 100; id < 1000; id++ {
		want = append(want, fmt.Sprint(id, " ", id*(1-id/900), " ", strings.Repeat("x", 2000)))
	}
	slices.Sort(want)
	if !slices.Equal(rowsAsText(t, table), want) {
		t.Error("the rows differ")
	}
}
