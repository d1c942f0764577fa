package storage_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachStorage(t *testing.T, test func(*testing.T, storage.Storage)) {
	t.Run("local", func(t *testing.T) { test(t, must(storage.NewLocal(filepath.Join(t.TempDir(), "table")))) })
	t.Run("memory", func(t *testing.T) { test(t, storage.NewMemory()) })
	t.Run("simulated disk", func(t *testing.T) { test(t, simstore.NewDisk(time.Now).Start(nil).Storage()) })
	t.Run("simulated objects", func(t *testing.T) { test(t, simstore.NewObjects(time.Now).Start(nil).Storage()) })
	t.Run("S3", func(t *testing.T) { test(t, openS3(t, nil)) })
}

// eachThat runs a test on the storages that have an optional interface.
func eachThat[T any](t *testing.T, want int, test func(*testing.T, storage.Storage, T)) {
	seen, ran := 0, 0
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		seen++
		if able, ok := store.(T); ok {
			ran++
			test(t, store, able)
		}
	})
	if seen == 5 && ran != want {
		t.Errorf("%d storages have the interface, want %d", ran, want)
	}
}

func put(t *testing.T, store storage.Storage, path, content string) {
	must(0, storage.WriteFile(t.Context(), store, path, []byte(content), storage.CreateOptions{}))
}

func wantListing(t *testing.T, store storage.Storage, folder string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range must(store.List(t.Context(), folder)) {
		if entry.IsFolder {
			got = append(got, entry.Name+"/")
		} else {
			got = append(got, fmt.Sprint(entry.Name, ":", entry.Size))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q holds %q, want %q", folder, got, want)
	}
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for _, commit := range []bool{false, true} {
			file := must(store.Create(t.Context(), "a/b", storage.CreateOptions{Scratch: "scratch"}))
			must(file.Write([]byte("abc")))
			wantListing(t, store, "a")
			if commit {
				must(0, file.Commit())
			}
			file.Abort()
			wantListing(t, store, "scratch")
		}
		wantListing(t, store, "a", "b:3")
		must(0, store.Sync(t.Context(), "a", "absent"))
	})
}

func TestIfAbsentKeepsTheFirst(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		put(t, store, "f", "zeroth")
		put(t, store, "f", "first")
		if err := storage.WriteFile(t.Context(), store, "f", []byte("second"), storage.CreateOptions{IfAbsent: true}); !errors.Is(err, fs.ErrExist) {
			t.Errorf("got %v", err)
		}
		if got := string(must(storage.ReadFile(t.Context(), store, "f"))); got != "first" {
			t.Errorf("the file holds %q", got)
		}
		wantListing(t, store, "", "f:5")
	})
}

func TestListAndDelete(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for _, path := range []string{"p/q/r", "p/s", "pp"} {
			put(t, store, path, "")
		}
		wantListing(t, store, "p", "q/", "s:0")
		must(0, errors.Join(store.Delete(t.Context(), "p"), store.Delete(t.Context(), "absent")))
		wantListing(t, store, "", "pp:0")
		for _, path := range []string{"p/s", "pp/below-a-file"} {
			if _, err := store.Open(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v", path, err)
			}
		}
	})
}

func TestAClaimIsExclusiveUntilReleased(t *testing.T) {
	eachThat(t, 3, func(t *testing.T, store storage.Storage, claimer storage.Claimer) {
		claim := func() func() { return must(claimer.Claim(t.Context(), "locks/l")) }
		release := claim()
		if release == nil || claim() != nil {
			t.Fatal("the first claim must hold, and the second fail")
		}
		wantListing(t, store, "locks", "l:0")
		release()
		if release = claim(); release == nil {
			t.Fatal("a released claim cannot be taken")
		}
		release()
	})
}

func TestLocalStaysInsideItsRootAndDropsStaleChecksums(t *testing.T) {
	store := must(storage.NewLocal(t.TempDir()))
	for _, path := range []string{"../x", "a/../../x", "/x", ""} {
		if err := store.Delete(t.Context(), path); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("deleting %q: got %v", path, err)
		}
	}
	must(0, os.WriteFile(store.Location(".f.crc"), []byte("stale"), 0o600))
	put(t, store, "f", "new")
	wantListing(t, store, "", "f:3")
}

func TestLocations(t *testing.T) {
	if got := must(storage.At("file:///lake/my%20trips")).Location("a"); got != filepath.FromSlash("/lake/my trips/a") {
		t.Errorf("got %q", got)
	}
	for location, kind := range map[string]error{"": errs.ErrInvalid, "file://host/x": errs.ErrInvalid, "gs://bucket/x": errs.ErrUnsupported} {
		if _, err := storage.At(location); !errors.Is(err, kind) {
			t.Errorf("%q: got %v", location, err)
		}
	}
}

func Example() {
	ctx, store := context.Background(), storage.NewMemory()
	once := storage.CreateOptions{IfAbsent: true}
	fmt.Println(storage.WriteFile(ctx, store, "notes/a", []byte("first"), once))
	fmt.Println(storage.WriteFile(ctx, store, "notes/a", []byte("second"), once))
	// Output:
	// <nil>
	// create memory:/notes/a: file already exists
}
