package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/adopt"
	"github.com/parkalake/parka/table/internal/commit"
)

// Options say how a table is opened. The zero value opens an existing table.
type Options struct {
	// CreateIfAbsent makes the table from Definition if it does not exist.
	CreateIfAbsent bool
	// CreateOnWrite puts that off until a write has rows that pass their checks, so
	// that bad or empty input leaves no table. Without a Definition.Schema the
	// table takes the columns of those rows. Until then reads give [ErrNotFound].
	CreateOnWrite bool
	// Definition describes a new table. What it sets must agree with an existing one.
	Definition Definition

	// NoEvolve refuses rows that would add a column to the table or widen one.
	NoEvolve bool
	// NoMaintain skips the upkeep that would otherwise follow writes.
	NoMaintain bool
	// AfterCommit, if set, runs in the background after the table has changed and after
	// [Table.Maintain]; Close waits for it. Commits that come during a call share the
	// next one. It is given the table, valid until it returns, and the stored properties.
	// Its error is logged as a warning. Package catalog makes one.
	AfterCommit func(ctx context.Context, t *Table, properties map[string]string) error

	// Threads limits the goroutines that one call computes on. The default is one for each core.
	Threads int
	// Memory is the budget of one call, in bytes. What exceeds it goes to temporary
	// files. The default is half of the machine's or container's memory, and at
	// most Go's own limit.
	Memory int64
	// TempDir holds those files. The default is the system's.
	TempDir string
	// CacheDir holds the record index, which spares small writes and Get a scan of
	// the table's keys, and may be deleted at any time. The default is $PARKA_CACHE_DIR,
	// or else "parka" in the user's cache folder; with Storage set it is [NoCache].
	CacheDir string
	// LockTimeout is how long a write waits for the table's lock. The default is five minutes.
	LockTimeout time.Duration
	// Logger hears of recoveries, retries and failures in the background. The default discards them.
	Logger *slog.Logger
	// Progress, if set, hears how far long work has come, background upkeep included.
	// It must return quickly, and be safe for concurrent use.
	Progress func(Progress)
	// Storage, if set, holds the table, and the location only names it.
	Storage storage.Storage

	// Tests set these.
	clock  commit.Clock
	random io.Reader
	cache  *keycache.Cache
}

// Definition is what is settled when a table is made. Only Key, and Schema
// where there are no rows or struct to take it from, must be set.
type Definition struct {
	// Schema has the columns. An existing table gains at its next write those that it
	// lacks, and the wider types, unless [Options].NoEvolve is set.
	Schema *schema.Schema
	// Key names the columns that identify a row.
	Key []string
	// Ordering names the columns whose larger values win among versions of a key.
	// Without any, the later write wins.
	Ordering []string
	// PartitionBy names the columns whose values become folders, as in city=Oslo.
	PartitionBy []string
	Type        Type
	BaseFormat  BaseFormat
	Index       Index
	// Settings takes options by the names that they have in Spark and Flink, such
	// as "hoodie.parquet.compression.codec" or "vector.columns". One that Parka does
	// not honour is an error.
	Settings map[string]string
}

// Type is how a table takes updates.
type Type string

const (
	// MergeOnRead writes updates to logs, which reads merge until a compaction
	// folds them in. It is the default.
	MergeOnRead Type = config.MergeOnRead
	// CopyOnWrite rewrites each base file that an update touches.
	CopyOnWrite Type = config.CopyOnWrite
)

// BaseFormat is the format of a table's base files.
type BaseFormat string

// The base file formats. Parquet is the default.
const (
	Parquet BaseFormat = "parquet"
	Lance   BaseFormat = "lance"
)

// Index says where a key is unique.
type Index string

const (
	// GlobalIndex keeps one row for a key in the whole table, and moves it when its
	// partition value changes. It is the default.
	GlobalIndex Index = "global"
	// PartitionIndex keeps one row for a key in each partition, as Spark does by default.
	PartitionIndex Index = "partition"
)

func (d Definition) settings() (config.Settings, error) {
	settings := config.Settings{}
	for _, field := range [][2]string{
		{config.KeyRecordKey, strings.Join(d.Key, ",")},
		{config.KeyOrdering, strings.Join(d.Ordering, ",")},
		{config.KeyPartition, strings.Join(d.PartitionBy, ",")},
		{config.KeyType, string(d.Type)},
		{config.KeyBaseFormat, string(d.BaseFormat)},
		{config.KeyIndex, string(d.Index)},
	} {
		if field[1] == "" {
			continue
		}
		if err := settings.Set(field[0], field[1]); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		if err := settings.Set(name, d.Settings[name]); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

const defaultLockTimeout = 5 * time.Minute

func (o Options) env(location string) (env *commit.Env, err error) {
	env = &commit.Env{
		Clock:       cmp.Or[commit.Clock](o.clock, commit.SystemClock{}),
		Random:      cmp.Or(o.random, rand.Reader),
		Log:         cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Threads:     o.Threads,
		LockTimeout: cmp.Or(o.LockTimeout, defaultLockTimeout),

		AdoptionFlags: adopt.Flags,
	}
	env.Progress = watcher(o.Progress)
	env.Memory = spill.Budget{Bytes: o.Memory, Dir: o.TempDir}
	attachMetadata(env)
	attachRestore(env)
	if env.Store = o.Storage; env.Store == nil {
		if env.Store, err = storage.At(location); err != nil {
			return nil, err
		}
	}
	env.Cache = o.keyCache(env.Store, location)
	return env, nil
}
