// Package adopt allows writes to a table that another engine made. A table does not
// record its writers' lock, index or time zone, so the caller says what they are,
// and that is held against the files.
package adopt

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Request is what the caller says of the table's other writers.
type Request struct {
	// Mode is config.SoleWriter or config.SharedLock.
	Mode string
	// Index and Zone may be empty where the files settle them.
	Index, Zone string
	Maintain    bool
}

// Check returns the properties to store. It touches nothing.
func Check(ctx context.Context, env *commit.Env, table *snapshot.Snapshot, request Request) (map[string]string, error) {
	if err := cmp.Or(table.Config.CheckFeatures(), table.CheckMergeable()); err != nil {
		return nil, err
	}
	changes := map[string]string{}
	if request.Maintain {
		changes[config.KeyMaintain] = "true"
	}
	found, err := survey(ctx, table, env.Threads)
	if err != nil {
		return nil, err
	}
	if changes[config.KeyIndex], err = found.settleIndex(ctx, request.Index); err != nil {
		return nil, err
	}
	if changes[config.KeyZone], err = settleZone(ctx, table, request.Zone, env.Clock.Now()); err != nil {
		return nil, err
	}
	changes[config.KeyAdopted] = request.Mode
	if found.flinkState && table.Config.Properties[config.KeyFlinkState] == "" {
		changes[config.KeyFlinkState] = "true"
	}
	return changes, found.checkSpelling()
}

// Flags returns what the adopt command needs for this table besides a mode, as far as the files show.
func Flags(ctx context.Context, env *commit.Env, table *snapshot.Snapshot) string {
	flags := ""
	if found, err := survey(ctx, table, env.Threads); err == nil && found.bucketed {
		flags += " --index " + found.likelyBuckets()
	}
	if _, err := settleZone(ctx, table, "", env.Clock.Now()); err != nil {
		flags += " --timeline-zone " + likelyZone(ctx, table)
	}
	return flags
}

// WriterSettings returns the options that Spark needs to write to the table beside Parka.
func WriterSettings(store storage.Storage, table *config.Table) map[string]string {
	settings := map[string]string{}
	if table.Version < 9 {
		settings["hoodie.write.table.version"], settings["hoodie.write.auto.upgrade"] = strconv.Itoa(table.Version), "false"
	}
	if buckets := table.Buckets(); buckets.Count > 0 {
		settings["hoodie.index.type"] = "BUCKET"
		settings["hoodie.bucket.index.num.buckets"] = strconv.Itoa(buckets.Count)
		settings["hoodie.bucket.index.hash.field"] = strings.Join(buckets.Fields, ",")
	} else if table.GlobalKeys() && len(table.Partition) > 0 && !hasRecordIndex(table) {
		settings["hoodie.index.type"] = "GLOBAL_SIMPLE"
	}
	if hasRecordIndex(table) { // Spark drops an index that its options leave off
		settings["hoodie.metadata.record.index.enable"] = "true"
	}
	if table.Adopted != config.SharedLock {
		return settings
	}
	const providers = "org.apache.hudi.client.transaction.lock."
	settings["hoodie.write.concurrency.mode"] = "OPTIMISTIC_CONCURRENCY_CONTROL"
	settings["hoodie.cleaner.policy.failed.writes"] = "LAZY"
	settings["hoodie.write.lock.provider"] = providers + "StorageBasedLockProvider"
	if _, onDisk := store.(storage.Claimer); onDisk {
		settings["hoodie.write.lock.provider"] = providers + "FileSystemBasedLockProvider"
		settings["hoodie.write.lock.filesystem.path"] = store.Location(layout.Meta)
	}
	return settings
}

func contradiction(format string, args ...any) error {
	return errs.New(errs.ErrUnsupported, "cannot adopt the table: "+format, args...)
}
