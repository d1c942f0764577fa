package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// cells is a row of whole numbers. A column that it lacks is null.
type cells map[string]int64

// writeModel is a table as a plain map, by key and, unless keys are global, partition.
type writeModel struct {
	t      *testing.T
	rng    *rand.Rand
	table  *Table
	global bool
	rows   map[[2]int64]cells
	// values are the columns besides id, ts and p. Those in wide have outgrown an int.
	values []string
	wide   map[string]bool
}

func (m *writeModel) slot(row cells) [2]int64 {
	if m.global {
		return [2]int64{row["id"]}
	}
	return [2]int64{row["id"], row["p"]}
}

// draw returns rows with some of the value columns, of which one may be new or wider.
func (m *writeModel) draw(names ...string) ([]string, []cells) {
	if m.rng.IntN(6) == 0 {
		m.values = append(m.values, fmt.Sprint("c", len(m.values)))
	}
	for _, name := range m.values {
		if m.rng.IntN(2) == 0 {
			names, m.wide[name] = append(names, name), m.wide[name] || m.rng.IntN(8) == 0
		}
	}
	rows := make([]cells, 1+m.rng.IntN(8))
	for i := range rows {
		rows[i] = cells{}
		for _, name := range names {
			if limit := map[string]int64{"id": 12, "ts": 6, "p": 3}[name]; limit > 0 {
				rows[i][name] = m.rng.Int64N(limit)
			} else if m.rng.IntN(4) > 0 {
				rows[i][name] = m.rng.Int64N(map[bool]int64{false: math.MaxInt32, true: 1 << 50}[m.wide[name]])
			}
		}
	}
	return names, rows
}

func (m *writeModel) batch(names []string, rows []cells) Batches {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		if fields[i] = (arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int32, Nullable: true}); m.wide[name] {
			fields[i].Type = arrow.PrimitiveTypes.Int64
		}
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(string(must(json.Marshal(rows)))))
	return BatchesOf(must(batch, err))
}

func (m *writeModel) upsert(rows []cells) {
	for _, row := range rows {
		if old := m.rows[m.slot(row)]; old == nil || row["ts"] >= old["ts"] {
			m.rows[m.slot(row)] = row
		}
	}
}

func (m *writeModel) patch(names []string, rows []cells) {
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b cells) int { return cmp.Compare(a["ts"], b["ts"]) }) {
		whole := cells{}
		maps.Copy(whole, m.rows[m.slot(row)])
		maps.DeleteFunc(whole, func(name string, _ int64) bool { return slices.Contains(names, name) })
		maps.Copy(whole, row)
		m.upsert([]cells{whole})
	}
}

func (m *writeModel) overwrite(rows []cells, all bool) {
	maps.DeleteFunc(m.rows, func(slot [2]int64, old cells) bool {
		return all || slices.ContainsFunc(rows, func(row cells) bool { return row["p"] == old["p"] || m.slot(row) == slot })
	})
	m.upsert(rows)
}

func (m *writeModel) step() {
	ctx := m.t.Context()
	names, rows := m.draw("id", "ts", "p")
	switch choice := m.rng.IntN(12); {
	case choice < 3:
		must(m.table.Upsert(ctx, m.batch(names, rows)))
		m.upsert(rows)
	case choice < 5:
		must(m.table.UpsertPartial(ctx, m.batch(names, rows)))
		m.patch(names, rows)
	case choice < 7:
		m.patchStoredKeys()
	case choice < 8:
		must(m.table.DeleteKeys(ctx, m.batch([]string{"id"}, rows)))
		maps.DeleteFunc(m.rows, func(slot [2]int64, _ cells) bool {
			return slices.ContainsFunc(rows, func(row cells) bool { return row["id"] == slot[0] })
		})
	case choice < 10:
		rows, all := rows[:min(2, len(rows))], m.rng.IntN(4) == 0
		must(m.table.Overwrite(ctx, m.batch(names, rows), OverwriteOptions{All: all}))
		m.overwrite(rows, all)
	case choice < 11:
		must(m.table.Compact(ctx, CompactOptions{}))
	default:
		tx := must(m.table.Begin(ctx))
		must(0, tx.Upsert(ctx, m.batch(m.draw("id", "ts", "p"))))
		tx.DeleteAll()
		must(0, tx.UpsertPartial(ctx, m.batch(names, rows)))
		must(tx.Commit(ctx))
		clear(m.rows)
		m.patch(names, rows)
	}
}

