// Package health says what slows a table down, and which command helps.
package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// Ailment is one thing that slows a table down.
type Ailment struct {
	Kind, Message, Command string
}

// Standards are what upkeep itself would go by.
type Standards struct {
	Now             time.Time
	NeedsCompaction func(filegroup.Slice) bool
	// SmallGroups counts the file groups that are worth merging.
	SmallGroups int
}

// Check returns nothing for a table in good health.
func Check(ctx context.Context, table *snapshot.Snapshot, standards Standards) ([]Ailment, error) {
	current, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	var (
		found        []Ailment
		groups, logs int
	)
	for _, slice := range current {
		if standards.NeedsCompaction(slice) {
			groups, logs = groups+1, logs+len(slice.Logs)
		}
	}
	if groups > 0 {
		message := fmt.Sprintf("%d logs slow the reads of %d of %d file groups", logs, groups, len(current))
		found = append(found, Ailment{"log_backlog", message, table.Config.Command("compact")})
	}
	if standards.SmallGroups > 0 {
		message := fmt.Sprintf("%d of %d file groups are small or empty", standards.SmallGroups, len(current))
		found = append(found, Ailment{"small_files", message, table.Config.Command("cluster")})
	}
	for _, pending := range table.Timeline.Pending() {
		if ailment, ok := stuck(table, pending, standards.Now); ok {
			found = append(found, ailment)
		}
	}
	return append(found, checkTimeline(table, standards.Now)...), nil
}

// stuckAfter is the age from which an inflight instant is more likely dead than at work.
const stuckAfter = 10 * time.Minute

func age(table *snapshot.Snapshot, instant timeline.Instant, now time.Time) time.Duration {
	began, _ := timeline.ParseTime(instant.Time, table.Config.Zone) // an odd time counts as long ago
	return now.Sub(began)
}

func stuck(table *snapshot.Snapshot, pending timeline.Instant, now time.Time) (Ailment, bool) {
	ailment := Ailment{Kind: "stuck_instant", Command: table.Config.Command("maintain")}
	isPlan := pending.Action == timeline.Compaction || pending.Action == timeline.Clustering
	switch {
	case age(table, pending, now) > stuckAfter:
		ailment.Message = fmt.Sprintf("%s %s has been pending for over %.0f minutes", pending.Action, pending.Time, stuckAfter.Minutes())
	case isPlan && pending.State == timeline.Requested:
		ailment.Message = fmt.Sprintf("%s %s waits to be executed", pending.Action, pending.Time)
	default:
		return ailment, false
	}
	switch pending.Action {
	case timeline.Compaction:
		ailment.Command = table.Config.Command("compact") + " --pending-only"
	case timeline.Clustering:
		ailment.Command = table.Config.Command("cluster") + " --pending-only"
	case timeline.Commit, timeline.DeltaCommit:
		if table.Config.Adopted == config.SharedLock { // recovery spares a write that has no heartbeat
			ailment.Command = table.Config.Command("rollback") + " " + pending.Time
		}
	case timeline.LogCompaction, "indexing":
		ailment.Message, ailment.Command = ailment.Message+", and only the engine that planned it can finish it", ""
	}
	return ailment, true
}

// overLimit is how many times its limit a timeline may be before that is worth a word.
const overLimit = 3

// checkTimeline passes over the instants that the retention of recent slices keeps active.
func checkTimeline(table *snapshot.Snapshot, now time.Time) []Ailment {
	instants := table.Timeline.Instants()
	old := len(instants)
	if table.Config.Maintain {
		old = len(slices.DeleteFunc(table.Timeline.Instants(), func(i timeline.Instant) bool { return age(table, i, now) <= table.Config.KeepFor }))
	}
	if old <= overLimit*table.Config.MaxActive {
		return nil
	}
	ailment := Ailment{"long_timeline", fmt.Sprintf("%d instants are active, and every command lists them", len(instants)), table.Config.Command("maintain")}
	if at := slices.IndexFunc(instants, func(i timeline.Instant) bool { return i.Action == timeline.Savepoint }); at >= 0 {
		ailment.Message += fmt.Sprintf("; savepoint %s holds archiving back", instants[at].Time)
		ailment.Command = table.Config.Command("savepoint") + " " + instants[at].Time + " --delete"
	}
	return []Ailment{ailment}
}
