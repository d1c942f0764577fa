package table

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/table/internal/archive"
	"github.com/parkalake/parka/timeline"
)

// allCommits returns the times of the archived commits and then of the active ones.
func (k *kept) allCommits() (times []string) {
	for _, commit := range must(k.line().WithHistory(k.t.Context())).Commits() {
		times = append(times, commit.Time)
	}
	return times
}

func (k *kept) wantFirstActive(want string) {
	k.t.Helper()
	if got := k.line().Commits()[0].Time; got != want {
		k.t.Fatalf("the timeline starts at %s, want %s", got, want)
	}
}

func TestALongHistoryIsKeptWhole(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		k := newKept(t, shortTimeline(version, CopyOnWrite))
		written := k.putMany(4)
		k.archive()
		early := k.line()
		first := must(early.History(t.Context()))[0]
		for range 13 {
			written = append(written, k.putMany(2)...)
			k.clean(CleanOptions{KeepCommits: 1})
			k.archive()
		}
		wantSame(t, "commits", k.allCommits(), written)
		if line := k.line(); len(line.Commits()) != 2 || len(line.Instants()) > 4 {
			t.Errorf("%d instants are active, %d of them commits", len(line.Instants()), len(line.Commits()))
		}
		// In version 9 its file has since been merged into another, and deleted.
		if recorded := must(early.CommitMetadata(t.Context(), first)); recorded.Operation != "UPSERT" || len(recorded.WriteStats["region=z"]) != 1 {
			t.Errorf("the first commit recorded %+v", recorded)
		}
		stored := slices.DeleteFunc(k.world.Paths(), func(path string) bool { return !strings.Contains(path, "/history/") })
		if version == "9" && len(stored) != 9 { // a merged file, four since, three manifests and _version_
			t.Errorf("history is in %v", stored)
		}

		opened := 0
		cold := must(timeline.Load(t.Context(), k.world.Start(func(call simstore.Call, do func() error) error {
			if call.Op == simstore.Open && (strings.HasSuffix(call.Path, ".parquet") || strings.Contains(call.Path, ".archive.")) {
				opened++
			}
			return do()
		}).Storage()))
		for _, time := range written[len(written)-4 : len(written)-2] {
			if instant, found, err := cold.Archived(t.Context(), time); !found || instant.CompletionTime < time {
				t.Fatalf("looking up %s gave %v, %v", time, instant, err)
			}
		}
		if opened != 1 {
			t.Errorf("version %s: two look-ups opened %d files", version, opened)
		}
	}
}

func TestWhatHoldsArchivingBack(t *testing.T) {
	eachLayout(t, func(t *testing.T, k *kept) {
		k.put("a@1/x")
		k.putMany(2)
		saved := k.put("a@2/x")
		must(k.Savepoint(t.Context(), ""))
		k.putMany(2)
		overwrite := k.drop("region=x")
		beforeLeftover := k.putMany(2)[1]
		k.wait(time.Second)
		leftover := filegroup.File{Partition: "region=x", FileID: "f-0", Token: "0-0-0", Instant: timeline.FormatTime(k.clock.Now()), Format: "parquet"}
		beforeWrite := k.putMany(2)[1]
		k.wait(time.Second)
		must(k.meanwhile(func(*simstore.Process) {
			k.putMany(3)
			k.archive()
			k.wantFirstActive(saved)
			must(k.DeleteSavepoint(t.Context(), saved))
			k.archive()
			k.wantFirstActive(overwrite)
			k.clean(CleanOptions{KeepCommits: 1})
			k.plant(leftover.Path())
			k.archive()
			k.wantFirstActive(beforeLeftover)
			wantSame(t, "leftovers", k.clean(CleanOptions{}).Files, []string{leftover.Path()})
			k.archive()
			k.wantFirstActive(beforeWrite)
		}).Insert(t.Context(), items("c@1/y")))
		k.putMany(2)
		if k.archive(); len(k.line().Commits()) != 2 {
			t.Errorf("%d commits are active", len(k.line().Commits()))
		}
		if got := contents(t, k.Typed); !strings.HasPrefix(got, "c@1/y n@") {
			t.Errorf("the table holds %s", got)
		}
	})
}

func TestArchivingSurvivesAPowerCut(t *testing.T) {
	for _, version := range []string{"6", "9"} {
		k := newKept(t, shortTimeline(version, MergeOnRead))
		written := []string{k.put("a@1/x b@1/y"), k.put("a@2/x"), k.put("b@2/y")}
		written = append(written, k.putMany(2)...)
		want := contents(t, k.Typed)
		k.crashes(func(table *Table) error {
			_, err := archive.Run(t.Context(), table.env, archive.Options{})
			return err
		}, func(k *kept) {
			k.wantNothingPending()
			if line := k.line(); slices.ContainsFunc(written, func(time string) bool { return !line.Committed(time) }) {
				t.Fatalf("the timeline has a hole: %v", line.Commits())
			}
			wantContents(t, k.Typed, want)
			k.archive()
			wantSame(t, "commits", k.allCommits(), written)
		})
	}
}

func TestTwentyToThirtyCommitsStayActive(t *testing.T) {
	k := newKept(t, Definition{})
	for _, step := range []struct{ more, active int }{{30, 30}, {1, 20}} {
		k.putMany(step.more)
		if k.archive(); len(k.line().Commits()) != step.active {
			t.Fatalf("%d commits are active, want %d", len(k.line().Commits()), step.active)
		}
	}
}

func TestALostOrDamagedHistoryIsNamed(t *testing.T) {
	eachLayout(t, func(t *testing.T, k *kept) {
		k.putMany(4)
		k.archive()
		for _, path := range k.world.Paths() {
			if !strings.Contains(path, "/archived/") && !strings.Contains(path, "/history/") || strings.HasSuffix(path, "_version_") {
				continue
			}
			damaged, lost := k.fork(), k.fork()
			damaged.plant(path)
			_, err := damaged.line().History(t.Context())
			wantKind(t, err, ErrCorrupt, path)
			if must(0, lost.env.Store.Delete(t.Context(), path)); strings.Contains(path, "/history/") {
				_, err = lost.line().History(t.Context())
				wantKind(t, err, ErrCorrupt, path)
			}
		}
	})
}
