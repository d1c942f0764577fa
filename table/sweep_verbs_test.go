package table

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/internal/structs"
	"github.com/parkalake/parka/table/internal/metadata"
	"github.com/parkalake/parka/timeline"
)

func withTable(verb simVerb) sweepCommand {
	return func(ctx context.Context, options Options) error { return simCommand(ctx, options, verb) }
}

func calm(verb simVerb) sweepStep {
	return func(ctx context.Context, s *simSite) error { return s.calmly(ctx, verb) }
}

// killedAt runs a command that dies after the first call that last picks.
func killedAt(last func(simstore.Call) bool, verb simVerb) sweepStep {
	return func(ctx context.Context, s *simSite) error {
		kill := sweepFault{meet: func(r *sweepRun, call *simstore.Held) error { return r.die(call, call.Process.Kill) }}
		if s.runCommand(ctx, withTable(verb), func(_ int, call simstore.Call) bool { return last(call) }, kill).err == nil {
			return errors.New("the command lived")
		}
		time.Sleep(3 * time.Minute) // for its heartbeat to run out
		return nil
	}
}

func commitsPath(part string) func(simstore.Call) bool {
	return func(call simstore.Call) bool { return call.Op == simstore.Commit && strings.Contains(call.Path, part) }
}

func deletesPath(part string) func(simstore.Call) bool {
	return func(call simstore.Call) bool { return call.Op == simstore.Delete && strings.Contains(call.Path, part) }
}

func commitsData(call simstore.Call) bool { return call.Op == simstore.Commit && isDataFile(call.Path) }
func deletesData(call simstore.Call) bool { return call.Op == simstore.Delete && isDataFile(call.Path) }

func dropResult[T any](_ T, err error) error { return err }

func batchesOfStructs[T any](rows []T) Batches {
	return BatchesOf(must(must(structs.For[T]()).Encode(rows)))
}

func columnNames(ctx context.Context, t *simTable) (string, error) {
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	return strings.Join(current.Schema.Names(), ","), nil
}

func upserting(rows string) simVerb {
	return func(ctx context.Context, t *simTable) error { return dropResult(t.Upsert(ctx, simRows(rows))) }
}

func compacting(ctx context.Context, t *simTable) error {
	return dropResult(t.Compact(ctx, CompactOptions{}))
}

func planning(ctx context.Context, t *simTable) error {
	return dropResult(t.Compact(ctx, CompactOptions{PlanOnly: true}))
}

func clustering(ctx context.Context, t *simTable) error {
	return dropResult(t.Cluster(ctx, ClusterOptions{SortBy: []string{"ts"}}))
}

func maintaining(ctx context.Context, t *simTable) error {
	return dropResult(t.Maintain(ctx, MaintainOptions{}))
}

// impatient settings make a small table's upkeep due.
var impatient = map[string]string{
	"parka.compact.max.logs": "2", "parka.clean.keep.commits": "1", "parka.clean.keep.for": "0s",
	"parka.archive.min.commits": "2", "parka.archive.max.commits": "3",
}

// upsertingOften writes b again and again, which leaves sweepRows as they are.
func upsertingOften(times int) simVerb {
	return func(ctx context.Context, t *simTable) (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = upserting("b@2/n")(ctx, t)
		}
		return err
	}
}

func archives(call simstore.Call) bool {
	return !strings.Contains(call.Path, "/metadata/") && (commitsPath("/history/")(call) || commitsPath("/archived/")(call))
}

func compactingMetadata(ctx context.Context, t *simTable) error {
	return metadata.Compact(ctx, t.env, true)
}

func cleaning(ctx context.Context, t *simTable) error {
	return dropResult(t.Clean(ctx, CleanOptions{KeepCommits: 1}))
}

// atCommit gives a verb the instant of the nth commit, or of the nth from the end.
func atCommit(n int, verb func(ctx context.Context, t *simTable, instant string) error) simVerb {
	return func(ctx context.Context, t *simTable) error {
		line, err := t.Timeline(ctx)
		if err != nil {
			return err
		}
		commits := line.Commits()
		return verb(ctx, t, commits[(n+len(commits))%len(commits)].Time)
	}
}

func savepoints(ctx context.Context, t *simTable) (times string, err error) {
	line, err := t.Timeline(ctx)
	if err != nil {
		return "", err
	}
	for _, instant := range line.Instants() {
		if instant.Action == timeline.Savepoint && instant.State == timeline.Completed {
			times += instant.Time
		}
	}
	return times, nil
}

func property(key string) func(context.Context, *simTable) (string, error) {
	return func(ctx context.Context, t *simTable) (string, error) {
		stored, err := config.Load(ctx, t.env.Store)
		if err != nil {
			return "", err
		}
		return stored.Properties[key], nil
	}
}

func configuring(key, value string) simVerb {
	return func(ctx context.Context, t *simTable) error { return t.Configure(ctx, map[string]string{key: value}) }
}

// disown makes the table look like another engine's.
func disown(ctx context.Context, t *simTable) error {
	stored, err := config.Load(ctx, t.env.Store)
	if err != nil {
		return err
	}
	return stored.With(map[string]string{"parka.version": ""}).Replace(ctx, t.env.Store, context.Context.Err)
}

func creating(ctx context.Context, options Options) error {
	options.CreateIfAbsent = true
	table, err := OpenTyped[simRow](ctx, "items", options)
	if err != nil {
		return err
	}
	return table.Close()
}
