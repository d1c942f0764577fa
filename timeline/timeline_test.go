package timeline_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"reflect"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

func load(files map[string][]byte) *timeline.Timeline {
	ctx, store := context.Background(), storage.NewMemory()
	for name, content := range files {
		if err := storage.WriteFile(ctx, store, ".hoodie/timeline/"+name, content, storage.CreateOptions{}); err != nil {
			log.Fatal(err)
		}
	}
	line, err := timeline.Load(ctx, store)
	if err != nil {
		log.Fatal(err)
	}
	return line
}

func ExampleTimeline_Instants() {
	line := load(map[string][]byte{
		"10.compaction.requested": nil, "10.compaction.inflight": nil, "10_15.commit": nil, "10_16.savepoint": nil,
		"20.commit.requested": nil, "20.inflight": nil, ".20.inflight.crc": nil,
	})
	for _, instant := range line.Instants() {
		fmt.Println(instant.Time, instant.Action, instant.State, instant.Path())
	}
	// Output:
	// 10 commit completed .hoodie/timeline/10_15.commit
	// 10 savepoint completed .hoodie/timeline/10_16.savepoint
	// 20 commit inflight .hoodie/timeline/20.inflight
}

func TestTimes(t *testing.T) {
	moment := time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	text := timeline.FormatTime(moment)
	if parsed, err := timeline.ParseTime(text, time.UTC); text != "20260102030405006" || err != nil || !parsed.Equal(moment) {
		t.Errorf("got %s, %s, %v", text, parsed, err)
	}
	if _, err := timeline.ParseTime("20261302030405006", time.UTC); !errors.Is(err, errs.ErrInvalid) {
		t.Errorf("month 13: got %v", err)
	}
}

var sample = &timeline.CommitMetadata{
	WriteStats: map[string][]timeline.WriteStat{"p=1": {
		{FileID: "g", Path: "p=1/.g_10.log.1_0-0-0", Partition: "p=1", PrevCommit: "10", Writes: 4, Inserts: 1, Updates: 2, Deletes: 3, Size: 99, LogVersion: 1},
	}},
	Extra: map[string]string{"schema": "{}"}, Operation: "UPSERT",
}

func readCommit(ctx context.Context, content []byte) (*timeline.CommitMetadata, error) {
	line := load(map[string][]byte{"10_11.deltacommit": content})
	return line.CommitMetadata(ctx, line.Commits()[0])
}

func TestACommitComesBackWholeOrAsDamage(t *testing.T) {
	content, err := timelinewrite.EncodeCommit(9, timelinewrite.Commit{CommitMetadata: *sample})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := readCommit(t.Context(), content); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
	for length := 1; length < len(content); length++ {
		if _, err := readCommit(t.Context(), content[:length]); !errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("cut to %d bytes: got %v", length, err)
		}
	}
}

func FuzzCommitMetadata(f *testing.F) {
	content, err := timelinewrite.EncodeCommit(9, timelinewrite.Commit{CommitMetadata: *sample})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := readCommit(t.Context(), content); err != nil && !errors.Is(err, errs.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}
