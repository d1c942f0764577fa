package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/timeline"
)

// Options adjust [Sync]. The zero value follows the table's settings.
type Options struct {
	// Name replaces the table's own, and the setting "parka.catalog.name".
	Name string
	// Timestamps gives timestamp columns that type, as the setting
	// "parka.catalog.timestamps" does. Hudi's default is bigint, but an entry
	// that has such a column keeps it unless the setting is false.
	Timestamps bool
}

// Change is what a sync did to one entry.
type Change struct {
	Name string
	// Created means that the entry is new, and Updated that its columns or formats were changed.
	Created, Updated bool

	AddedPartitions, UpdatedPartitions, DroppedPartitions int
}

// Sync registers a table, or brings its entries up to date. It compares every
// partition, sends only what differs, and only reads the table. If one of the names
// belongs to an entry for another location, it changes nothing and fails with
// table.ErrExists.
func Sync(ctx context.Context, t *table.Table, to Catalog, options Options) ([]Change, error) {
	if options.Name != "" {
		if _, err := config.CatalogName(options.Name); err != nil {
			return nil, err
		}
	}
	return run(ctx, t, pass{catalog: to, options: options, thorough: true})
}

// Hook returns a value for table.Options.AfterCommit. It keeps a table current in
// the catalog that its setting "parka.catalog" names, and does nothing for a table
// without one. It looks only at what was written since the last sync that succeeded.
// Open is hive.Open, glue.Open, or a function that chooses.
func Hook(open func(ctx context.Context, url string) (Catalog, error)) func(context.Context, *table.Table, map[string]string) error {
	return func(ctx context.Context, t *table.Table, properties map[string]string) error {
		url := properties[config.KeyCatalog]
		if url == "" {
			return nil
		}
		to, err := open(ctx, url)
		if err == nil {
			defer to.Close()
			_, err = run(ctx, t, pass{catalog: to})
		}
		if err != nil {
			return fmt.Errorf("table %s is behind in the catalog %s until the next commit or sync: %w", properties[config.KeyName], url, err)
		}
		return nil
	}
}

// pass is one go over a table's entries.
type pass struct {
	*view
	catalog Catalog
	options Options
	// thorough disregards the entries' marks.
	thorough bool
	changes  []Change
}

const maxPasses = 5

// run goes again after losing to another client, and after sending what the table may
// have outdated meanwhile: that could have undone another writer's sync.
func run(ctx context.Context, t *table.Table, p pass) (_ []Change, err error) {
	if p.view, err = viewOf(ctx, t); err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		dropped := p.dropped()
		err := p.syncEntries(ctx)
		if err != nil && !errors.Is(err, errs.ErrConflict) || number == maxPasses {
			return p.changes, err
		}
		now, viewErr := viewOf(ctx, t)
		if viewErr != nil {
			return p.changes, viewErr
		}
		staleDrop := p.dropped() > dropped && !slices.Equal(now.line.Commits(), p.line.Commits())
		if err == nil && !staleDrop && now.Schema.Equal(p.Schema) {
			return p.changes, nil
		}
		p.view, p.thorough = now, p.thorough || staleDrop
	}
}

func (p *pass) dropped() (count int) {
	for _, change := range p.changes {
		count += change.DroppedPartitions
	}
	return count
}

// survey returns the entries that the table needs, and beside each the stored one or nil.
func (p *pass) survey(ctx context.Context) (wanted []Entry, stored []*Entry, err error) {
	settings := (&config.Table{Properties: p.Properties}).With(map[string]string{
		config.KeyCatalogName: cmp.Or(p.options.Name, p.Properties[config.KeyCatalogName]),
	})
	wanted = entriesOf(p.Description, settings.NameInCatalog(), false)
	stored = make([]*Entry, len(wanted))
	for i, entry := range wanted {
		if stored[i], err = p.read(ctx, entry); err != nil {
			return nil, nil, err
		}
	}
	inherited := p.Properties[config.KeyCatalogTimestamps] == "" && slices.ContainsFunc(stored, hasTimestamps)
	if inherited || p.options.Timestamps || settings.TimestampsInCatalog() {
		wanted = entriesOf(p.Description, settings.NameInCatalog(), true)
	}
	return wanted, stored, nil
}

func (p *pass) syncEntries(ctx context.Context) error {
	wanted, stored, err := p.survey(ctx)
	if err != nil {
		return err
	}
	var first error
	for i, entry := range wanted {
		if i == len(p.changes) {
			p.changes = append(p.changes, Change{Name: entry.Name})
		}
		err := p.syncEntry(ctx, stored[i], entry, &p.changes[i])
		if first == nil {
			first = err
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return first
}

// isRefusal tells a catalog that will not take one change from one that takes none.
func isRefusal(err error) bool {
	return errors.Is(err, errs.ErrUnsupported) || errors.Is(err, errs.ErrExists)
}

// read returns the stored entry, if there is one, and fails unless it is this table's.
func (p *pass) read(ctx context.Context, wanted Entry) (*Entry, error) {
	stored, err := p.catalog.Entry(ctx, wanted.Name)
	switch sameName := func(a, b Column) bool { return strings.EqualFold(a.Name, b.Name) }; {
	case err != nil || stored == nil:
		return nil, err
	case !samePlace(stored.Location, wanted.Location):
		return nil, errs.New(errs.ErrExists, "the catalog's %s points to %q, not to %s, and is left as it is; drop it, or choose another name by %s",
			wanted.Name, stored.Location, p.Location, config.KeyCatalogName)
	case !slices.EqualFunc(stored.PartitionKeys, wanted.PartitionKeys, sameName):
		return nil, errs.New(errs.ErrExists, "the catalog's %s has the partition keys %v, not %v; drop it, and sync again",
			wanted.Name, stored.PartitionKeys, wanted.PartitionKeys)
	default:
		return stored, nil
	}
}

// syncEntry moves the mark last, and takes it off before partitions go out of date.
// So whichever call fails, the next sync knows what is left.
func (p *pass) syncEntry(ctx context.Context, stored *Entry, wanted Entry, change *Change) error {
	var err error
	switch {
	case stored == nil:
		err = p.catalog.Create(ctx, wanted)
		change.Created = err == nil
	case !stored.readsAlike(wanted.Storage):
		err = p.catalog.Update(ctx, withMark(updated(*stored, wanted), timeline.Instant{}))
		if isRefusal(err) { // the new rows can still be found, under the old columns
			return errors.Join(err, p.syncPartitions(ctx, *stored, change))
		}
		change.Updated = change.Updated || err == nil
	default:
		return p.catchUp(ctx, *stored, wanted, change)
	}
	if err != nil {
		return err
	}
	if stored, err = p.read(ctx, wanted); err != nil {
		return err
	}
	if stored == nil || !stored.readsAlike(wanted.Storage) {
		return errs.New(errs.ErrConflict, "another client of the catalog keeps changing %s", wanted.Name)
	}
	return p.catchUp(ctx, *stored, wanted, change)
}

func (p *pass) catchUp(ctx context.Context, stored, wanted Entry, change *Change) error {
	entry := updated(stored, wanted)
	if err := p.syncPartitions(ctx, entry, change); err != nil {
		return err
	}
	if mark := p.mark(); mark.Time != entry.Parameters[markTime] {
		entry = withMark(entry, mark)
	}
	if maps.Equal(entry.Parameters, stored.Parameters) && maps.Equal(entry.SerdeParameters, stored.SerdeParameters) {
		return nil
	}
	return p.catalog.Update(ctx, entry)
}
