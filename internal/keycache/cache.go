// Package keycache remembers, in the user's cache folder, which keys each of a
// table's data files holds, and in which versions.
//
// A table's cache is a few runs. A run is one of Pebble's sstables, and never
// changes. It has an entry for each row of some stretches of data files, in
// buckets by the key's fingerprint, and a catalog of those stretches. Data files
// do not change either, so nothing here goes stale: a file is covered in full, or
// the caller must read it.
//
// Nothing is synced, and any file may vanish at any time. A run that fails a
// checksum is deleted. Readers take no lock; one process at a time adds runs.
package keycache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
)

// Cache is one table's part of a cache folder.
type Cache struct {
	// Dir is the cache folder, and Table the location of the table.
	Dir, Table string
	// Local says that Table is a folder, whose absence shows that the table is gone.
	Local bool
	// Always has the cache used even where it cannot pay.
	Always bool

	// Answered counts the data files that were not read thanks to the cache, and
	// Discarded the runs that proved damaged.
	Answered, Discarded atomic.Int64
}

const (
	tablesFolder = "index"
	lockFile     = "LOCK"
	// homeFile names the folder of a local table.
	homeFile = "TABLE"

	// Fingerprints and ordering values tell something of the rows.
	folderMode, fileMode = 0o700, 0o600
	// unusedLimit is how long the cache of a table outlasts its last use.
	unusedLimit = 30 * 24 * time.Hour
)

// Folder returns where the table's runs are.
func (c *Cache) Folder() string {
	return filepath.Join(c.Dir, tablesFolder, fmt.Sprintf("%x", xxh3.HashString128(c.Table).Bytes()))
}

// Remove deletes all that is cached of the table. The cache may be nil.
func (c *Cache) Remove() error {
	if c == nil {
		return nil
	}
	if _, err := os.Lstat(c.Folder()); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil //nolint:nilerr // there is no such folder, whatever stands in its way
	}
	if err := os.RemoveAll(c.Folder()); err != nil {
		return fmt.Errorf("cannot clear the record index; delete %s: %w", c.Folder(), err)
	}
	return nil
}

// create makes the table's folder. The cache grows by a table only here, so this
// is also where it sheds those that are gone.
func (c *Cache) create() error {
	sweep(filepath.Dir(c.Folder()))
	if err := os.MkdirAll(c.Folder(), folderMode); err != nil || !c.Local {
		return err
	}
	return os.WriteFile(filepath.Join(c.Folder(), homeFile), []byte(c.Table), fileMode)
}

func sweep(tables string) {
	entries, _ := os.ReadDir(tables) // the next new table tries again
	for _, entry := range entries {
		folder := filepath.Join(tables, entry.Name())
		if _, err := os.Stat(filepath.Join(folder, lockFile)); err == nil && isAbandoned(folder) {
			_ = os.RemoveAll(folder)
		}
	}
}

func isAbandoned(folder string) bool {
	if info, err := os.Stat(folder); err == nil && time.Since(info.ModTime()) > unusedLimit {
		return true
	}
	home, err := os.ReadFile(filepath.Join(folder, homeFile))
	if err != nil {
		return false
	}
	_, err = os.Stat(string(home))
	return errors.Is(err, fs.ErrNotExist)
}
