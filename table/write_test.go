package table

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// editProperties makes a table look like one that another engine set up.
func (s *site) editProperties(pairs ...string) {
	content := string(must(storage.ReadFile(s.t.Context(), s.store, layout.Properties)))
	must(0, storage.WriteFile(s.t.Context(), s.store, layout.Properties, []byte(strings.NewReplacer(pairs...).Replace(content)), storage.CreateOptions{}))
}

func TestTwoWritersDoNotOpenOneBucketTwice(t *testing.T) {
	s := newSite(t, Definition{Index: BucketIndex(1)})
	first := s.open()
	second := s.meanwhile(func() { must(first.Insert(t.Context(), items("a@1/x"))) })
	must(second.Insert(t.Context(), items("b@1/x")))
	wantContents(t, first, "a@1/x b@1/x")
	if groups := must(must(first.snapshot(t.Context())).Slices(t.Context())); len(groups) != 1 {
		t.Fatalf("the bucket has %d groups", len(groups))
	}
}

func TestALookupReadsOnlyItsKeysBucket(t *testing.T) {
	s := newSite(t, Definition{Index: BucketIndex(7)})
	must(s.open().Upsert(t.Context(), items("TXN-003@1/x 😀@1/x TXN-003@1/y")))
	opened := 0
	watched := s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if op == "open" && isDataFile(path) {
			if opened++; !strings.HasPrefix(path, "region=x/00000000-") {
				t.Errorf("opened %s", path)
			}
		}
		return call()
	}})
	if commit := must(watched.Upsert(t.Context(), items("TXN-003@2/x"))); commit.Updated != 1 || opened == 0 {
		t.Fatalf("got %+v after opening %d files", commit, opened)
	}
}

func TestAnOverwriteRemovesAGroupThatWasAddedMeanwhile(t *testing.T) {
	s := newSite(t, Definition{})
	other := s.open()
	writer := s.meanwhile(func() { must(other.Insert(t.Context(), items("a@1/x b@1/y"))) })
	must(writer.Overwrite(t.Context(), items("c@1/x"), OverwriteOptions{}))
	wantContents(t, other, "b@1/y c@1/x")
}

func TestAnOverwriteStandsBesideAPendingCompaction(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		table, ctx := newSite(t, Definition{Settings: map[string]string{"hoodie.write.table.version": version}}).open(), t.Context()
		must(table.Upsert(ctx, items("a@1/x b@1/y c@1/y")))
		must(table.Upsert(ctx, items("a@2/x b@2/y c@2/y")))
		must(table.Compact(ctx, CompactOptions{PlanOnly: true}))
		must(table.Overwrite(ctx, items("b@0/x"), OverwriteOptions{}))
		must(table.Upsert(ctx, items("c@3/y")))
		wantContents(t, table, "b@0/x c@3/y")
		must(table.Compact(ctx, CompactOptions{}))
		wantContents(t, table, "b@0/x c@3/y")
	}
}

func TestDeleteAllCommitsWithItsCheckpoint(t *testing.T) {
	table, ctx := newSite(t, Definition{}).open(), t.Context()
	must(table.Upsert(ctx, items("a@5/x")))
	tx := must(table.Begin(ctx))
	must(0, tx.Upsert(ctx, items("b@1/x")))
	tx.Checkpoint("offset", "", "7")
	tx.DeleteAll()
	must(tx.Commit(ctx))
	wantContents(t, table, "")
	if at := must(table.Checkpoint(ctx, "offset")); at != "7" {
		t.Fatalf("the checkpoint is at %q", at)
	}
}

type notedItem struct {
	ID     string  `parka:"id,key"`
	TS     int64   `parka:"ts,ordering"`
	Region string  `parka:"region,partition"`
	Note   *string `parka:"note"`
	Tag    *string `parka:"tag"`
}

func (s *site) openNoted(options Options) *Typed[notedItem] {
	options.CreateIfAbsent, options.NoMaintain, options.Storage, options.clock = true, true, s.store, s.clock
	return must(OpenTyped[notedItem](s.t.Context(), "items", options))
}

func wantNotes(t *testing.T, table *Typed[notedItem], want string) {
	t.Helper()
	if got := strings.Join(sortedTexts(table.Table.Scan(t.Context(), Query{Columns: []string{"ts", "note", "tag"}})), " "); got != want {
		t.Fatalf("the table holds %s, want %s", got, want)
	}
}

func TestAStructWithMoreFieldsEvolvesTheTable(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	old := s.open()
	must(old.Upsert(ctx, items("a@1/x")))
	rows := []notedItem{{ID: "b", TS: 2, Region: "x", Note: new("n")}}
	_, err := s.openNoted(Options{NoEvolve: true}).Upsert(ctx, rows)
	wantKind(t, err, ErrBadInput, `"note"`)
	noted := s.openNoted(Options{})
	// A writer that began under the old schema must not bring it back.
	must(s.meanwhile(func() {
		if commit := must(noted.Upsert(ctx, rows)); commit.Evolved != "added note string; added tag string" {
			t.Errorf("the commit reports %q", commit.Evolved)
		}
	}).Upsert(ctx, items("c@3/y")))
	must(noted.UpsertPartial(ctx, []notedItem{{ID: "b", Tag: new("t")}}, "tag"))
	wantNotes(t, noted, `ts=1 note=null tag=null ts=2 note="n" tag="t" ts=3 note=null tag=null`)
}

