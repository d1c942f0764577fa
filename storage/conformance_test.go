package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/parkalake/parka/storage"
)

func noise(size int) []byte {
	content := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(content))
	return content
}

func wantContent(t *testing.T, store storage.Storage, path string, want []byte) {
	t.Helper()
	if got := must(storage.ReadFile(t.Context(), store, path)); !bytes.Equal(got, want) {
		t.Errorf("%s holds %d bytes that differ from the %d written", path, len(got), len(want))
	}
}

// stream writes a file in many calls, as a table's data files are written.
func stream(ctx context.Context, store storage.Storage, path string, content []byte, options storage.CreateOptions) error {
	file, err := store.Create(ctx, path, options)
	if err != nil {
		return err
	}
	defer file.Abort()
	for piece := range slices.Chunk(content, 3<<20+1) {
		if _, err := file.Write(piece); err != nil {
			return err
		}
	}
	return file.Commit()
}

func TestReadsAtAnyOffsetAgreeWithTheBytesWritten(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for _, size := range []int{0, 1, 256 << 10, 256<<10 + 1, 3 << 20} {
			for _, path := range []string{"f.log", "f.parquet"} {
				content := noise(size)
				put(t, store, path, string(content))
				wantContent(t, store, path, content)
				file := must(store.Open(t.Context(), path))
				var readers sync.WaitGroup
				for seed := range uint64(3) {
					readers.Go(func() { readAtRandom(t, file, content, rand.New(rand.NewPCG(seed, 0))) })
				}
				readers.Wait()
				must(0, file.Close())
			}
		}
	})
}

func readAtRandom(t *testing.T, file storage.Reader, content []byte, random *rand.Rand) {
	for range 20 {
		offset, got := random.IntN(len(content)+2), make([]byte, 1+random.IntN(1<<random.IntN(21)))
		want := content[min(offset, len(content)):min(offset+len(got), len(content))]
		n, err := file.ReadAt(got, int64(offset))
		if !bytes.Equal(got[:n], want) || (n < len(got)) != errors.Is(err, io.EOF) {
			t.Errorf("reading %d bytes at %d of %d gave %d and %v", len(got), offset, len(content), n, err)
		}
	}
}

func TestALargeFileKeepsItsBytesAndItsCondition(t *testing.T) {
	content, once := noise(16<<20+5), storage.CreateOptions{IfAbsent: true}
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		must(0, stream(t.Context(), store, "f", content, once))
		if err := stream(t.Context(), store, "f", content[:9<<20], once); !errors.Is(err, fs.ErrExist) {
			t.Errorf("got %v", err)
		}
		wantContent(t, store, "f", content)
	})
}

func TestNamesStayText(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for _, name := range []string{"a b", "a+b", "a%2Fb", "100%", "k=v&w", "é東京🙂", "a?b#c", `<'">`, "a\tb", " a ", "..a", "*[x]", "a;b,c:d@e$"} {
			put(t, store, name+"/"+name, name)
			wantContent(t, store, name+"/"+name, []byte(name))
			wantListing(t, store, name, fmt.Sprint(name, ":", len(name)))
			wantListing(t, store, "", name+"/")
			must(0, store.Delete(t.Context(), name))
			wantListing(t, store, "")
		}
	})
}

func TestAListingIsSortedByNameAndTellsTheTime(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for _, path := range []string{"a/f", "a.b", "a-b/f", "a0"} {
			put(t, store, path, "x")
		}
		wantListing(t, store, "", "a/", "a-b/", "a.b:1", "a0:1")
		wantListing(t, store, "absent")
		if age := time.Since(must(store.List(t.Context(), "a"))[0].Modified); age.Abs() > time.Hour {
			t.Errorf("a new file is %s old", age)
		}
		if err := store.Delete(t.Context(), ""); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("deleting the root: got %v", err)
		}
	})
}

func TestAnEndedContextStopsEveryCall(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		put(t, store, "f", "x")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, opening := store.Open(ctx, "f")
		_, listing := store.List(ctx, "")
		for i, err := range []error{opening, listing, store.Delete(ctx, "f"), store.Sync(ctx, ""), storage.WriteFile(ctx, store, "g", nil, storage.CreateOptions{})} {
			if !errors.Is(err, context.Canceled) {
				t.Errorf("call %d: got %v", i, err)
			}
		}
		wantListing(t, store, "", "f:1")
	})
}

// race returns the one contender that succeeds. The others must fail as losers do.
func race(t *testing.T, lost error, contend func(contender int) error) int {
	t.Helper()
	results := make([]error, 6)
	var contenders sync.WaitGroup
	for i := range results {
		contenders.Go(func() { results[i] = contend(i) })
	}
	contenders.Wait()
	winner := slices.Index(results, nil)
	for i, err := range results {
		if winner < 0 || i != winner && !errors.Is(err, lost) {
			t.Fatalf("the race ended in %v", results)
		}
	}
	return winner
}

func TestOneOfManyCreatesAFileEvenWithTheSameBytes(t *testing.T) {
	eachStorage(t, func(t *testing.T, store storage.Storage) {
		for round := range 10 {
			race(t, fs.ErrExist, func(int) error {
				return storage.WriteFile(t.Context(), store, fmt.Sprint(round), []byte("same"), storage.CreateOptions{IfAbsent: true})
			})
		}
	})
}

func TestOneOfManySwapsAVersion(t *testing.T) {
	eachThat(t, 2, func(t *testing.T, _ storage.Storage, swapper storage.Swapper) {
		if _, _, err := swapper.ReadVersion(t.Context(), "f"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
		version := ""
		for round := range 10 {
			var versions [6]string
			winner := race(t, storage.ErrChanged, func(i int) (err error) {
				versions[i], err = swapper.Swap(t.Context(), "f", fmt.Append(nil, round, i), version)
				return err
			})
			content, stored, err := swapper.ReadVersion(t.Context(), "f")
			if version = versions[winner]; err != nil || string(content) != fmt.Sprint(round, winner) || stored != version {
				t.Fatalf("%d won version %s, but %q is stored as %s (%v)", winner, version, content, stored, err)
			}
		}
	})
}

func wantTree(t *testing.T, lister storage.TreeLister, folder, skip string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range must(lister.ListTree(t.Context(), folder, skip)) {
		got = append(got, entry.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("below %q are %q, want %q", folder, got, want)
	}
}

func TestATreeIsListedWithoutTheSkippedFolder(t *testing.T) {
	eachThat(t, 2, func(t *testing.T, store storage.Storage, lister storage.TreeLister) {
		for _, path := range []string{"a/b/c", "m/x", "m0", "n/m/y"} {
			put(t, store, path, "")
		}
		wantTree(t, lister, "", "m", "a/b/c", "m0", "n/m/y")
		wantTree(t, lister, "a", "", "b/c")
	})
}
