package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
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
