package table

import "testing"

func adoptedWithoutIndex(s *site) *Typed[item] {
	table := s.disown()
	must(table.Adopt(s.t.Context(), AdoptOptions{Sharing: SoleWriter, TimelineZone: "UTC"}))
	return table
}

func TestAKeyGetsNoSecondPartitionUntilTheIndexIsKnown(t *testing.T) {
	for index, want := range map[Index]string{GlobalIndex: "a@3/y b@2/y c@1/y d@2/y", PartitionIndex: "a@2/x a@3/y b@2/y c@1/y d@1/x d@2/y"} {
		s, ctx := newSite(t, Definition{}), t.Context()
		must(s.open().Upsert(ctx, items("a@1/x b@1/x")))
		table := adoptedWithoutIndex(s)
		must(table.DeleteKeys(ctx, items("b@1/x")))
		must(table.Upsert(ctx, items("a@2/x b@2/y c@0/y c@1/y")))

		const remedy = "--sole-writer --index global|partition"
		_, err := table.Upsert(ctx, items("a@3/y"))
		wantKind(t, err, ErrUnsupported, `key "a"`, `"region=x"`, remedy)
		_, err = table.Overwrite(ctx, items("a@3/y"), OverwriteOptions{})
		wantKind(t, err, ErrUnsupported, `key "a"`, `"region=x"`, remedy)
		_, err = table.Upsert(ctx, items("d@1/x d@2/y"))
		wantKind(t, err, ErrUnsupported, `key "d"`, `"region=y"`, remedy)
		wantContents(t, table, "a@2/x b@2/y c@1/y")
		s.wantTidy()

		must(table.Adopt(ctx, AdoptOptions{Sharing: SoleWriter, Index: index}))
		must(table.Upsert(ctx, items("a@3/y d@1/x d@2/y")))
		wantContents(t, table, want)
	}
}

func TestNewKeysAreRefusedUnderFlinksStateIndex(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/x b@1/x")))
	s.put(".hoodie/.aux/view_storage_conf.properties", "")
	table := adoptedWithoutIndex(s)
	must(table.Upsert(ctx, items("a@2/x")))
	must(table.DeleteKeys(ctx, items("b@1/x")))

	const remedy = "parka.flink.state=false"
	_, err := table.Upsert(ctx, items("a@3/x c@1/x"))
	wantKind(t, err, ErrUnsupported, `key "c"`, "Flink", remedy)
	_, err = table.Insert(ctx, items("c@1/x"))
	wantKind(t, err, ErrUnsupported, `key "c"`, remedy)
	_, err = table.Overwrite(ctx, items("a@3/x"), OverwriteOptions{})
	wantKind(t, err, ErrUnsupported, `key "a"`, remedy)
	wantContents(t, table, "a@2/x")
	s.wantTidy()

	must(0, table.Configure(ctx, map[string]string{"parka.flink.state": "false"}))
	must(table.Adopt(ctx, AdoptOptions{Sharing: SoleWriter}))
	must(table.Upsert(ctx, items("c@1/x")))
	wantContents(t, table, "a@2/x c@1/x")
}
