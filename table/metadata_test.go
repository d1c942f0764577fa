package table

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// indexedSite is a table with every index, on which no upkeep runs by itself.
type indexedSite struct {
	*site
	table *Typed[item]
}

func newIndexedSite(t *testing.T, version string, writes ...string) indexedSite {
	s := indexedSite{site: newSite(t, Definition{Settings: allIndexes(version)})}
	s.table = s.through(func(_, _ string, call func() error) error { return call() })
	s.definition = Definition{}
	s.write(writes...)
	return s
}

func (s indexedSite) through(around func(op, path string, call func() error) error) *Typed[item] {
	options := Options{CreateIfAbsent: true, Definition: s.definition, Storage: hooked{s.store, around}, clock: s.clock, NoMaintain: true}
	return must(OpenTyped[item](s.t.Context(), "items", options))
}

func (s indexedSite) write(writes ...string) {
	for _, rows := range writes {
		must(s.table.Upsert(s.t.Context(), items(rows)))
	}
}

var errRefused = errors.New("refused")

// refusing returns a writer that cannot create the files whose paths have a prefix and a suffix.
func (s indexedSite) refusing(prefix, suffix string) *Typed[item] {
	return s.through(func(op, path string, call func() error) error {
		if op == "commit" && strings.HasPrefix(path, prefix) && strings.HasSuffix(path, suffix) {
			return errRefused
		}
		return call()
	})
}

func (s indexedSite) metadataFiles(partitions ...string) (paths []string) {
	for _, partition := range partitions {
		for _, entry := range must(s.store.List(s.t.Context(), kv.Root+"/"+partition)) {
			paths = append(paths, kv.Root+"/"+partition+"/"+entry.Name)
		}
	}
	return paths
}

func forBothLayouts(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{"6", "9"} {
		t.Run("version "+version, func(t *testing.T) { test(t, version) })
	}
}

func TestReadsArePlannedFromTheMetadataTable(t *testing.T) {
	forBothLayouts(t, func(t *testing.T, version string) {
		s := newIndexedSite(t, version, "a@1/x b@2/y c@3/z", "b@20/y")
		must(s.table.DeleteWhere(t.Context(), "id = 'c'"))
		for where, want := range map[string]string{"ts = 1": "1 row from x", "ts >= 20": "1 row from y", "ts = 2": "0 row from y", "ts = 3": "0 row from yz", "ts > 20": "0 row from "} {
			var opened [3]atomic.Bool
			reader := s.through(func(op, path string, call func() error) error {
				if _, partition, inData := strings.Cut(path, "region="); inData {
					if opened[partition[0]-'x'].Store(true); op == "list" {
						t.Errorf("listed %s", path)
					}
				}
				return call()
			})
			got := fmt.Sprint(must(reader.Count(t.Context(), Query{Where: where})), " row from ")
			for i := range opened {
				if opened[i].Load() {
					got += string(rune('x' + i))
				}
			}
			if got != want {
				t.Errorf("%s: %s, want %s", where, got, want)
			}
		}
	})
}

func TestTheMetadataTableStaysBounded(t *testing.T) {
	forBothLayouts(t, func(t *testing.T, version string) {
		s := newSite(t, Definition{Settings: map[string]string{config.KeyVersion: version, config.KeyMetadataEnable: "true"}})
		site := indexedSite{site: s}
		site.table = site.through(func(_, _ string, call func() error) error { return call() })
		var files, requests []int
		for n := range 100 {
			site.write(fmt.Sprintf("a@%d/x", n))
			if n%10 != 9 {
				continue
			}
			var calls atomic.Int64
			wantContents(t, site.through(func(_, path string, call func() error) error {
				if strings.HasPrefix(path, kv.Root) {
					calls.Add(1)
				}
				return call()
			}), fmt.Sprintf("a@%d/x", n))
			must(0, s.clock.Sleep(t.Context(), 2*time.Hour))
			must(site.table.Maintain(t.Context(), MaintainOptions{}))
			files, requests = append(files, len(site.metadataFiles("files", ".hoodie", ".hoodie/timeline"))), append(requests, int(calls.Load()))
		}
		if half := len(files) / 2; slices.Max(files[half:]) > slices.Max(files[:half])+10 || slices.Max(requests[half:]) > slices.Max(requests[:half])+2 {
			t.Errorf("after each ten commits it had %v files, and a scan made %v requests of it", files, requests)
		}
		wantSoundMetadata(t, site.table.Table)
	})
}

