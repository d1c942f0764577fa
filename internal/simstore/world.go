// Package simstore is storage in memory that fails as a disk or an object store
// does, for tests.
//
// A [World] holds the files. Each [Process] reaches them through a storage of its
// own, whose calls a [Hook] may delay or fail, and can be killed. A [Gate] holds
// the calls of many, so that one loop decides their order.
package simstore

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// World is one disk or one bucket.
type World struct {
	isDisk bool
	now    func() time.Time

	mu        sync.Mutex
	files     map[string]*file
	unsynced  map[string]*history
	claims    map[*file]*Process
	drafts    map[*writer]bool
	processes []*Process
}

// A file never changes; a write puts another in its place.
type file struct {
	content   []byte
	modified  time.Time
	transient bool
}

// history is what a crash may bring back at a path.
type history struct {
	// states starts with the durable one. Nil stands for no file.
	states []*file
	// folder is the one whose sync settles the path: its own, or the one from
	// which a folder above it was deleted.
	folder string
}

// NewDisk returns an empty disk. Its storage is a storage.Claimer, an open file
// outlives its name, and a change survives a crash only if its folder was synced.
func NewDisk(now func() time.Time) *World { return newWorld(true, now) }

// NewObjects returns an empty object store. Its storage is a storage.Swapper and
// a storage.TreeLister, and every change is durable at once. As on S3, a version
// depends on the content alone, times are whole seconds, and an open file can be
// read only while it is stored and the context that opened it lasts.
func NewObjects(now func() time.Time) *World { return newWorld(false, now) }

func newWorld(isDisk bool, now func() time.Time) *World {
	return &World{
		isDisk: isDisk, now: now, files: map[string]*file{},
		unsynced: map[string]*history{}, claims: map[*file]*Process{}, drafts: map[*writer]bool{},
	}
}

// Clone returns a world with the same files, synced or not, and no processes.
func (w *World) Clone(now func() time.Time) *World {
	w.mu.Lock()
	defer w.mu.Unlock()
	clone := newWorld(w.isDisk, now)
	clone.files = maps.Clone(w.files)
	for name, past := range w.unsynced {
		clone.unsynced[name] = &history{states: slices.Clone(past.states), folder: past.folder}
	}
	return clone
}

// Paths returns the path of every file, sorted.
func (w *World) Paths() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.files))
}

// Digest is equal for worlds whose files have the same names and contents. Of Avro
// files only the size counts, since each has a random marker and maps in any order.
func (w *World) Digest() [sha256.Size]byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	hash := sha256.New()
	for _, name := range w.below("") {
		fmt.Fprintf(hash, "%q %d\n", name, len(w.files[name].content))
		if content := w.files[name].content; !bytes.HasPrefix(content, []byte("Obj\x01")) {
			hash.Write(content)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// Crash is a power cut. It kills every process, and a disk loses what was not
// synced: all of it, or with luck given, each path goes back to any state that it
// has had since its last sync. Transient files come back empty.
func (w *World) Crash(luck *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, process := range w.processes {
		process.kill()
	}
	for _, name := range slices.Sorted(maps.Keys(w.unsynced)) {
		states, chosen := append(w.unsynced[name].states, w.files[name]), 0
		if luck != nil {
			chosen = luck.IntN(len(states))
		}
		w.set(name, states[chosen])
	}
	clear(w.unsynced)
	for name, f := range w.files {
		if f.transient {
			w.files[name] = &file{modified: f.modified}
		}
	}
}

func (w *World) set(name string, f *file) {
	if f == nil {
		delete(w.files, name)
	} else {
		w.files[name] = f
	}
}

// change sets or deletes a file. A sync of folder makes that durable.
func (w *World) change(name string, f *file, folder string) {
	if w.isDisk && w.files[name] != f {
		past := w.unsynced[name]
		if past == nil {
			past = &history{}
			w.unsynced[name] = past
		}
		past.states, past.folder = append(past.states, w.files[name]), folder
	}
	w.set(name, f)
}

func (w *World) put(name string, content []byte, transient bool) {
	f := &file{content: content, modified: w.now(), transient: transient && w.isDisk}
	if !w.isDisk {
		f.modified = f.modified.Truncate(time.Second)
	}
	w.change(name, f, folderOf(name))
}

// sync settles the entries of the folders, and as a local folder's storage does, of those above them.
func (w *World) sync(folders []string) {
	maps.DeleteFunc(w.unsynced, func(_ string, past *history) bool {
		return slices.ContainsFunc(folders, func(folder string) bool {
			_, below := cutFolder(folder, past.folder)
			return below || folder == past.folder
		})
	})
}

// below returns the sorted paths at any depth below a folder.
func (w *World) below(folder string) []string {
	var names []string
	for name := range w.files {
		if _, inside := cutFolder(name, folder); inside {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func cutFolder(name, folder string) (rest string, inside bool) {
	if folder == "" {
		return name, true
	}
	if len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder) {
		return name[len(folder)+1:], true
	}
	return "", false
}

func folderOf(name string) string {
	folder, _ := path.Split(name)
	return strings.TrimSuffix(folder, "/")
}
