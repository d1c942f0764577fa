package glue_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/catalog/glue"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

type row struct {
	ID  int `parka:"id,key"`
	Day int `parka:"day,partition"`
}

type widerRow struct {
	ID  int      `parka:"id,key"`
	Day int      `parka:"day,partition"`
	Tip *float64 `parka:"tip"`
}

func days(from, to int) (rows []row) {
	for day := from; day < to; day++ {
		rows = append(rows, row{day, day})
	}
	return rows
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type lake struct {
	*fake
	options  table.Options
	warnings bytes.Buffer
}

func newLake(t *testing.T) *lake {
	l := &lake{fake: newFake(t)}
	l.options = table.Options{
		CreateIfAbsent: true, Storage: storage.NewMemory(), AfterCommit: catalog.Hook(glue.Open),
		Logger:     slog.New(slog.NewTextHandler(&l.warnings, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Definition: table.Definition{Type: table.CopyOnWrite},
	}
	write(l, days(0, 1), false)
	write(l, days(0, 1), false)
	trips := must(table.Open(t.Context(), "trips", l.options))
	defer trips.Close()
	if err := trips.Configure(t.Context(), map[string]string{"parka.catalog": "glue://lake"}); err != nil {
		t.Fatal(err)
	}
	return l
}

// write returns once the hook has run.
func write[T any](l *lake, rows []T, replaceAll bool) {
	t := must(table.OpenTyped[T](l.t.Context(), "trips", l.options))
	defer t.Close()
	if replaceAll {
		must(t.Overwrite(l.t.Context(), rows, table.OverwriteOptions{All: true}))
	} else {
		must(t.Upsert(l.t.Context(), rows))
	}
}

func (l *lake) sync() error {
	t := must(table.Open(l.t.Context(), "trips", l.options))
	defer t.Close()
	_, err := catalog.Sync(l.t.Context(), t, must(glue.Open(l.t.Context(), "glue://lake")), catalog.Options{})
	return err
}

func (l *lake) wantChanges(want string, partitions int) {
	l.t.Helper()
	if got := l.changes(); got != want || len(l.partitions["trips"]) != partitions || l.warnings.Len() > 0 {
		l.t.Fatalf("sent %q, want %q; %d partitions, want %d; %s", got, want, len(l.partitions["trips"]), partitions, &l.warnings)
	}
}

func TestBatchesAndPages(t *testing.T) {
	l := newLake(t)
	l.wantChanges("CreateTable, CreateDatabase, CreateTable, BatchCreatePartition 1, UpdateTable", 1)
	write(l, days(0, 250), false)
	if slices.Contains(l.calls, "GetPartitions") {
		t.Errorf("a write lists every partition: %v", l.calls)
	}
	l.wantChanges("BatchCreatePartition 100, BatchCreatePartition 100, BatchCreatePartition 49, UpdateTable", 250)
	if err := l.sync(); err != nil {
		t.Fatal(err)
	}
	l.wantChanges("", 250)
	write(l, days(7, 9), false)
	l.wantChanges("UpdateTable", 250)

	l.tables["trips"]["Description"] = "by the owner"
	l.partitions["trips"]["249"]["Parameters"] = object{"numRows": "1"}
	write(l, []widerRow{{ID: 1, Day: 1}}, false)
	l.wantChanges("UpdateTable, BatchUpdatePartition 100, BatchUpdatePartition 100, BatchUpdatePartition 50, UpdateTable", 250)
	if text := fmt.Sprint(l.tables["trips"]["Description"], l.partitions["trips"]["249"]); !strings.Contains(text, "by the owner") ||
		!strings.Contains(text, "Name:tip") || !strings.Contains(text, "numRows:1") {
		t.Errorf("after a new column: %s", text)
	}
	write(l, days(0, 190), true)
	l.wantChanges("BatchDeletePartition 25, BatchDeletePartition 25, BatchDeletePartition 10, UpdateTable", 190)
}

func TestErrorsInsideASuccessfulReply(t *testing.T) {
	l := newLake(t)
	l.changes()
	once := map[string]string{"2": "InternalServiceException", "3": "ThrottlingException"}
	l.refusePartition = func(_, values string) string {
		defer delete(once, values)
		if values == "4" { // another writer is quicker
			l.partitions["trips"][values] = object{"Values": []any{values}, "StorageDescriptor": object{"Location": "memory:/day=4"}}
		}
		return once[values]
	}
	write(l, days(0, 5), false)
	l.wantChanges("BatchCreatePartition 4, BatchCreatePartition 2, UpdateTable", 5)

	for i, change := range []func(){func() { write(l, days(5, 7), false) }, func() { write(l, []widerRow{{ID: 5, Day: 5}}, false) }} {
		operation := []string{"create", "update"}[i]
		l.refusePartition = func(_, values string) string { return map[string]string{"5": "AccessDeniedException"}[values] }
		change()
		if text := l.warnings.String(); !strings.Contains(text, operation+" partition 5 of trips") || !strings.Contains(text, "AccessDeniedException: for this one") {
			t.Errorf("%s: warned %q", operation, text)
		}
		l.warnings.Reset()
		l.refusePartition = nil
		write(l, days(0, 1), false)
	}
	if text := fmt.Sprint(l.partitions["trips"]["5"]); !strings.Contains(text, "Name:tip") || len(l.partitions["trips"]) != 7 {
		t.Errorf("the next commit did not catch up: %s", text)
	}
	l.refusePartition = func(string, string) string { return "AccessDeniedException" }
	write(l, days(0, 6), true)
	if err := l.sync(); err == nil || !strings.Contains(err.Error(), "cannot delete partition 6") {
		t.Errorf("got %v", err)
	}
}

func TestALostUpdateIsMadeAgain(t *testing.T) {
	l := newLake(t)
	l.changes()
	l.refuse = func(operation string) string {
		if operation == "UpdateTable" {
			l.tables["trips"]["VersionId"], l.tables["trips"]["Owner"], l.refuse = "later", "somebody", nil
		}
		return ""
	}
	write(l, days(0, 1), false)
	if l.wantChanges("UpdateTable, UpdateTable", 1); l.tables["trips"]["Owner"] != "somebody" {
		t.Error("the other client's change is lost")
	}
}

func TestOpenRefusesOtherURLs(t *testing.T) {
	newFake(t)
	for _, url := range []string{"", "glue://", "glue://a/b", "glue://a?region=b", "glue://key:secret@a", "thrift://127.0.0.1/a"} {
		if _, err := glue.Open(t.Context(), url); !errors.Is(err, table.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", url, err)
		}
	}
}
