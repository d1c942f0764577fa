package sink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/group"
	"github.com/parkalake/parka/sink/internal/rows"
	"github.com/parkalake/parka/table"
)

// target is a table, and what is on its way there.
type target struct {
	location string
	topics   []*topic
	// table is nil until there is one. While a commit runs, only that touches it.
	table *table.Table

	layout  *rows.Layout
	waiting []Record
	parts   []*part
}

// topic is how far a topic has come.
type topic struct {
	name string
	// target is nil if the topic is not wanted.
	target *target
	// seen is the last record taken from each partition, and passed counts those not taken.
	seen   Positions
	passed int64
	// lastDeleted has the key of a partition's last record, if that was a delete with an ordering value.
	lastDeleted map[int32]string

	// stored is what the table's checkpoint holds, and checkpoint its text. While a commit runs, only that touches them.
	stored     Positions
	checkpoint string
	// identity is what the source calls this incarnation of the topic, and storedIdentity what the table does.
	identity, storedIdentity string
}

func (r *runner) checkpointName(t *topic) string { return r.Checkpoint + "/" + t.name }

func (r *runner) identityName(t *topic) string { return r.Checkpoint + ".identity/" + t.name }

func (r *runner) newTopic(ctx context.Context, name string) (*topic, error) {
	location, err := r.router.locate(name)
	if err != nil {
		return nil, err
	}
	t := &topic{name: strings.Clone(name), seen: Positions{}, lastDeleted: map[int32]string{}}
	if r.topics[t.name] = t; location == "" {
		r.log.Info(fmt.Sprintf("topic %s does not match the pattern, and is passed over", name))
		return t, nil
	}
	if err = r.awaitCommit(); err == nil {
		t.target, err = r.targetAt(ctx, location)
	}
	if err != nil {
		return nil, err
	}
	if others := t.target.topics; len(others) > 0 && r.router.collide(others[0].name, name) {
		return nil, errs.New(errs.ErrInvalid, "topics %s and %s would both go to %s; leave one out of the pattern", others[0].name, name, location)
	}
	t.target.topics = append(t.target.topics, t)
	return t, r.loadPositions(ctx, t)
}

// resume reads a topic's table afresh. Nothing may be pending.
func (r *runner) resume(ctx context.Context, name string) (*topic, error) {
	t := r.topics[name]
	switch {
	case t == nil:
		return r.newTopic(ctx, name)
	case t.target == nil:
		return t, nil
	}
	if err := r.loadTable(ctx, t.target); err != nil {
		return nil, err
	}
	return t, r.loadPositions(ctx, t)
}

func (r *runner) loadPositions(ctx context.Context, t *topic) (err error) {
	if t.stored, t.checkpoint = (Positions{}), ""; t.target.table != nil {
		if t.checkpoint, err = t.target.table.Checkpoint(ctx, r.checkpointName(t)); err != nil {
			return err
		}
	}
	if t.checkpoint != "" && (json.Unmarshal([]byte(t.checkpoint), &t.stored) != nil || t.stored == nil) {
		return errs.New(errs.ErrInvalid, "checkpoint %q of %s is not a sink's; choose another name", r.checkpointName(t), t.target.location)
	}
	t.seen = maps.Clone(t.stored)
	clear(t.lastDeleted)
	return nil
}

// identify refuses a topic that was made anew, whose records would be taken for repeats.
func (r *runner) identify(ctx context.Context, t *topic, identity string) (err error) {
	if t.identity, t.storedIdentity = identity, ""; identity == "" || t.checkpoint == "" {
		return nil
	}
	if t.storedIdentity, err = t.target.table.Checkpoint(ctx, r.identityName(t)); err != nil || t.storedIdentity == "" || t.storedIdentity == identity {
		return err
	}
	return fmt.Errorf("%w: topic %s has the ID %s, but %s was read from one with the ID %s, so it has been made anew; %s",
		ErrPositionLost, t.name, identity, t.target.location, t.storedIdentity, group.StartAfresh)
}

func (r *runner) targetAt(ctx context.Context, location string) (*target, error) {
	if at := slices.IndexFunc(r.targets, func(t *target) bool { return t.location == location }); at >= 0 {
		return r.targets[at], nil
	}
	t := &target{location: location}
	r.targets = append(r.targets, t)
	return t, r.loadTable(ctx, t)
}

