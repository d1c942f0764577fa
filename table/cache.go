package table

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/storage"
)

// NoCache is the [Options].CacheDir that keeps no record index.
const NoCache = "off"

// keyCache returns nil if there is to be none.
func (o Options) keyCache(store storage.Storage, location string) *keycache.Cache {
	if o.cache != nil {
		return o.cache
	}
	cache := &keycache.Cache{Dir: o.CacheDir, Table: store.Location("")}
	if o.Storage != nil {
		cache.Table += "\n" + location // a storage's own name may be that of many
	} else {
		cache.Dir = cmp.Or(cache.Dir, os.Getenv("PARKA_CACHE_DIR"), userCacheDir())
		cache.Local = !strings.Contains(cache.Table, "://")
	}
	if cache.Dir == "" || cache.Dir == NoCache {
		return nil
	}
	if absolute, err := filepath.Abs(cache.Dir); err == nil {
		cache.Dir = absolute
	}
	if cache.Local {
		cache.Table = resolved(cache.Table) // so that a purge finds it by any name
	}
	return cache
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func userCacheDir() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "parka")
}
