package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

type person struct {
	ID    string `parka:"id,key"`
	TS    int64  `parka:"ts,ordering"`
	Team  string `parka:"team,partition"`
	Email string `parka:"email"`
}

// storedText returns all that a file holds: its bytes, every gzip stream in them, as
// an HFile has, and the values of a base file.
func storedText(t *testing.T, store storage.Storage, name string) string {
	content := must(storage.ReadFile(t.Context(), store, name))
	text := bytes.NewBuffer(slices.Clone(content))
	for at := range content {
		if bytes.HasPrefix(content[at:], []byte{0x1f, 0x8b, 8}) {
			if stream, err := gzip.NewReader(bytes.NewReader(content[at:])); err == nil {
				stream.Multistream(false)
				_, _ = io.Copy(text, stream) // the three bytes may be chance
			}
		}
	}
	if format := strings.TrimPrefix(path.Ext(name), "."); format == "parquet" || format == "lance" {
		base := must(basefile.OpenPath(t.Context(), store, name, format))
		defer base.Close()
		for part := range base.Parts() {
			fmt.Fprintln(text, must(texts(base.Read(t.Context(), part, must(base.Schema())))))
		}
	}
	return text.String()
}

// holders returns the files, anywhere in the table's folder, that hold one of the words.
func holders(t *testing.T, world *simstore.World, words ...string) []string {
	store := world.Start(nil).Storage()
	return slices.DeleteFunc(world.Paths(), func(name string) bool {
		text := storedText(t, store, name)
		return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	})
}

func TestPurgeLeavesNoStoredByteOfTheRows(t *testing.T) {
	indexed := map[string]string{"hoodie.metadata.record.index.enable": "true", "hoodie.metadata.index.column.stats.enable": "true"}
	for name, definition := range map[string]Definition{
		"logs":      {},
		"version 6": {Settings: map[string]string{"hoodie.write.table.version": "6"}},
		"lance":     {BaseFormat: Lance},
		"indexes":   {Settings: indexed},
		"rewrites":  {Type: CopyOnWrite, Settings: indexed},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, clock := t.Context(), newClock()
			world := simstore.NewDisk(clock.Now)
			options := Options{CreateIfAbsent: true, Definition: definition, Storage: world.Start(nil).Storage(), NoMaintain: true, clock: clock}
			people := must(OpenTyped[person](ctx, "people", options))
			// The secrets sort last, so that they are the bounds in footers and statistics.
			must(people.Upsert(ctx, []person{
				{"zz-live", 1, "a", "zz-older@x"}, {"zz-deleted", 1, "b", "zz-secret@x"}, {"zz-moved", 1, "c", "zz-secret@x"},
				{"renamed", 1, "d", "zz-secret@x"}, {"other", 1, "a", "other@x"}, {"zz-forgotten", 1, "e", "f@x"},
			}))
			must(people.Upsert(ctx, []person{{"zz-live", 2, "a", "zz-secret@x"}, {"zz-moved", 2, "a", "zz-secret@x"}, {"renamed", 2, "d", "new@x"}}))
			must(people.DeleteOrdered(ctx, []person{{"zz-deleted", 2, "b", ""}, {"zz-forgotten", 2, "e", ""}}))
			secrets := []string{"zz-live", "zz-deleted", "zz-moved", "zz-secret", "zz-older"}
			purge := PurgeOptions{Where: "email = ?", Args: []any{"zz-secret@x"}}

			saved := must(people.Savepoint(ctx, ""))
			before := world.Digest()
			_, err := people.Purge(ctx, purge)
			if err == nil || !strings.Contains(err.Error(), saved+" --delete") || world.Digest() != before {
				t.Fatalf("with a savepoint: %v", err)
			}
			must(people.DeleteSavepoint(ctx, saved))
			if held := holders(t, world, "zz-secret"); len(held) < 5 {
				t.Fatalf("the search finds only %v", held)
			}

			if done := must(people.Purge(ctx, purge)); done.Deleted != 2 {
				t.Errorf("got %+v", done)
			}
			wantSame(t, "files with a secret", holders(t, world, secrets...), nil)
			must(people.Purge(ctx, PurgeOptions{Where: "id = 'zz-forgotten'"}))
			wantSame(t, "files with a key that was deleted earlier", holders(t, world, "zz-"), nil)
			var left []string
			for row := range people.Scan(ctx, Query{}) {
				left = append(left, row.ID+" "+row.Email)
			}
			wantSame(t, "rows", slices.Sorted(slices.Values(left)), []string{"other other@x", "renamed new@x"})
		})
	}
}

func TestAPurgeOfNothingKeepsHistory(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		first := k.put("a@1/x b@1/x")
		k.rewrite("a@2/x")
		must(k.DeleteKeys(t.Context(), items("b@1/x")))
		if done := must(k.Purge(t.Context(), PurgeOptions{Where: "id = 'c'"})); done.Files != 0 || done.Instant != "" {
			t.Errorf("got %+v", done)
		}
		k.wantReadableAsOf(first, true)
	})
}

func TestAPurgeFailsWhileAPendingWriteHoldsTheRows(t *testing.T) {
	eachKindOfTable(t, func(t *testing.T, k *kept) {
		k.put("secret@1/x b@1/y")
		purge := PurgeOptions{Where: "region = 'x'"}
		must(k.meanwhile(func(*simstore.Process) {
			_, err := k.Purge(t.Context(), purge)
			wantKind(t, err, ErrConflict, k.line().Pending()[0].Time)
		}).Upsert(t.Context(), items("b@2/y")))
		if done := must(k.Purge(t.Context(), purge)); !strings.Contains(done.Beyond[0], "region=x") {
			t.Errorf("got %+v", done)
		}
		wantSame(t, "files with the key", holders(t, k.world, "secret"), nil)
		wantContents(t, k.Typed, "b@2/y")
	})
}
