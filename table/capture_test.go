package table

import (
	"slices"
	"testing"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/testrows"
)

func TestARewriteCapturesItsChanges(t *testing.T) {
	s, ctx := newSite(t, Definition{Type: CopyOnWrite}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/x b@1/x c@5/x")))
	s.editProperties("parka.index=", "hoodie.table.cdc.enabled=true\nparka.index=")
	must(s.open().Upsert(ctx, items("a@2/x b@2/y c@4/x d@1/x")))
	var records []string
	for _, file := range must(filegroup.List(ctx, s.store)) {
		if !file.CapturesChanges() {
			continue
		}
		source := must(s.store.Open(ctx, file.Path()))
		defer source.Close()
		for block, err := range logfile.Blocks(source, source.Size()) {
			for batch, err := range must(block, err).Rows([]string{"op", "before", "after"}) {
				records = append(records, testrows.Rows(must(batch, err))...)
			}
		}
	}
	// Hudi finds the row that arrives in the new group of partition y by itself.
	wantSame(t, "records", slices.Sorted(slices.Values(records)), []string{
		`op="d" before={id="b" ts=1 region="x"} after=null`,
		`op="i" before=null after={id="d" ts=1 region="x"}`,
		`op="u" before={id="a" ts=1 region="x"} after={id="a" ts=2 region="x"}`,
	})
}
