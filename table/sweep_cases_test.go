package table

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/simstore"
)

type (
	sweepCommand func(context.Context, Options) error
	sweepStep    func(context.Context, *simSite) error
	simVerb      func(context.Context, *simTable) error
)

type sweepCase struct {
	name          string
	definition    Definition
	needsMetadata bool
	setup         []sweepStep
	command       sweepCommand
	// rows are what the command leaves, and also is what else it may change.
	rows string
	also func(context.Context, *simTable) (string, error)
	// does picks a call without which the case would test nothing.
	does func(simstore.Call) bool
	// again is for a command without which no write can follow: it is run again first.
	again bool
}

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

func commits(part string) func(simstore.Call) bool {
	return func(call simstore.Call) bool { return call.Op == simstore.Commit && strings.Contains(call.Path, part) }
}

func commitsData(call simstore.Call) bool { return call.Op == simstore.Commit && isDataFile(call.Path) }
func deletesData(call simstore.Call) bool { return call.Op == simstore.Delete && isDataFile(call.Path) }

func dropResult[T any](_ T, err error) error { return err }

func upserting(rows string) simVerb {
	return func(ctx context.Context, t *simTable) error { return dropResult(t.Upsert(ctx, simRows(rows))) }
}

func compacting(ctx context.Context, t *simTable) error {
	return dropResult(t.Compact(ctx, CompactOptions{}))
}

const sweepRows = "a@1/n=x b@2/n c@1/s"

// sweepSetup gives a table of sweepRows, with a log if it has logs, and then takes more steps.
func sweepSetup(more ...sweepStep) []sweepStep {
	create := func(ctx context.Context, s *simSite) error { return s.create(ctx) }
	return append([]sweepStep{create, calm(upserting("a@1/n=x b@1/n c@1/s")), calm(upserting("b@2/n"))}, more...)
}

func sweepCases() []sweepCase { return slices.Concat(sweepWrites(), sweepUpkeep()) }

func sweepWrites() []sweepCase {
	upsert, upserted := upserting("a@3/n c@3/n d@3/w"), "a@3/n b@2/n c@3/n d@3/w"
	return []sweepCase{
		{name: "upsert", setup: sweepSetup(), command: withTable(upsert), rows: upserted, does: commits(".log.")},
		{name: "copy-on-write", definition: Definition{Type: CopyOnWrite}, setup: sweepSetup(), command: withTable(upsert), rows: upserted, does: commitsData},
		{name: "after a dead write", setup: sweepSetup(killedAt(commitsData, upsert)), command: withTable(upsert), rows: upserted, does: commits(".rollback")},
		{name: "insert", setup: sweepSetup(), rows: sweepRows + " d@1/w", does: commitsData, command: withTable(func(ctx context.Context, t *simTable) error {
			return dropResult(t.Insert(ctx, simRows("d@1/w")))
		})},
		{name: "delete", setup: sweepSetup(), rows: "b@2/n", does: commitsData, command: withTable(func(ctx context.Context, t *simTable) error {
			return dropResult(t.DeleteWhere(ctx, "ts = 1"))
		})},
	}
}

func sweepUpkeep() []sweepCase {
	return []sweepCase{
		{name: "compact", setup: sweepSetup(), command: withTable(compacting), rows: sweepRows, does: commitsData},
		{name: "resumed compaction", setup: sweepSetup(killedAt(commitsData, compacting)), command: withTable(compacting), rows: sweepRows, does: commitsData},
	}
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

func sweepSettings() []sweepCase {
	adopt := func(ctx context.Context, t *simTable) error {
		return dropResult(t.Adopt(ctx, AdoptOptions{Sharing: SoleWriter, Index: GlobalIndex}))
	}
	stores := commits("hoodie.properties")
	return []sweepCase{
		{name: "create", command: creating, again: true, does: stores},
		{name: "adopt", setup: sweepSetup(calm(disown)), command: withTable(adopt), again: true, rows: sweepRows, also: property(config.KeyAdopted), does: stores},
		{
			name: "configure", setup: sweepSetup(), command: withTable(configuring(config.KeySmallFileLimit, "1000")),
			rows: sweepRows, also: property(config.KeySmallFileLimit), does: stores,
		},
	}
}