func TestRowsFillEachOtherUnderAPartialUpdateMode(t *testing.T) {
	for _, kind := range []Type{MergeOnRead, CopyOnWrite} {
		s, ctx := newSite(t, Definition{}), t.Context()
		table := s.openNoted(Options{Definition: Definition{Type: kind}})
		s.editProperties("parka.index=", "hoodie.table.partial.update.mode=IGNORE_DEFAULTS\nparka.index=")
		row := func(ts int64, note, tag *string) notedItem { return notedItem{"a", ts, "x", note, tag} }
		must(table.Upsert(ctx, []notedItem{row(5, nil, nil), row(4, new("n"), nil)}))
		must(table.Upsert(ctx, []notedItem{row(1, new("late"), new("late"))}))
		wantNotes(t, table, `ts=5 note="n" tag="late"`)
		must(table.Upsert(ctx, []notedItem{row(6, nil, new("t"))}))
		wantNotes(t, table, `ts=6 note="n" tag="t"`)
		must(table.DeleteKeys(ctx, []notedItem{row(0, nil, nil)}))
		must(table.Upsert(ctx, []notedItem{row(7, nil, nil)}))
		wantNotes(t, table, `ts=7 note=null tag=null`)
		must(table.DeleteWhere(ctx, "ts = 7"))
		wantNotes(t, table, "")
	}
}

func TestAnOverwriteTakesNoValuesFromAKeysOldPartition(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	table := s.openNoted(Options{})
	s.editProperties("parka.index=", "hoodie.table.partial.update.mode=IGNORE_DEFAULTS\nparka.index=")
	must(table.Upsert(ctx, []notedItem{{"a", 5, "x", new("old"), nil}, {"b", 6, "x", nil, nil}, {"c", 7, "y", nil, nil}}))
	must(table.Overwrite(ctx, []notedItem{{"a", 1, "y", nil, new("t")}}, OverwriteOptions{}))
	wantNotes(t, table, `ts=1 note=null tag="t" ts=6 note=null tag=null`)
}

func TestAWiderDecimalRescalesStoredRows(t *testing.T) {
	priced := func(precision, scale int, rows string) Batches {
		columns := &schema.Schema{Fields: []schema.Field{
			{Name: "id", Type: schema.Type{Kind: schema.Long}}, {Name: "price", Type: schema.DecimalOf(precision, scale)},
		}}
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns.Arrow(), strings.NewReader(rows))
		return BatchesOf(must(batch, err))
	}
	options := Options{CreateOnWrite: true, NoMaintain: true, Storage: storage.NewMemory(), clock: newClock(), Definition: Definition{Key: []string{"id"}}}
	table, ctx := must(Open(t.Context(), "prices", options)), t.Context()
	must(table.Upsert(ctx, priced(10, 2, `[{"id":1,"price":"111.11"},{"id":2,"price":"1"}]`)))
	must(table.Upsert(ctx, priced(10, 2, `[{"id":2,"price":"2.22"}]`)))
	must(table.Upsert(ctx, priced(20, 4, `[{"id":3,"price":"0.0001"}]`)))
	wantSame(t, "prices", sortedTexts(table.Scan(ctx, Query{})), []string{"id=1 price=1111100e-4", "id=2 price=22200e-4", "id=3 price=1e-4"})
}

func TestAStoredKeyDecidesItsSpelling(t *testing.T) {
	s, ctx := newSite(t, Definition{Index: PartitionIndex}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/x")))
	s.editProperties("keygenerator.type=SIMPLE", "keygenerator.type=COMPLEX", "initial.version=9", "initial.version=6")
	must(s.open().Upsert(ctx, items("a@2/x")))
	wantContents(t, s.open(), "a@2/x")

	s.editProperties("hive_style_partitioning=true", "hive_style_partitioning=false")
	_, err := s.open().Upsert(ctx, items("a@3/x"))
	wantKind(t, err, ErrUnsupported, `"region=x"`, `"x"`)

	s.editProperties("keygenerator.type=COMPLEX", "keygenerator.class=com.example.Keys")
	_, err = s.open().Upsert(ctx, items("a@3/x"))
	wantKind(t, err, ErrUnsupported, "com.example.Keys")
}

func TestARowThatStayedInItsOldFolderDoesNotStopWrites(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/x")))
	s.editProperties("hive_style_partitioning=true", "hive_style_partitioning=false")
	must(s.open().Upsert(ctx, items("b@1/y c@1/y")))
	s.editProperties("parka.version=1", "parka.adopted=sole-writer")
	must(s.open().Upsert(ctx, items("b@2/y")))
	wantContents(t, s.open(), "a@1/x b@2/y c@1/y")
}
