package table

import (
	"context"
	"errors"
	"slices"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/layout"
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
	// erases is text that no file may hold once the command has succeeded.
	erases string
}

const sweepRows = "a@1/n=x b@2/n c@1/s"

// sweepSetup gives a table of sweepRows, with a log if it has logs, and then takes more steps.
func sweepSetup(more ...sweepStep) []sweepStep {
	create := func(ctx context.Context, s *simSite) error { return s.create(ctx) }
	return append([]sweepStep{create, calm(upserting("a@1/n=x b@1/n c@1/s")), calm(upserting("b@2/n"))}, more...)
}

func sweepCases() []sweepCase {
	return slices.Concat(sweepWrites(), sweepUpkeep(), sweepUndo(), sweepSettings())
}

func sweepWrites() []sweepCase {
	upsert, upserted := upserting("a@3/n c@3/n d@3/w"), "a@3/n b@2/n c@3/n d@3/w"
	overwrite := func(ctx context.Context, t *simTable) error {
		return dropResult(t.Overwrite(ctx, simRows("d@1/n"), OverwriteOptions{}))
	}
	partial := func(ctx context.Context, t *simTable) error {
		return dropResult(t.Table.UpsertPartial(ctx, batchesOfStructs(items("a@3/n"))))
	}
	evolve := func(ctx context.Context, t *simTable) error {
		type wider struct {
			ID, Region string
			TS         int64
			Added      *int64
		}
		return dropResult(t.Table.Upsert(ctx, batchesOfStructs([]wider{{ID: "a", Region: "n", TS: 3, Added: new(int64(7))}})))
	}
	return []sweepCase{
		{name: "upsert", setup: sweepSetup(), command: withTable(upsert), rows: upserted, does: commitsPath(".log.")},
		{name: "copy-on-write", definition: Definition{Type: CopyOnWrite}, setup: sweepSetup(), command: withTable(upsert), rows: upserted, does: commitsData},
		{name: "after a dead write", setup: sweepSetup(killedAt(commitsData, upsert)), command: withTable(upsert), rows: upserted, does: commitsPath(".rollback")},
		{name: "beside a plan", setup: sweepSetup(calm(planning)), command: withTable(upsert), rows: upserted, does: commitsPath(".log.")},
		{name: "overwrite", setup: sweepSetup(), command: withTable(overwrite), rows: "c@1/s d@1/n", does: commitsPath(".replacecommit")},
		{name: "partial", setup: sweepSetup(), command: withTable(partial), rows: "a@3/n=x b@2/n c@1/s", does: commitsData},
		{name: "evolution", setup: sweepSetup(), command: withTable(evolve), rows: "a@3/n b@2/n c@1/s", also: columnNames, does: commitsData},
		{name: "insert", setup: sweepSetup(), rows: sweepRows + " d@1/w", does: commitsData, command: withTable(func(ctx context.Context, t *simTable) error {
			return dropResult(t.Insert(ctx, simRows("d@1/w")))
		})},
		{name: "delete", setup: sweepSetup(), rows: "b@2/n", does: commitsData, command: withTable(func(ctx context.Context, t *simTable) error {
			return dropResult(t.DeleteWhere(ctx, "ts = 1"))
		})},
	}
}

func sweepUpkeep() []sweepCase {
	superseded := slices.Clip(sweepSetup(calm(compacting)))
	return []sweepCase{
		{name: "compact", setup: sweepSetup(), command: withTable(compacting), rows: sweepRows, does: commitsData},
		{name: "resumed compaction", setup: sweepSetup(killedAt(commitsData, compacting)), command: withTable(compacting), rows: sweepRows, does: commitsData},
		{name: "cluster", setup: sweepSetup(), command: withTable(clustering), rows: sweepRows, does: commitsPath(".replacecommit")},
		{name: "after a dead clustering", setup: sweepSetup(killedAt(commitsData, clustering)), command: withTable(clustering), rows: sweepRows, does: commitsData},
		{
			name: "archive", definition: Definition{Settings: map[string]string{"parka.archive.min.commits": "2", "parka.archive.max.commits": "3", "parka.clean.keep.commits": "1"}},
			setup: sweepSetup(calm(upsertingOften(3)), calm(compactingMetadata)), command: withTable(maintaining), rows: sweepRows, does: archives,
		},
		{
			name: "maintain", definition: Definition{Settings: impatient}, setup: sweepSetup(calm(compacting), calm(upsertingOften(2))),
			command: withTable(maintaining), rows: sweepRows, does: deletesData,
		},
		{
			name: "upkeep after a write", definition: Definition{Settings: impatient}, setup: sweepSetup(calm(upsertingOften(1))), rows: "a@1/n=x b@3/n c@1/s",
			does: commitsPath(".compaction.requested"), command: func(ctx context.Context, options Options) error {
				options.NoMaintain = false
				return simCommand(ctx, options, upserting("b@3/n"))
			},
		},
		{name: "metadata compaction", needsMetadata: true, setup: sweepSetup(), command: withTable(compactingMetadata), rows: sweepRows, does: commitsPath(".hfile")},
		{name: "clean", setup: superseded, command: withTable(cleaning), rows: sweepRows, does: deletesData},
		{name: "resumed clean", setup: append(superseded, killedAt(deletesData, cleaning)), command: withTable(cleaning), rows: sweepRows, does: deletesData},
	}
}