func TestCommitsCompactTheMetadataTableIfUpkeepDoesNot(t *testing.T) {
	s := newIndexedSite(t, "9")
	for n := range 30 {
		s.write(fmt.Sprintf("a@%d/x", n))
	}
	if limit := must(metadata.ArchiveLimit(t.Context(), must(s.table.env.Snapshot(t.Context())))); limit == "0" {
		t.Error("it has not been compacted")
	}
	wantSoundMetadata(t, s.table.Table)
}

func TestDamageBesideAMetadataTableIsLoud(t *testing.T) {
	damages := map[string]func(storage.Storage, string){
		"missing": func(store storage.Storage, path string) { must(0, store.Delete(t.Context(), path)) },
		"emptied": func(store storage.Storage, path string) {
			must(0, storage.WriteFile(t.Context(), store, path, nil, storage.CreateOptions{}))
		},
	}
	forBothLayouts(t, func(t *testing.T, version string) {
		for _, damage := range damages {
			for i := range 2 {
				s := newIndexedSite(t, version, "a@1/x", "a@2/x")
				file := must(filegroup.List(t.Context(), s.store))[i]
				damage(s.store, file.Path())
				_, err := texts(s.table.Table.Scan(t.Context(), Query{}))
				wantKind(t, err, ErrCorrupt, file.Name())
			}
			for _, kind := range []string{".hfile", ".log."} {
				s := newIndexedSite(t, version, "a@1/x", "a@2/x")
				paths := slices.DeleteFunc(s.metadataFiles("files"), func(path string) bool { return !strings.Contains(path, kind) })
				damage(s.store, paths[len(paths)-1])
				_, err := texts(s.table.Table.Scan(t.Context(), Query{}))
				wantKind(t, err, ErrCorrupt, paths[len(paths)-1], "--drop-index files")
				must(s.table.Adopt(t.Context(), AdoptOptions{DropIndexes: []string{"files"}}))
				s.write("b@1/y")
				wantContents(t, s.table, "a@2/x b@1/y")
			}
		}
	})
}

func TestIndexesThatCannotBeKeptAreRefusedUntilDropped(t *testing.T) {
	const definitions = ".hoodie/.index_defs/index.json"
	for partition, name := range map[string]string{
		"secondary_index_by_ts": "by_ts", "expr_index_day": "expr_index_day", "bloom_filters": "bloom_filters", "record_index": "record_index",
	} {
		s, ctx := newIndexedSite(t, "9", "a@1/x"), t.Context()
		defined := must(storage.ReadFile(ctx, s.store, definitions))
		if partition == kv.RecordIndex {
			defined = bytes.Replace(defined, []byte(`"false"`), []byte(`"true"`), 1)
			must(0, storage.WriteFile(ctx, s.store, definitions, defined, storage.CreateOptions{}))
		}
		must(0, storage.WriteFile(ctx, s.store, kv.Root+"/"+partition+"/file", nil, storage.CreateOptions{}))
		must(0, s.table.setProperties(ctx, map[string]string{config.KeyMetadataInflight: partition}))
		_, err := s.refusing("", "").Upsert(ctx, items("b@1/x"))
		wantKind(t, err, ErrUnsupported, "parka adopt ", " --drop-index "+partition)
		wantKind(t, s.table.dropIndexes(ctx, []string{"../" + name}), ErrInvalid, partition)
		must(0, s.table.dropIndexes(ctx, []string{name}))
		s.write("b@1/x")
		wantSoundMetadata(t, s.table.Table)
		if left := s.metadataFiles(partition); len(left) > 0 || !bytes.Equal(defined, must(storage.ReadFile(ctx, s.store, definitions))) {
			t.Errorf("dropping %s left %v, or changed the definitions", name, left)
		}
	}
}

func TestAnIndexThatIsBeingBuiltIsKeptToo(t *testing.T) {
	s := newIndexedSite(t, "9", "a@1/x")
	live := must(config.Load(t.Context(), s.store)).Properties[config.KeyMetadataLive]
	must(0, s.table.setProperties(t.Context(), map[string]string{
		config.KeyMetadataLive: kv.Files, config.KeyMetadataInflight: strings.Replace(live, "files,", "", 1),
	}))
	s.write("a@2/y b@3/x")
	must(0, s.table.setProperties(t.Context(), map[string]string{config.KeyMetadataLive: live, config.KeyMetadataInflight: ""}))
	wantSoundMetadata(t, s.table.Table)
}

