package timeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parkalake/parka/internal/history"
)

// historyCache holds what has been read of history. No lock is held while a file
// is read, so two goroutines may both read one.
type historyCache struct {
	listed atomic.Pointer[[]history.File]
	held   sync.Map // []Instant by history.File
	// contents has the metadata of the files that were asked for last, by time.
	contents      sync.Map // map[string][]byte by history.File
	contentsBytes atomic.Int64
}

const maxCachedContents = 64 << 20

// historyCache is kept among the records of the first active write. So Reload
// carries it on until that write is archived, which is when history has more to say.
func (t *Timeline) historyCache() *historyCache {
	key := Instant{Time: t.start, archive: "*"}
	cache, ok := t.records.Load(key)
	if !ok {
		cache, _ = t.records.LoadOrStore(key, new(historyCache))
	}
	return cache.(*historyCache)
}

func (c *historyCache) files(ctx context.Context, t *Timeline, relist bool) ([]history.File, error) {
	if listed := c.listed.Load(); listed != nil && !relist {
		return *listed, nil
	}
	files, err := history.Files(ctx, t.store, t.Layout())
	if err == nil {
		c.listed.Store(&files)
	}
	return files, err
}

func (c *historyCache) instants(ctx context.Context, t *Timeline, file history.File) ([]Instant, error) {
	if held, ok := c.held.Load(file); ok {
		return held.([]Instant), nil
	}
	entries, err := history.Read(ctx, t.store, file, false)
	if err != nil {
		return nil, err
	}
	held := make([]Instant, len(entries))
	for i, entry := range entries {
		held[i] = Instant{
			Time: entry.Time, CompletionTime: entry.CompletionTime, Action: Action(entry.Action), State: Completed,
			archive: file.Path, flat: t.flat,
		}
	}
	slices.SortStableFunc(held, compareIdentity)
	c.held.Store(file, held)
	return held, nil
}

func (c *historyCache) metadata(ctx context.Context, t *Timeline, file history.File, time string) ([]byte, error) {
	if contents, ok := c.contents.Load(file); ok {
		return contents.(map[string][]byte)[time], nil
	}
	entries, err := history.Read(ctx, t.store, file, true)
	if err != nil {
		return nil, err
	}
	contents, size := make(map[string][]byte, len(entries)), 0
	for _, entry := range entries {
		if entry.Action != string(Savepoint) {
			contents[entry.Time], size = entry.Metadata, size+len(entry.Metadata)+len(entry.Plan)
		}
	}
	if _, known := c.contents.Load(file); !known && c.contentsBytes.Add(int64(size)) > maxCachedContents {
		c.contents.Clear()
		c.contentsBytes.Store(int64(size))
	}
	c.contents.Store(file, contents)
	return contents[time], nil
}
