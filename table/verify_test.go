package table

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// spoilers each return a file's damaged content, or nil to delete it.
var spoilers = map[string]func([]byte) []byte{
	"missing":   func([]byte) []byte { return nil },
	"cut short": func(content []byte) []byte { return content[:len(content)-1] },
	"a wrong byte in a key": func(content []byte) []byte {
		content[bytes.Index(content, []byte("needle"))] ^= 1
		return content
	},
	"a wrong byte in a column's name": func(content []byte) []byte {
		content[bytes.LastIndex(content, []byte("_hoodie_commit_seqno"))+1] ^= 1
		return content
	},
}

func (s *site) spoil(path string, how func([]byte) []byte) {
	ctx := s.t.Context()
	if content := how(must(storage.ReadFile(ctx, s.store, path))); content == nil {
		must(0, s.store.Delete(ctx, path))
	} else {
		must(0, storage.WriteFile(ctx, s.store, path, content, storage.CreateOptions{}))
	}
}

func TestDamageFailsScansCompactionAndVerifyByName(t *testing.T) {
	for _, kind := range []struct {
		format  BaseFormat
		version string
	}{{Parquet, "9"}, {Lance, "9"}, {Parquet, "6"}} {
		for name, how := range spoilers {
			for which, file := range []string{"base", "first log", "last log"} {
				t.Run(strings.Join([]string{string(kind.format), kind.version, file, name}, " "), func(t *testing.T) {
					settings := map[string]string{"hoodie.table.version": kind.version, "hoodie.parquet.compression.codec": "none"}
					s := newSite(t, Definition{BaseFormat: kind.format, Settings: settings})
					ctx, table := t.Context(), s.openUnmaintained()
					for _, rows := range []string{"needle@1/x b@1/x", "needle@2/x", "needle@3/x"} {
						must(table.Upsert(ctx, items(rows)))
					}
					victim := must(table.Slices(ctx))[0].Files()[which]
					s.spoil(victim.Path(), how)
					_, err := texts(table.Table.Scan(ctx, Query{Meta: true}))
					wantKind(t, err, ErrCorrupt, victim.Name())
					found, err := table.Verify(ctx)
					if wantKind(t, err, ErrCorrupt, victim.Name()); len(found.Problems) != 1 {
						t.Errorf("found %+v", found.Problems)
					}
					_, err = table.Compact(ctx, CompactOptions{})
					wantKind(t, err, ErrCorrupt, victim.Name())
				})
			}
		}
	}
}

func wantFindings(t *testing.T, found []Finding, want ...string) {
	t.Helper()
	for _, pair := range want {
		kind, text, _ := strings.Cut(pair, " ")
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Kind == kind && strings.Contains(f.Message+f.Command, text) }) {
			t.Errorf("no %s in %+v", pair, found)
		}
	}
	if len(found) != len(want) {
		t.Errorf("got %d findings, want %d: %+v", len(found), len(want), found)
	}
}

func TestVerifyNamesEveryProblem(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	for _, rows := range []string{"needle@1/x b@1/y c@1/z", "needle@2/x b@2/y", "needle@3/x"} {
		must(table.Upsert(ctx, items(rows)))
	}
	must(table.Insert(ctx, items("c@1/w")))
	groups := must(table.Slices(ctx))
	x, y := groups[1].Files(), groups[2].Files()
	for _, log := range x[1:] {
		s.spoil(log.Path(), spoilers["a wrong byte in a key"])
	}
	s.spoil(y[0].Path(), spoilers["missing"])
	s.spoil(y[1].Path(), spoilers["cut short"])
	found, err := table.Verify(ctx)
	wantKind(t, err, ErrCorrupt, "5 ways")
	wantFindings(t, found.Problems,
		"damaged_file "+x[1].Name(), "damaged_file "+x[2].Name(), "missing_file "+y[0].Name(), "damaged_file "+y[1].Name(), `duplicate_key "c" has 2 rows`)
}

func TestAKeyMayRepeatAcrossPartitionsUnderThePartitionIndex(t *testing.T) {
	ctx, table := t.Context(), newSite(t, Definition{Index: PartitionIndex}).openUnmaintained()
	must(table.Upsert(ctx, items("a@1/x a@1/y b@1/y")))
	wantSound(t, table)
	must(table.Insert(ctx, items("b@2/y")))
	found, _ := table.Verify(ctx)
	wantFindings(t, found.Problems, `duplicate_key "b"`)
}

func TestVerifyFindsAFileInAnothersPlace(t *testing.T) {
	s := newSite(t, Definition{Index: PartitionIndex})
	ctx, table := t.Context(), s.openUnmaintained()
	must(table.Upsert(ctx, items("a@1/x b@1/y")))
	base := must(table.Slices(ctx))[0].Base
	must(0, storage.WriteFile(ctx, s.store, "region=y/"+base.Name(), must(storage.ReadFile(ctx, s.store, base.Path())), storage.CreateOptions{}))
	found, _ := table.Verify(ctx)
	wantFindings(t, found.Problems, "misplaced_row region=y/"+base.Name())
}