func TestVerifyFindsWhatACommitLeftOut(t *testing.T) {
	for _, partition := range kv.Partitions {
		s := newIndexedSite(t, "9", "a@1/x c@1/x")
		live := must(config.Load(t.Context(), s.store)).MetadataLive
		others := slices.DeleteFunc(slices.Clone(live), func(p string) bool { return p == partition })
		must(0, s.table.setProperties(t.Context(), map[string]string{config.KeyMetadataLive: strings.Join(others, ",")}))
		s.write("a@2/y b@3/x")
		must(0, s.table.setProperties(t.Context(), map[string]string{config.KeyMetadataLive: strings.Join(live, ",")}))
		problems := must(metadata.Verify(t.Context(), must(s.table.env.Snapshot(t.Context()))))
		if len(problems) == 0 || !strings.HasPrefix(problems[0], "index "+partition) {
			t.Errorf("a commit skipped %s: %q", partition, problems)
		}
		wantContents(t, s.table, "a@2/y b@3/x c@1/x")
	}
}

func TestUnfinishedWorkBlocksNothing(t *testing.T) {
	forBothLayouts(t, func(t *testing.T, version string) {
		s, ctx := newIndexedSite(t, version, "a@1/x b@1/x", "a@2/x"), t.Context()
		_, err := s.refusing(map[string]string{"6": ".hoodie/2", "9": ".hoodie/timeline"}[version], ".commit").Compact(ctx, CompactOptions{})
		wantKind(t, err, errRefused)
		s.write("b@2/x")
		wantSoundMetadata(t, s.table.Table)
		must(0, metadata.Compact(ctx, s.table.env, true))
		must(s.table.Compact(ctx, CompactOptions{})) // under the same instant
		wantSoundMetadata(t, s.table.Table)

		wantKind(t, metadata.Compact(ctx, s.refusing(kv.Root, ".commit").env, true), errRefused)
		s.write("a@3/y c@1/z")
		wantSoundMetadata(t, s.table.Table)
		must(0, metadata.Compact(ctx, s.table.env, false))
		wantSoundMetadata(t, s.table.Table)
		wantContents(t, s.table, "a@3/y b@2/x c@1/z")
		store := &kv.Table{Store: s.store}
		if must(0, store.Load(ctx)); len(store.Timeline.Pending()) > 0 {
			t.Errorf("pending in the metadata table: %v", store.Timeline.Pending())
		}
	})
}

// Spark replaces a partition's sum, and logs merge in the order in which their writes began.
func TestAWriteThatWasOvertakenStillWidensItsPartition(t *testing.T) {
	s := newIndexedSite(t, "9", "a@1/x")
	ctx := t.Context()
	replaceSums := func(hold *commit.Hold) error {
		sums := &kv.Batch{Partition: kv.PartitionStats, Records: slices.Collect(maps.Values(storedRecords(t, s.table.Table, kv.PartitionStats)))}
		for _, r := range sums.Records {
			r.Stats.Tight = true
		}
		store := &kv.Table{Store: s.store, Version: 9, Data: hold.Timeline, Threads: 1}
		must(0, store.Load(ctx))
		return store.Commit(ctx, hold, must(store.OwnTime(ctx, hold)), sums)
	}
	must(s.meanwhile(func() { must(0, s.table.env.Locked(ctx, replaceSums)) }).Upsert(ctx, items("a@50/x")))
	wantSoundMetadata(t, s.table.Table)
}

func TestAKeyThatOthersWroteAndDeletedMeanwhileIsIndexed(t *testing.T) {
	s := newIndexedSite(t, "9", "a@1/x")
	slow := s.meanwhile(func() {
		s.write("b@1/y")
		must(s.table.DeleteWhere(t.Context(), "id = 'b'"))
		must(s.table.Compact(t.Context(), CompactOptions{}))
	})
	must(slow.Upsert(t.Context(), items("b@2/z")))
	wantContents(t, s.table, "a@1/x b@2/z")
	wantSoundMetadata(t, s.table.Table)
}

func TestAKeyThatReturnsInALogIsIndexedWithoutMetaColumns(t *testing.T) {
	s := newIndexedSite(t, "9")
	s.editProperties("populate.meta.fields=true", "populate.meta.fields=false")
	s.write("a@1/x b@1/x")
	must(s.table.DeleteKeys(t.Context(), items("a@1/x")))
	s.write("a@2/x")
	wantSoundMetadata(t, s.table.Table)
}

