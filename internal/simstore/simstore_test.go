package simstore_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(t *testing.T, store storage.Storage, paths ...string) {
	for _, path := range paths {
		must(0, storage.WriteFile(t.Context(), store, path, []byte(path), storage.CreateOptions{}))
	}
}

func wantPaths(t *testing.T, world *simstore.World, want string) {
	t.Helper()
	if got := strings.Join(world.Paths(), " "); got != want {
		t.Errorf("the files are %q, want %q", got, want)
	}
}

func TestACrashUndoesWhatADiskHasNotSynced(t *testing.T) {
	for want, world := range map[string]*simstore.World{"a/gone b/kept": simstore.NewDisk(time.Now), "a/new b/kept": simstore.NewObjects(time.Now)} {
		ctx, store := t.Context(), world.Start(nil).Storage()
		put(t, store, "a/gone", "b/folder/gone")
		must(0, store.Sync(ctx, "a", "b/folder"))
		put(t, store, "a/new", "b/kept")
		must(0, errors.Join(store.Delete(ctx, "a/gone"), store.Delete(ctx, "b/folder"), store.Sync(ctx, "b")))
		world.Crash(nil)
		wantPaths(t, world, want)
		if _, err := store.List(ctx, ""); !errors.Is(err, simstore.ErrKilled) {
			t.Errorf("a process outlived the crash: %v", err)
		}
	}
}

func TestALuckyCrashKeepsAnyPart(t *testing.T) {
	world := simstore.NewDisk(time.Now)
	put(t, world.Start(nil).Storage(), "a", "b")
	seen := map[string]bool{}
	for seed := range uint64(40) {
		clone := world.Clone(time.Now)
		clone.Crash(rand.New(rand.NewPCG(seed, 0)))
		seen[strings.Join(clone.Paths(), " ")] = true
	}
	if len(seen) != 4 {
		t.Errorf("crashes left %v, want each subset", seen)
	}
}

func TestAKillEndsClaimsAndLeavesDrafts(t *testing.T) {
	world := simstore.NewDisk(time.Now)
	first, second := world.Start(nil), world.Start(nil)
	claim := func(p *simstore.Process) func() {
		return must(p.Storage().(storage.Claimer).Claim(t.Context(), "lock"))
	}
	release := claim(first)
	must(first.Storage().Create(t.Context(), "file", storage.CreateOptions{Scratch: "scratch"}))
	first.Kill()
	if claim(second) == nil {
		t.Fatal("a killed process keeps its claim")
	}
	if release(); claim(world.Start(nil)) != nil {
		t.Error("a killed process released another's claim")
	}
	if left := must(second.Storage().List(t.Context(), "scratch")); len(left) != 1 {
		t.Errorf("the scratch folder holds %v, want the draft", left)
	}
}

func TestAFolderIsDeletedFileByFile(t *testing.T) {
	world := simstore.NewObjects(time.Now)
	store := world.Start(func(call simstore.Call, do func() error) error {
		if call == (simstore.Call{Op: simstore.Delete, Path: "f/b"}) {
			return fs.ErrPermission
		}
		return do()
	}).Storage()
	put(t, store, "f/a", "f/b")
	if err := store.Delete(t.Context(), "f"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	wantPaths(t, world, "f/b")
}
