package table

import (
	"slices"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

func TestCleanGoesByWhenASliceWasSuperseded(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		k.put("a@1/x")
		k.wait(48 * time.Hour)
		anHourAgo := timeline.FormatTime(k.clock.Now().Add(-time.Hour))
		k.rewrite("a@2/x")
		before := k.line().Instants()
		if done := k.clean(CleanOptions{KeepFor: 12 * time.Hour}); done.Instant != "" || len(done.Files) > 0 {
			t.Fatalf("cleaned %v", done)
		}
		wantSame(t, "the timeline after a clean of nothing", k.line().Instants(), before)
		k.wantReadableAsOf(anHourAgo, true)

		k.wait(12 * time.Hour)
		planned := k.clean(CleanOptions{KeepFor: 12 * time.Hour, DryRun: true})
		k.wantReadableAsOf(anHourAgo, true)
		done := k.clean(CleanOptions{KeepFor: 12 * time.Hour})
		wantSame(t, "the files of the dry run", planned.Files, slices.Sorted(slices.Values(done.Files)))
		k.wantReadableAsOf(anHourAgo, false)
		if left := k.paths(); len(left) != 1 || done.Bytes == 0 {
			t.Fatalf("%v are left after %v", left, done)
		}
		wantContents(t, k.Typed, "a@2/x")
	})
}

func TestCleanWaitsForAnHourAndTenCommits(t *testing.T) {
	eachLayout(t, func(_ *testing.T, k *kept) {
		first := k.put("a@1/x")
		k.rewrite("a@2/x")
		k.putMany(8)
		young := k.fork()
		young.putMany(3)
		young.archive()
		young.clean(CleanOptions{})
		young.wantReadableAsOf(first, true)
		young.wait(time.Hour)
		young.clean(CleanOptions{})
		young.wantReadableAsOf(first, false)

		k.wait(2 * time.Hour)
		k.clean(CleanOptions{})
		k.wantReadableAsOf(first, true)
		k.putMany(1)
		k.clean(CleanOptions{})
		k.wantReadableAsOf(first, false)
		for _, commit := range k.line().Commits()[len(k.line().Commits())-10:] {
			k.wantReadableAsOf(commit.Time, true)
		}
	})
}

func TestCleanKeepsWhatAPendingWriteBeganOn(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		k.put("a@1/x b@1/y")
		began := k.rewrite("a@2/x")
		k.wait(time.Second)
		must(k.meanwhile(func(*simstore.Process) {
			k.drop("region=x")
			if done := k.clean(CleanOptions{KeepCommits: 1}); len(done.Files) == 0 {
				t.Error("what was superseded before the write began is not cleaned")
			}
			k.wantReadableAsOf(began, true)
		}).Upsert(t.Context(), items("b@2/y")))
		k.clean(CleanOptions{KeepCommits: 1})
		k.wantReadableAsOf(began, false)
		wantContents(t, k.Typed, "b@2/y")
	})
}

func TestAKilledCompactionIsFinishedAndCleaned(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		k := newKept(t, Definition{Settings: map[string]string{"hoodie.write.table.version": version}})
		k.put("a@1/x b@1/y")
		k.put("a@2/x b@2/y")
		if _, err := k.meanwhile((*simstore.Process).Kill).Compact(t.Context(), CompactOptions{}); err == nil {
			t.Fatal("the compaction outlived its process")
		}
		k.put("a@3/x")
		k.clean(CleanOptions{KeepCommits: 1})
		must(k.Compact(t.Context(), CompactOptions{}))
		k.clean(CleanOptions{KeepCommits: 1})
		wantContents(t, k.Typed, "a@3/x b@2/y")
		k.wantNothingPending()
		if left := k.paths(); len(left) != 2 {
			t.Errorf("version %s: %v are left", version, left)
		}
	}
}

func (k *kept) plant(path string) { k.store(path, []byte("stray")) }

func TestAStoredPlanIsNotTrusted(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		saved := k.put("a@1/x")
		must(k.Savepoint(t.Context(), saved))
		k.rewrite("a@2/x")
		k.rewrite("a@3/x")
		wanted := slices.Concat(must(k.pathsAsOf(saved)), must(k.pathsAsOf("9")))
		plan := timelinewrite.CleanPlan{Earliest: k.line().Commits()[0], Files: must(filegroup.List(t.Context(), k.env.Store))}
		var bystanders []string
		for _, folder := range []string{".hoodie/metadata/files", "no-partition"} {
			file := plan.Files[0]
			file.Partition = folder
			k.plant(file.Path())
			plan.Files, bystanders = append(plan.Files, file), append(bystanders, file.Path())
		}
		plan.Files = append(plan.Files, filegroup.File{Partition: "../other", FileID: "f", Token: "0-0-0", Instant: saved, Format: "parquet"})
		err := k.env.Begin(t.Context(), func(hold *commit.Hold) error {
			_, err := hold.Plan(t.Context(), timeline.Clean, must(plan.EncodePlan(func(path string) string { return "s3a://before/the/move/" + path })))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		k.clean(CleanOptions{})
		k.wantNothingPending()
		wantSame(t, "the files left", slices.Sorted(slices.Values(k.paths())), slices.Sorted(slices.Values(wanted)))
		for _, path := range bystanders {
			must(storage.ReadFile(t.Context(), k.env.Store, path))
		}
	})
}

func TestNothingIsCleanedFromADamagedTable(t *testing.T) {
	k := newKept(t, Definition{Type: CopyOnWrite})
	k.put("a@1/x")
	k.put("a@2/x")
	k.put("a@3/x")
	newest := must(k.pathsAsOf("9"))[0]
	if err := k.env.Store.Delete(t.Context(), newest); err != nil {
		t.Fatal(err)
	}
	_, err := k.Clean(t.Context(), CleanOptions{KeepCommits: 1})
	wantKind(t, err, ErrCorrupt, newest)
	if left := k.paths(); len(left) != 2 {
		t.Errorf("%v are left", left)
	}
}

func TestACleanSurvivesAPowerCut(t *testing.T) {
	eachLayout(t, func(t *testing.T, k *kept) {
		k.put("a@1/x b@1/y")
		k.rewrite("a@2/x")
		k.crashes(func(table *Table) error {
			_, err := table.Clean(t.Context(), CleanOptions{KeepCommits: 1})
			return err
		}, func(k *kept) {
			wantContents(t, k.Typed, "a@2/x b@1/y")
			k.clean(CleanOptions{KeepCommits: 1})
			k.wantNothingPending()
			if left := k.paths(); len(left) != 2 {
				t.Fatalf("%v are left", left)
			}
		})
	})
}
