package table

import (
	"context"
	"maps"
	"slices"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/adopt"
	"github.com/parkalake/parka/table/internal/commit"
)

// Sharing is how Parka and a table's other writers keep out of each other's way.
type Sharing string

const (
	// SoleWriter means that no other engine writes while Parka does. They may take
	// turns. A write that another engine has left pending is rolled back.
	SoleWriter Sharing = config.SoleWriter
	// SharedLock means that the others write under [Adoption].WriterSettings, at any time.
	SharedLock Sharing = config.SharedLock
)

// AdoptOptions say what a table does not record of its other writers. Only Sharing must be set.
type AdoptOptions struct {
	Sharing Sharing
	// Index is the one that the other writers use. It must be given if it is a bucket index.
	// Without any, a write is refused only where GlobalIndex and PartitionIndex would differ.
	Index Index
	// TimelineZone is their time zone, such as "Europe/Oslo". It is needed unless
	// the table or its files show UTC.
	TimelineZone string
	// Maintain turns on the upkeep that follows writes.
	Maintain bool
	// DropIndexes names indexes of the metadata table to remove, which Parka could
	// not keep current. Spark builds them again if it is set to. Given alone, even
	// without Sharing, it removes them and adopts nothing.
	DropIndexes []string
}

// Adoption is how a table was adopted.
type Adoption struct {
	// Index is empty if nothing has said.
	Index        Index
	TimelineZone string
	// WriterSettings are the options that Spark needs to write beside Parka.
	WriterSettings map[string]string
}

// Adopt allows writes to a table that another engine made, once the options have
// been held against its files. It only adds to the table's properties, and may be repeated.
func (t *Table) Adopt(ctx context.Context, options AdoptOptions) (adoption Adoption, err error) {
	onlyDrops := options.Sharing == "" && options.Index == "" && options.TimelineZone == "" && !options.Maintain && len(options.DropIndexes) > 0
	if options.Sharing != SoleWriter && options.Sharing != SharedLock && !onlyDrops {
		return Adoption{}, errs.New(ErrInvalid, "say how the table is shared: %s or %s", SoleWriter, SharedLock)
	}
	leave, err := t.enter()
	if err != nil {
		return Adoption{}, err
	}
	defer leave()
	if onlyDrops {
		return Adoption{}, t.dropIndexes(ctx, options.DropIndexes)
	}
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return Adoption{}, err
	}
	request := adopt.Request{Mode: string(options.Sharing), Index: string(options.Index), Zone: options.TimelineZone, Maintain: options.Maintain}
	changes, err := adopt.Check(ctx, t.env, current, request)
	if err == nil && len(options.DropIndexes) == 0 {
		err = t.env.CheckIndexes(ctx, current)
	}
	if err != nil {
		return Adoption{}, err
	}
	if err := t.setProperties(ctx, changes); err != nil {
		return Adoption{}, err
	}
	if len(options.DropIndexes) > 0 {
		if err := t.dropIndexes(ctx, options.DropIndexes); err != nil {
			return Adoption{}, commit.Unsettled(err)
		}
	}
	adopted := current.Config.With(changes)
	return Adoption{Index: Index(adopted.Index), TimelineZone: adopted.Zone.String(), WriterSettings: adopt.WriterSettings(t.env.Store, adopted)}, nil
}

// Configure changes the settings that are stored with the table, by the names that
// [Definition].Settings takes. An empty value restores the default. What was settled
// when the table was made, such as its key, cannot change.
func (t *Table) Configure(ctx context.Context, changes map[string]string) error {
	settings := config.Settings{}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if err := settings.SetOrReset(name, changes[name]); err != nil {
			return err
		}
	}
	leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	current, err := t.env.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := current.Config.CheckWritable(); err != nil {
		return err
	}
	if err := settings.KeepChanges(current.Config); err != nil || len(settings) == 0 {
		return err
	}
	if err := current.Config.With(settings).CheckUpkeep(current.Schema); err != nil {
		return err
	}
	if err := settings.KeepReadable(current.Config, current.Schema); err != nil {
		return err
	}
	if err := t.setProperties(ctx, settings); err != nil {
		return err
	}
	defer t.afterCommit(ctx)
	return commit.Unsettled(t.applyIndexSettings(ctx))
}

func (t *Table) setProperties(ctx context.Context, changes map[string]string) error {
	return commit.Retry(ctx, t.env, func() error {
		return t.env.Locked(ctx, func(hold *commit.Hold) error { return hold.SetProperties(ctx, changes) })
	})
}
