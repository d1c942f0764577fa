package timeline

import (
	"testing"

	"github.com/parkalake/parka/storage"
)

func storeFiles(t *testing.T, store storage.Storage, content string, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := storage.WriteFile(t.Context(), store, ".hoodie/"+name, []byte(content), storage.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFilterCommitsNoPendingWrite(t *testing.T) {
	store := storage.NewMemory()
	storeFiles(t, store, "", "1.commit", "1.savepoint", "2.inflight", "3.commit")
	line, err := Load(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	past := line.Filter(func(i Instant) bool { return i.Time <= "1" })
	for time, want := range map[string]bool{"1": true, "2": false, "3": false} {
		if past.Committed(time) != want {
			t.Errorf("as of 1, Committed(%s) is not %v", time, want)
		}
	}
}

func TestACommitThatWasReadBeforeItWasFilledIsReadAgain(t *testing.T) {
	store := storage.NewMemory()
	storeFiles(t, store, "", "1.commit")
	line, err := Load(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := line.CommitMetadata(t.Context(), line.Commits()[0]); err == nil {
		t.Fatal("an empty commit passed for one that wrote nothing")
	}
	storeFiles(t, store, `{"operationType":"UPSERT"}`, "1.commit")
	if metadata, err := line.CommitMetadata(t.Context(), line.Commits()[0]); err != nil || metadata.Operation != "UPSERT" {
		t.Fatalf("got %+v, %v, want the filled commit", metadata, err)
	}
}

func TestAnInflightFileWithoutItsPlanIsNoInstant(t *testing.T) {
	store := storage.NewMemory()
	storeFiles(t, store, "", "1.compaction.inflight", "2.compaction.requested", "2.compaction.inflight", "3.deltacommit.inflight")
	line, err := Load(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	if pending := line.Pending(); len(pending) != 2 || pending[0].Time != "2" {
		t.Errorf("got %v, want instants 2 and 3", pending)
	}
}