// loadTable settles the layout: the table's if there is one, and otherwise what the options say of it.
func (r *runner) loadTable(ctx context.Context, t *target) (err error) {
	definition := r.Table.Definition
	t.layout = &rows.Layout{
		Rules: r.rules, Key: r.names(definition.Key, config.KeyRecordKey), Ordering: r.names(definition.Ordering, config.KeyOrdering),
		Given: definition.Schema != nil, Fixed: definition.Schema != nil && r.Table.NoEvolve,
	}
	if definition.Schema != nil {
		given, err := r.declared(definition.Schema.WithoutMeta())
		if err != nil {
			return err
		}
		t.layout.Fields = given.Fields
	}
	if options := r.Table; t.table == nil {
		// The table has the columns that the sink added too, so the given ones need only be among them.
		options.Definition.Schema = nil
		if t.table, err = table.Open(ctx, t.location, options); errors.Is(err, table.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
	stored, err := t.table.Describe(ctx)
	if err = cmp.Or(err, stored.ReadOnly); err != nil {
		return err
	}
	return r.takeColumns(t, stored)
}

// lookAgain finds a table that another writer has made meanwhile. Until then
// its deletes are passed over, as having no row to delete.
func (r *runner) lookAgain(ctx context.Context, t *target) error {
	if len(t.waiting) == 0 || len(t.parts) > 0 || !t.layout.Empty() {
		return nil
	}
	if err := r.awaitCommit(); err != nil {
		return err
	}
	return r.loadTable(ctx, t)
}

func (r *runner) takeColumns(t *target, stored table.Description) error {
	wanted, err := r.declared(stored.Schema)
	if err != nil {
		return err
	}
	fields := slices.Clone(stored.Schema.Fields)
	for _, f := range slices.Concat(wanted.Fields, t.layout.Fields) {
		switch have, ok := stored.Schema.Field(f.Name); {
		case !ok && !r.Table.NoEvolve:
			f.Nullable = true
			fields = append(fields, f)
		case ok && !have.Type.Equal(f.Type) && (f.Type.Kind == schema.Vector || f.Type.Kind == schema.Variant):
			return errs.New(errs.ErrInvalid, "column %q of %s is %s, not %s; leave the option out, or write to a new table", f.Name, t.location, have.Type, f.Type)
		}
	}
	t.layout.Fields, t.layout.Key, t.layout.Ordering = fields, stored.Key, stored.Ordering
	t.layout.Fixed = r.Table.NoEvolve && len(fields) > 0
	return nil
}

// declared gives those of the columns that the settings make VECTOR or VARIANT their types.
func (r *runner) declared(columns *schema.Schema) (*schema.Schema, error) {
	all := &schema.Schema{Name: columns.Name, Fields: slices.Clone(columns.Fields)}
	for _, f := range r.rules.Declared {
		if all.Index(f.Name) < 0 {
			all.Fields = append(all.Fields, f)
		}
	}
	all, err := r.settings.Declare(all)
	if err != nil {
		return nil, err
	}
	return all.Select(columns.Names()...), nil
}

func (r *runner) names(given []string, setting string) []string {
	if len(given) > 0 || r.settings[setting] == "" {
		return given
	}
	return strings.Split(r.settings[setting], ",")
}

// create makes the table, unless another process has just done so.
func (r *runner) create(ctx context.Context, t *target, layout *rows.Layout) (err error) {
	options := r.Table
	options.Definition.Schema = layout.Schema()
	if given := r.Table.Definition.Schema; given != nil {
		options.Definition.Schema.Name = given.Name
	}
	if len(r.names(options.Definition.Key, config.KeyRecordKey)) == 0 {
		options.Definition.Key = layout.Named(layout.Key)
	}
	switch made, err := table.Create(ctx, t.location, options); {
	case err == nil:
		r.log.Info(fmt.Sprintf("made %s with key %s and columns %s", t.location, strings.Join(layout.Key, ","), layout.Schema()))
		if err := made.Close(); err != nil {
			return err
		}
	case !errors.Is(err, table.ErrExists):
		return err
	}
	for _, name := range slices.Concat(r.NullKeeps, (&schema.Schema{Fields: r.rules.Declared}).Names()) {
		if len(layout.Named([]string{name})) == 0 && !r.router.varies() {
			r.warnOnce(t, rows.Warning{Column: name, Text: "an option names it, but no record has had it so far"})
		}
	}
	options.Definition.Schema = nil
	t.table, err = table.Open(ctx, t.location, options)
	return err
}
