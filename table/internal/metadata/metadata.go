// Package metadata keeps Hudi's metadata table current, and plans reads from it.
//
// Spark trusts that table for the list of files, for skipping data by column
// statistics, and for finding keys. So every action is recorded there, under the
// table's lock and just before it completes, from nothing but the files that it
// added and removed. Package kv stores the records, package record spells them,
// and package stats measures files.
package metadata

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Keeper is one table's commit.Metadata and snapshot.Index. It is safe for concurrent use.
type Keeper struct {
	Env *commit.Env
	// last spares reads the commits that they have seen before.
	last atomic.Pointer[timeline.Timeline]
}

// exists reports whether Hudi takes the table to have a metadata table.
func exists(table *config.Table) bool { return isLive(table, kv.Files) }

func isLive(table *config.Table, partition string) bool {
	return slices.Contains(table.MetadataLive, partition)
}

func isListed(table *config.Table, partition string) bool {
	return slices.Contains(table.MetadataPartitions, partition)
}

// open reads the timeline of the metadata table.
func open(ctx context.Context, table *snapshot.Snapshot, threads int) (*kv.Table, error) {
	store := &kv.Table{Store: table.Store, Version: table.Config.Version, Data: table.Timeline, Threads: threads}
	if err := store.Load(ctx); err != nil {
		return nil, err
	}
	return store, store.CheckExists()
}

// Check refuses the indexes that Parka cannot keep.
func (k *Keeper) Check(ctx context.Context, table *snapshot.Snapshot) error {
	refuse := func(what, partition string) error {
		return errs.New(errs.ErrUnsupported, "cannot write to table %s: keeping %s current is not supported; "+
			"drop it, for Spark to build again, with: %s", table.Config.Name, what, dropCommand(table.Config, partition))
	}
	for _, partition := range table.Config.MetadataPartitions {
		if !slices.Contains(kv.Partitions, partition) {
			return refuse("the index "+partition, partition)
		}
	}
	if !isListed(table.Config, kv.RecordIndex) {
		return nil
	}
	defined, err := loadDefinitions(ctx, table.Store)
	if err == nil && defined[kv.RecordIndex].isPartitioned() {
		return refuse("a partitioned record index", kv.RecordIndex)
	}
	return err
}

func dropCommand(table *config.Table, partition string) string {
	return table.Command("adopt") + " --drop-index " + config.ShellWord(partition)
}

func isUnreadable(err error) bool {
	return errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrUnsupported) || errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errs.ErrOvertaken)
}

// explain gives the remedy for a fault in the metadata table's own files. The result
// does not say that a file is missing, which callers would take for a data file.
func explain(table *config.Table, err error) error {
	if !isUnreadable(err) || !strings.Contains(filepath.ToSlash(err.Error()), kv.Root) {
		return err
	}
	kind := errs.ErrCorrupt
	if errors.Is(err, errs.ErrUnsupported) {
		kind = errs.ErrUnsupported
	}
	return errs.New(kind, "the metadata table of %s cannot be read: %s; it holds no rows, so drop it with: %s",
		table.Name, err.Error(), dropCommand(table, kv.Files))
}