func TestStrayFilesAndPendingInstantsAreWarnings(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	scatter(t, table)
	plan := must(table.Compact(ctx, CompactOptions{PlanOnly: true}))
	stray := filegroup.File{Partition: "region=x", FileID: "lost-0", Token: "0-0-0", Instant: "29990101000000000", Format: "parquet"}
	for _, name := range []string{stray.Path(), "region=y/notes.txt"} {
		must(0, storage.WriteFile(ctx, s.store, name, []byte("?"), storage.CreateOptions{}))
	}
	found := must(table.Verify(ctx))
	wantFindings(t, found.Warnings, "stray_file "+stray.Name(), "stray_file notes.txt", "pending_instant "+plan.Instant)
	if found.Rows != 7 || found.Files != 10 {
		t.Errorf("read %+v", found)
	}
}

func TestVerifyNamesEveryDamagedCommitOfATableThatDoesNotOpen(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	scatter(t, table)
	var want []string
	for _, commit := range must(table.Timeline(ctx)).Commits()[1:] {
		s.spoil(commit.Path(), func(content []byte) []byte { return content[:len(content)/2] })
		want = append(want, "damaged_file "+path.Base(commit.Path()))
	}
	found, err := Verify(ctx, "items", Options{Storage: s.store})
	wantKind(t, err, ErrCorrupt)
	wantFindings(t, found.Problems, want...)
}

func TestVerifyFindsRowsInTheWrongBucket(t *testing.T) {
	s := newSite(t, Definition{Index: BucketIndex(2)})
	ctx, table := t.Context(), s.openUnmaintained()
	must(table.Upsert(ctx, items("a@1/x b@1/x c@1/x d@1/x e@1/x")))
	wantSound(t, table)
	s.spoil(layout.Properties, func(content []byte) []byte { return bytes.Replace(content, []byte(":2"), []byte(":7"), 1) })
	found, err := table.Verify(ctx)
	if wantKind(t, err, ErrCorrupt, "another bucket"); found.Problems[0].Kind != "misplaced_row" {
		t.Errorf("found %+v", found.Problems)
	}
}

func TestVerifyHoldsAFooterAgainstItsKeys(t *testing.T) {
	s := newSite(t, Definition{})
	ctx, table := t.Context(), s.openUnmaintained()
	must(table.Upsert(ctx, items("a@1/x needle@1/x")))
	s.spoil(must(table.Slices(ctx))[0].Base.Path(), func(content []byte) []byte {
		content = bytes.Replace(content, []byte("PARKACRC"), []byte("unsealed"), 1) // as another engine's file is
		at := bytes.Index(content, []byte("hoodie_max_record_key"))
		content[at+bytes.Index(content[at:], []byte("needle"))] = 'b'
		return content
	})
	_, err := table.Verify(ctx)
	wantKind(t, err, ErrCorrupt, `key "needle", outside its footer's range`)
}

func TestVerifyFindsAMetadataTableThatMissedACommit(t *testing.T) {
	s := newSite(t, Definition{Settings: map[string]string{"hoodie.metadata.enable": "true"}})
	ctx, table := t.Context(), s.openUnmaintained()
	must(table.Upsert(ctx, items("a@1/x")))
	properties := must(storage.ReadFile(ctx, s.store, layout.Properties))
	s.spoil(layout.Properties, func(content []byte) []byte {
		return bytes.ReplaceAll(content, []byte("hoodie.table.metadata."), []byte("unknown."))
	})
	must(table.Upsert(ctx, items("b@1/y")))
	s.spoil(layout.Properties, func([]byte) []byte { return properties })
	found, err := table.Verify(ctx)
	if wantKind(t, err, ErrCorrupt, "region=y"); found.Problems[0].Kind != "metadata_table" {
		t.Errorf("found %+v", found.Problems)
	}
}

func TestVerifyNamesAMissingFileOfAnArchivedCommit(t *testing.T) {
	s := newSite(t, Definition{Settings: map[string]string{"hoodie.keep.max.commits": "2"}})
	ctx, table := t.Context(), s.openUnmaintained()
	for _, rows := range []string{"a@1/x", "b@1/y", "b@2/y", "b@3/y"} {
		must(table.Upsert(ctx, items(rows)))
	}
	if done := must(table.Maintain(ctx, MaintainOptions{})); done.ArchivedInstants != 2 {
		t.Fatalf("upkeep did %+v", done)
	}
	victim := must(table.Slices(ctx))[0].Base
	s.spoil(victim.Path(), spoilers["missing"])
	found, _ := table.Verify(ctx)
	wantFindings(t, found.Problems, "missing_file "+victim.Name())
}
