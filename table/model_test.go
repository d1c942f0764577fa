package table

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

var histories = flag.Int("histories", 30, "how many random histories to run for each base file format")

// TestRandomHistories runs one suite on Parquet and on Lance: random writes and
// compactions on a random kind of table, held against a plain map after each step.
func TestRandomHistories(t *testing.T) {
	tally := newTally(t, 60)
	for _, format := range []BaseFormat{Parquet, Lance} {
		for seed := range *histories {
			t.Run(fmt.Sprintf("%s/%d", format, seed), func(t *testing.T) {
				t.Parallel()
				h := newHistory(t, uint64(seed), format, tally.conditions(t, uint64(seed)))
				for range 25 {
					h.step()
					h.check()
				}
			})
		}
	}
}

// A domain is the types of some columns, with rows of values for them as text.
type domain struct {
	types  []schema.Type
	values [][]string
}

const null = "\x00null"

func of(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

func single(t schema.Type, values ...string) domain {
	d := domain{types: []schema.Type{t}}
	for _, value := range values {
		d.values = append(d.values, []string{value})
	}
	return d
}

func pairs(a, b domain) domain {
	d := domain{types: slices.Concat(a.types, b.types)}
	for _, left := range a.values {
		for _, right := range b.values {
			d.values = append(d.values, slices.Concat(left, right))
		}
	}
	return d
}

// Each of these is in rising order.
var (
	ints     = single(of(schema.Int), "-2147483648", "-1", "0", "1", "7", "2147483647")
	longs    = single(of(schema.Long), "-9223372036854775808", "-5", "0", "3", "9007199254740993", "9223372036854775807")
	words    = single(of(schema.String), " ", "a", "a\x00", "a,b:c", "ab", "～", "😀")
	doubles  = single(of(schema.Double), "-Infinity", "-2.5", "-0.0", "0.0", "0.0001", "1e10", "NaN")
	dates    = single(of(schema.Date), "1900-01-01", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31")
	moments  = single(of(schema.Timestamp), "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00Z", "2023-06-07T13:00:00Z", "2023-06-07T13:00:00.000001Z")
	prices   = single(schema.DecimalOf(10, 2), "-99999999.99", "-0.01", "0", "0.01", "111.11")
	amounts  = single(schema.DecimalOf(28, 14), "-99999999999999.99999999999999", "-1", "0", "0.00000000000001", "12345678901234.5")
	booleans = single(of(schema.Boolean), "false", "true")
	folders  = single(of(schema.String), "north", "..", "a/b", ".hoodie", "2023-06-07 13:00:00", "100%", "雪", null)

	keyDomains       = []domain{ints, longs, words, doubles, dates, moments, prices, pairs(booleans, words), pairs(dates, booleans)}
	orderingDomains  = []domain{{values: [][]string{{}}}, ints, longs, words, doubles, dates, moments, prices, amounts, pairs(words, booleans), pairs(ints, prices)}
	partitionDomains = []domain{{values: [][]string{{}}}, folders, folders, ints, dates, moments, prices, pairs(booleans, single(of(schema.String), "x", "y=z"))}
)

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// place identifies a row of the model. Its partition is 0 where keys are global.
type place struct{ key, partition int }

// state is a row, or an ordered delete that keeps older rows out.
type state struct {
	rank, partition, revision int
	row                       string // empty for a delete
}

type history struct {
	t     *testing.T
	rng   *rand.Rand
	table *Table
	Definition
	keys, orderings, partitions domain
	payload                     *schema.Schema

	model    map[place]state
	revision int
	// before is the model as the commit began, and erased what the commit has erased.
	before map[place]state
	erased map[place]bool
}

func newHistory(t *testing.T, seed uint64, format BaseFormat, under *conditions) *history {
	rng := rand.New(rand.NewPCG(seed, 1))
	h := &history{t: t, rng: rng, model: map[place]state{}}
	h.keys, h.orderings, h.partitions = pick(rng, keyDomains), pick(rng, orderingDomains), pick(rng, partitionDomains)
	if seed%2 == 0 { // with fewer keys, each goes through more
		h.keys.values = h.keys.values[:2]
	}
	h.partitions.values = slices.Clone(h.partitions.values)
	rng.Shuffle(len(h.partitions.values), func(i, j int) { v := h.partitions.values; v[i], v[j] = v[j], v[i] })
	h.partitions.values = h.partitions.values[:min(3, len(h.partitions.values))]
	h.Definition = Definition{
		Schema: &schema.Schema{}, BaseFormat: format,
		Type: pick(rng, []Type{MergeOnRead, MergeOnRead, CopyOnWrite}), Index: pick(rng, []Index{GlobalIndex, PartitionIndex}),
		Settings: pick(rng, []map[string]string{nil, nil, {"hoodie.parquet.small.file.limit": "0"}, {"hoodie.parquet.max.file.size": "200"}}),
	}
	h.Key, h.Ordering, h.PartitionBy = h.addColumns("k", h.keys), h.addColumns("o", h.orderings), h.addColumns("p", h.partitions)
	h.addColumns("revision", single(of(schema.Long)))
	limits := testrows.Options{}
	if format == Lance {
		limits = testrows.Options{Without: []schema.Kind{schema.Map, schema.Variant}, NoInt8Vectors: true}
	}
	h.payload = testrows.Schema(rng, limits)
	h.Schema.Fields = append(h.Schema.Fields, h.payload.Fields...)
	t.Logf("%s, %s index, %v: %s", h.Type, h.Index, h.Settings, h.Schema)
	// Upkeep would drop the ordered deletes of the groups that it chose, which the model does not know.
	keepsDeletes := h.Type == MergeOnRead && len(h.Ordering) > 0
	options := under.over(storage.NewMemory(), Options{Definition: h.Definition, Threads: 1 + rng.IntN(3), NoMaintain: keepsDeletes, clock: newClock()})
	h.table = must(Create(t.Context(), "history", options))
	return h
}

func (h *history) addColumns(prefix string, d domain) (names []string) {
	for i, t := range d.types {
		names = append(names, prefix+strconv.Itoa(i))
		h.Schema.Fields = append(h.Schema.Fields, schema.Field{Name: names[i], Type: t, Nullable: true})
	}
	return names
}

func (h *history) placeOf(key, partition int) place {
	if h.Index == GlobalIndex {
		partition = 0
	}
	return place{key, partition}
}

func textBatch(names []string, rows [][]string) arrow.RecordBatch {
	fields, values := make([]arrow.Field, len(names)), make([]arrow.Array, len(names))
	for i, name := range names {
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		for _, row := range rows {
			builder.AppendValues([]string{row[i]}, []bool{row[i] != null})
		}
		fields[i], values[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}, builder.NewArray()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), values, int64(len(rows)))
}

func (h *history) draw() (key, rank, partition int) {
	return h.rng.IntN(len(h.keys.values)), h.rng.IntN(len(h.orderings.values)), h.rng.IntN(len(h.partitions.values))
}

// upserts returns random rows, and applies them to the model.
func (h *history) upserts() Batches {
	var cells [][]string
	var places []place
	var states []state
	for range 1 + h.rng.IntN(6) {
		key, rank, partition := h.draw()
		h.revision++
		cells = append(cells, slices.Concat(h.keys.values[key], h.orderings.values[rank], h.partitions.values[partition], []string{strconv.Itoa(h.revision)}))
		places, states = append(places, h.placeOf(key, partition)), append(states, state{rank: rank, partition: partition, revision: h.revision})
	}
	h.t.Logf("upsert %q", cells)
	typed, payload := textBatch(h.Schema.Names()[:len(cells[0])], cells), testrows.Batch(h.rng, h.payload, len(cells))
	batch := array.NewRecordBatch(arrow.NewSchema(slices.Concat(typed.Schema().Fields(), payload.Schema().Fields()), nil),
		slices.Concat(typed.Columns(), payload.Columns()), typed.NumRows())
	for i, row := range testrows.Rows(must(conform.Input(batch, h.Schema))) {
		if old, ok := h.model[places[i]]; !ok || states[i].rank >= old.rank {
			states[i].row = row
			h.model[places[i]] = states[i]
		}
	}
	half := batch.NumRows() / 2
	return BatchesOf(batch.NewSlice(0, half), batch.NewSlice(half, batch.NumRows()))
}

// deletes returns random keys, and applies them to the model.
func (h *history) deletes() Batches {
	names, ordered, partitioned := slices.Clone(h.Key), len(h.Ordering) > 0 && h.rng.IntN(2) == 0, h.rng.IntN(2) == 0
	if ordered {
		names = append(names, h.Ordering...)
	}
	if partitioned {
		names = append(names, h.PartitionBy...)
	}
	var cells [][]string
	for range 1 + h.rng.IntN(3) {
		key, rank, partition := h.draw()
		row := slices.Clone(h.keys.values[key])
		if ordered {
			row = append(row, h.orderings.values[rank]...)
		}
		cells = append(cells, append(row, h.partitions.values[partition]...))
		for other := range h.partitions.values {
			if other == partition || !partitioned {
				h.deleteAt(h.placeOf(key, other), rank, ordered)
			}
		}
	}
	h.t.Logf("delete %q %q", names, cells)
	return BatchesOf(textBatch(names, cells))
}

func (h *history) deleteAt(at place, rank int, ordered bool) {
	switch old, ok := h.model[at]; {
	case !ordered:
		delete(h.model, at)
		h.erased[at] = true
	case ok && rank >= old.rank, !ok && !h.erased[at]:
		h.model[at] = state{rank: rank}
	}
}

// forgetDeletes keeps an ordered delete only in a log, and only of a key that the
// table knew. Hudi cannot store one whose value is the integer 0.
func (h *history) forgetDeletes(all bool) {
	maps.DeleteFunc(h.model, func(at place, s state) bool {
		_, known := h.before[at]
		isZero := len(h.Ordering) == 1 && (h.orderings.types[0].Kind == schema.Int || h.orderings.types[0].Kind == schema.Date) &&
			slices.Contains([]string{"0", "1970-01-01"}, h.orderings.values[s.rank][0])
		return s.row == "" && (all || !known || h.erased[at] || isZero)
	})
}

func (h *history) step() {
	ctx, compacted := h.t.Context(), false
	h.before, h.erased = maps.Clone(h.model), map[place]bool{}
	var err error
	switch choice := h.rng.IntN(17); {
	case choice < 7:
		_, err = h.table.Upsert(ctx, h.upserts())
	case choice < 10:
		_, err = h.table.DeleteKeys(ctx, h.deletes())
	case choice < 13:
		tx := must(h.table.Begin(ctx))
		for i := 0; i < 4 && err == nil; i++ {
			if h.rng.IntN(2) == 0 {
				err = tx.Upsert(ctx, h.upserts())
			} else {
				err = tx.DeleteKeys(ctx, h.deletes())
			}
		}
		must(tx.Commit(ctx))
	case choice < 14:
		limit := h.rng.IntN(h.revision + 1)
		h.t.Logf("delete revisions below %d", limit)
		maps.DeleteFunc(h.model, func(_ place, s state) bool { return s.row != "" && s.revision < limit })
		_, err = h.table.DeleteWhere(ctx, "revision0 < ?", limit)
	default:
		compacted = choice == 16
		h.t.Logf("plan a compaction; execute it: %v", compacted)
		_, err = h.table.Compact(ctx, CompactOptions{PlanOnly: !compacted})
	}
	if err != nil {
		h.t.Fatal(err)
	}
	h.forgetDeletes(compacted || h.Type == CopyOnWrite)
}

func (h *history) want(query Query, keep func(place, state) bool) {
	h.t.Helper()
	var rows []string
	for at, s := range h.model {
		if s.row != "" && keep(at, s) {
			rows = append(rows, s.row)
		}
	}
	slices.Sort(rows)
	wantSame(h.t, fmt.Sprintf("%+v", query), sortedTexts(h.table.Scan(h.t.Context(), query)), rows)
	if count := must(h.table.Count(h.t.Context(), query)); count != int64(len(rows)) {
		h.t.Fatalf("%+v counts %d rows, want %d", query, count, len(rows))
	}
}

func (h *history) check() {
	h.want(Query{}, func(place, state) bool { return true })

	// Statistics rule out the base files on one side of this revision.
	limit := h.rng.IntN(h.revision + 1)
	h.want(Query{Where: "revision0 > ?", Args: []any{limit}}, func(_ place, s state) bool { return s.revision > limit })
	h.want(Query{Where: "revision0 <= ?", Args: []any{limit}}, func(_ place, s state) bool { return s.revision <= limit })

	key, _, partition := h.draw()
	typed := h.keys.values[key][0]
	if len(h.Key) == 2 {
		typed = "k0:" + typed + ",k1:" + h.keys.values[key][1]
	}
	h.want(Query{Keys: []string{typed}}, func(at place, _ state) bool { return at.key == key })

	if len(h.PartitionBy) > 0 {
		value := h.partitions.values[partition][0]
		query := Query{Where: "p0 = ?", Args: []any{value}}
		if value == null {
			query = Query{Where: "p0 is null"}
		}
		h.want(query, func(_ place, s state) bool { return h.partitions.values[s.partition][0] == value })
	}
	h.checkSparkCanLocate()
}

// checkSparkCanLocate holds the table to what Spark's indexes need: each live key
// in exactly one base file of its partition, and that of its own group.
func (h *history) checkSparkCanLocate() {
	ctx, query := h.t.Context(), Query{Columns: []string{schema.PartitionPath, schema.RecordKey}}
	live := sortedTexts(h.table.Scan(ctx, query))
	query.ReadOptimized = true
	inBase := sortedTexts(h.table.Scan(ctx, query))
	wantSame(h.t, "keys in base files, less repeats", slices.Compact(slices.Clone(inBase)), inBase)
	for _, key := range live {
		if !slices.Contains(inBase, key) {
			h.t.Fatalf("%s is only in a log", key)
		}
	}
}