func TestARestoreAcrossCompactionsOfTheMetadataTable(t *testing.T) {
	forBothLayouts(t, func(t *testing.T, version string) {
		s, ctx := newIndexedSite(t, version, "a@1/x b@90/x"), t.Context()
		first := must(s.table.Timeline(ctx)).Commits()[0].Time
		for _, rows := range []string{"a@2/y", "c@3/z b@91/z", "d@4/x"} {
			s.write(rows)
			must(s.table.Compact(ctx, CompactOptions{}))
			must(0, metadata.Purge(ctx, s.table.env))
		}
		must(s.table.Restore(ctx, first, UndoOptions{}))
		wantSoundMetadata(t, s.table.Table)
		wantSame(t, "keys", slices.Sorted(maps.Keys(storedRecords(t, s.table.Table, kv.RecordIndex))), []string{"a", "b"})
	})
}

// plainText returns a file of the metadata table with its HFiles inflated.
func plainText(content []byte) []byte {
	var files []*hfile.File
	if file, err := hfile.Open(bytes.NewReader(content), int64(len(content))); err == nil {
		files = append(files, file)
	}
	for block, err := range logfile.Blocks(bytes.NewReader(content), int64(len(content))) {
		if err == nil && block.Kind == logfile.HFileData {
			files = append(files, must(block.HFile()))
		}
	}
	for _, file := range files {
		content = fmt.Append(slices.Clone(content), file.Info())
		for cursor := file.Cursor(); cursor.Next(); {
			content = append(append(content, cursor.Key()...), cursor.Value()...)
		}
	}
	return content
}

func TestPurgeLeavesNoTraceOfAKey(t *testing.T) {
	forBothLayouts(t, func(t *testing.T, version string) {
		s, ctx := newIndexedSite(t, version, "a@1/x secret@1/x"), t.Context()
		holders := func() []string {
			return slices.DeleteFunc(s.metadataFiles(kv.Partitions...), func(path string) bool {
				return !bytes.Contains(plainText(must(storage.ReadFile(ctx, s.store, path))), []byte("secret"))
			})
		}
		must(s.table.DeleteWhere(ctx, "id = 'secret'"))
		must(s.table.Compact(ctx, CompactOptions{}))
		must(s.table.Clean(ctx, CleanOptions{KeepCommits: 1}))
		if len(holders()) < 3 {
			t.Fatalf("before the purge only %v hold the key", holders())
		}
		must(0, metadata.Purge(ctx, s.table.env))
		wantSame(t, "files that hold the key", holders(), nil)
		wantSoundMetadata(t, s.table.Table)
	})
}

func TestOlderFilesGetStatisticsOfAddedAndPromotedColumns(t *testing.T) {
	type before struct {
		item
		Count int32 `parka:"count"`
	}
	type after struct {
		item
		Count int64   `parka:"count"`
		Note  *string `parka:"note"`
	}
	s, ctx := newSite(t, Definition{Settings: allIndexes("9")}), t.Context()
	options := Options{CreateIfAbsent: true, Definition: s.definition, Storage: s.store, clock: s.clock, NoMaintain: true}
	narrow := must(OpenTyped[before](ctx, "items", options))
	must(narrow.Upsert(ctx, []before{{item{"a", 1, "x"}, 7}, {item{"b", 1, "y"}, 8}}))
	wide := must(OpenTyped[after](ctx, "other", Options{CreateIfAbsent: true, Storage: storage.NewMemory()}))
	must(wide.Upsert(ctx, []after{{item{"c", 1, "x"}, 1 << 40, new("hello")}}))
	must(narrow.Table.Upsert(ctx, wide.Table.Scan(ctx, Query{})))
	sums := storedRecords(t, narrow.Table, kv.PartitionStats)
	for key, want := range map[[2]string]string{
		{"note", "region=x"}: "nulls true, 7 0 hello", {"note", "region=y"}: "nulls true, 0 0 ",
		{"count", "region=x"}: "nulls false, 3 7 ", {"count", "region=y"}: "nulls false, 3 8 ",
	} {
		sum := sums[record.PartitionStatsKey(key[0], key[1])].Stats
		if got := fmt.Sprintf("nulls %v, %d %d %s", sum.Nulls > 0, sum.Min.Wrapper, sum.Min.Integer, sum.Min.Text); got != want {
			t.Errorf("%v: %s, want %s", key, got, want)
		}
	}
	wantSoundMetadata(t, narrow.Table)
}

func TestIndexesThatATableCannotHave(t *testing.T) {
	table := newSite(t, Definition{Index: PartitionIndex}).open()
	wantKind(t, table.Configure(t.Context(), map[string]string{config.KeyRecordIndexEnable: "true"}), ErrInvalid, "global index")
	must(table.Upsert(t.Context(), items("a@1/x")))
	if stored := must(config.Load(t.Context(), table.env.Store)); stored.MetadataAsked || len(stored.MetadataPartitions) > 0 {
		t.Errorf("the refusal left %v", stored.Properties)
	}
}
