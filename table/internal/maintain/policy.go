// Package maintain decides when a table needs upkeep, and paces it among writes.
//
// Each rule weighs the work against what it saves, so that upkeep adds a bounded
// share to the cost of a write however large the table is.
package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

const (
	// interval is the writes from one round of upkeep to the next.
	interval = 10
	// Fewer than fewLogs are worth no compaction, unless they come to hugeLogs.
	fewLogs  = 10
	hugeLogs = 256 << 20
)

// CompactionDue is true once a slice's logs cost each read half as much as its base
// file. Burden is that cost, in bytes.
func CompactionDue(table *config.Table, slice filegroup.Slice, burden int64) bool {
	var base int64
	if slice.Base != nil {
		base = slice.Base.Size
	}
	logs := len(slice.Logs)
	return logs >= table.MaxLogs || burden >= base/2 && (logs >= fewLogs || burden >= hugeLogs)
}

// Overdue picks the pending plans that a round's worth of commits has passed by.
// A younger one may be waiting for the engine that it was made for. Where Spark
// writes too, one that is inflight without a heartbeat may be running: Hudi 0.15 keeps none for a plan.
func Overdue(ctx context.Context, env *commit.Env, table *snapshot.Snapshot) (_ func(timeline.Instant) bool, err error) {
	var traced []string
	shared := table.Config.Adopted == config.SharedLock
	if shared {
		traced, err = env.Traced(ctx)
	}
	return func(pending timeline.Instant) bool {
		if shared && pending.State == timeline.Inflight && !slices.Contains(traced, pending.Time) {
			return false
		}
		later := slices.DeleteFunc(table.Timeline.Commits(), func(c timeline.Instant) bool { return c.Time < pending.Time })
		return len(later) >= interval
	}, err
}

// longWrite is the age from which a write costs more to repeat than a clustering does to put off.
const longWrite = 5 * time.Second

// SpareWriters fails with commit.ErrLost while a write is pending that a clustering
// could undo at great cost: a long one, or any where Spark writes too, which does not retry.
func SpareWriters(table *snapshot.Snapshot, now time.Time) error {
	for _, pending := range table.Timeline.Pending() {
		if pending.Action != timeline.Commit && pending.Action != timeline.DeltaCommit {
			continue
		}
		began, err := timeline.ParseTime(pending.Time, table.Config.Zone)
		if err != nil || now.Sub(began) > longWrite || table.Config.Adopted == config.SharedLock {
			return commit.Lost("write %s is under way", pending.Time)
		}
	}
	return nil
}