// patchStoredKeys sends rows without an ordering value, and where it can without a partition.
func (m *writeModel) patchStoredKeys() {
	names, rows := m.draw(map[bool][]string{true: {"id"}, false: {"id", "p"}}[m.global]...)
	if rows = slices.DeleteFunc(rows, func(row cells) bool { return m.rows[m.slot(row)] == nil }); len(rows) > 0 {
		must(m.table.UpsertPartial(m.t.Context(), m.batch(names, rows)))
		m.patch(names, rows)
	}
}

func (m *writeModel) check(step int) {
	var got, want []string
	for batch, err := range m.table.Scan(m.t.Context(), Query{}) {
		for i := range int(must(batch, err).NumRows()) {
			row := cells{}
			for c, values := range batch.Columns() {
				if values.IsValid(i) {
					row[batch.ColumnName(c)] = columns.Integers(values)(i)
				}
			}
			got = append(got, fmt.Sprint(row))
		}
	}
	for _, row := range m.rows {
		want = append(want, fmt.Sprint(row))
	}
	wantSame(m.t, fmt.Sprint("rows after step ", step), slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (m *writeModel) checkBuckets() {
	current := must(m.table.snapshot(m.t.Context()))
	buckets, seen := keygen.BucketerOf(current.Config), map[string]bool{}
	for _, slice := range must(current.Slices(m.t.Context())) {
		if bucket := slice.Partition + slice.FileID[:8]; seen[bucket] {
			m.t.Fatalf("bucket %s has two groups", bucket)
		}
		seen[slice.Partition+slice.FileID[:8]] = true
	}
	for batch, err := range m.table.Scan(m.t.Context(), Query{Columns: []string{schema.RecordKey, schema.FileName}}) {
		for i := range int(must(batch, err).NumRows()) {
			if key, file := batch.Column(0).ValueStr(i), batch.Column(1).ValueStr(i); !buckets.Holds(file, key) {
				m.t.Fatalf("key %s is in %s", key, file)
			}
		}
	}
}

func TestOverwritesPartialRowsAndEvolutionMatchAModel(t *testing.T) {
	seed, tally := uint64(0), newTally(t, 12)
	for _, version := range []string{"6", "9"} {
		for _, kind := range []Type{MergeOnRead, CopyOnWrite} {
			for _, index := range []Index{GlobalIndex, PartitionIndex, BucketIndex(3)} {
				seed++
				t.Run(fmt.Sprint(version, " ", kind, " ", index, " seed ", seed), func(t *testing.T) {
					options := tally.conditions(t, seed).over(storage.NewMemory(), Options{CreateOnWrite: true, NoMaintain: true, clock: newClock(), Definition: Definition{
						Key: []string{"id"}, Ordering: []string{"ts"}, PartitionBy: []string{"p"}, Type: kind, Index: index,
						Settings: map[string]string{"hoodie.write.table.version": version},
					}})
					m := &writeModel{
						t: t, rng: rand.New(rand.NewPCG(seed, 0)), table: must(Open(t.Context(), "model", options)),
						global: index == GlobalIndex, rows: map[[2]int64]cells{}, wide: map[string]bool{},
					}
					defer m.table.Close()
					names, rows := m.draw("id", "ts", "p")
					must(m.table.Upsert(t.Context(), m.batch(names, rows)))
					m.upsert(rows)
					for step := range 40 {
						m.step()
						if m.check(step); index == BucketIndex(3) {
							m.checkBuckets()
						}
					}
				})
			}
		}
	}
}