func sweepUndo() []sweepCase {
	savepoint := atCommit(0, func(ctx context.Context, t *simTable, at string) error { return dropResult(t.Savepoint(ctx, at)) })
	forget := func(ctx context.Context, t *simTable) error { return dropResult(t.DeleteSavepoint(ctx, "")) }
	restore := atCommit(1, func(ctx context.Context, t *simTable, at string) error {
		return dropResult(t.Restore(ctx, at, UndoOptions{}))
	})
	rollback := atCommit(-1, func(ctx context.Context, t *simTable, at string) error {
		return dropResult(t.Rollback(ctx, at, UndoOptions{}))
	})
	purge := func(ctx context.Context, t *simTable) error {
		done, err := t.Purge(ctx, PurgeOptions{Where: "id = 'forgotten'"})
		if err != nil && done.Instant != "" { // it says that its delete stands
			return errors.Join(err, ErrOutcomeUnknown)
		}
		return err
	}
	later := calm(upserting("a@3/n d@3/w"))
	return []sweepCase{
		{name: "savepoint", setup: sweepSetup(), command: withTable(savepoint), rows: sweepRows, also: savepoints, does: commitsPath(".savepoint")},
		{name: "delete savepoint", setup: sweepSetup(calm(savepoint)), command: withTable(forget), rows: sweepRows, also: savepoints, does: deletesPath(".savepoint")},
		{name: "restore", setup: sweepSetup(calm(compacting), later), command: withTable(restore), rows: sweepRows, does: deletesData},
		{
			name: "purge", definition: Definition{Settings: map[string]string{"hoodie.parquet.compression.codec": "none"}},
			setup: sweepSetup(calm(upserting("forgotten@1/n=1")), calm(upserting("forgotten@2/n=2"))), command: withTable(purge), again: true,
			rows: sweepRows, erases: "forgotten", does: deletesData,
		},
		{name: "rollback", setup: sweepSetup(later), command: withTable(rollback), rows: sweepRows, does: deletesData},
	}
}

func sweepSettings() []sweepCase {
	adopt := func(ctx context.Context, t *simTable) error {
		return dropResult(t.Adopt(ctx, AdoptOptions{Sharing: SoleWriter, Index: GlobalIndex}))
	}
	stores := func(call simstore.Call) bool { return call.Op.Changes() && call.Path == layout.Properties }
	return []sweepCase{
		{name: "create", command: creating, again: true, does: stores},
		{name: "adopt", setup: sweepSetup(calm(disown)), command: withTable(adopt), again: true, rows: sweepRows, also: property(config.KeyAdopted), does: stores},
		{
			name: "configure", setup: sweepSetup(), command: withTable(configuring(config.KeySmallFileLimit, "1000")),
			rows: sweepRows, also: property(config.KeySmallFileLimit), does: stores,
		},
		{
			name: "build a metadata table", needsMetadata: true, setup: sweepSetup(calm(configuring(config.KeyMetadataEnable, "false"))),
			command: withTable(configuring(config.KeyMetadataEnable, "true")), rows: sweepRows, also: property(config.KeyMetadataLive), does: commitsPath(".hfile"),
		},
		{
			name: "drop a metadata table", needsMetadata: true, setup: sweepSetup(),
			command: withTable(configuring(config.KeyMetadataEnable, "false")), rows: sweepRows, also: property(config.KeyMetadataLive), does: deletesPath(".hfile"),
		},
	}
}
