package write

import (
	"context"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// plan is what one attempt is to write.
type plan struct {
	*routes
	// before is the table as the attempt found it, and table has the schema that it leaves.
	before, table *sliceio.Table
	replace       Replace
	threads       int

	scope    scope
	replaced []filegroup.ID
	jobs     []*job
}

func newPlan(ctx context.Context, env *commit.Env, current *snapshot.Snapshot, request Request) (*plan, error) {
	changes, err := request.Source(ctx, current)
	if err != nil {
		return nil, err
	}
	p := &plan{routes: &routes{changes: changes}, before: current.Table, replace: request.Replace, threads: env.Threads}
	if p.table, err = changes.evolved(current.Table); err != nil {
		return nil, err
	}
	all, err := current.Slices(ctx)
	if err != nil {
		return nil, err
	}
	var kept []filegroup.Slice
	for _, slice := range all {
		if p.replaces(slice.Partition) {
			p.replaced = append(p.replaced, slice.ID)
		} else {
			kept = append(kept, slice)
		}
	}
	if err := checkPromotions(ctx, p.before, p.table, kept, p.threads); err != nil {
		return nil, err
	}
	fillFrom := kept
	if p.replace != ReplaceNothing {
		fillFrom = nil // a key that moves in brings none of its old values
	}
	if changes, err = changes.filled(ctx, p.table, fillFrom, p.threads); err != nil {
		return nil, err
	}
	if err := changes.checkNesting(all); err != nil {
		return nil, err
	}
	if err := p.locate(ctx, changes, kept); err != nil {
		return nil, err
	}
	placer := placer{routes: p.routes, table: p.table.Config, random: env.Random, threads: env.Threads}
	if placer.fixedID, err = fixedIDs(ctx, current, all); err != nil {
		return nil, err
	}
	if p.jobs, err = placer.jobs(); err != nil {
		return nil, err
	}
	return p, checkCapture(p.table.Config, p.jobs)
}

func (p *plan) replaces(partition string) bool {
	return p.replace == ReplaceAll || p.replace == ReplacePartitions && p.changes.partitions.Find(partition) >= 0
}

func (p *plan) locate(ctx context.Context, changes *Changes, kept []filegroup.Slice) (err error) {
	if p.scope, err = changes.scope(p.table.Config, kept); err != nil {
		return err
	}
	in := p.scope.among(kept)
	if err := changes.checkStoredSpellings(ctx, p.table, in, p.threads); err != nil {
		return err
	}
	var held keyset.Groups[index.Holding]
	if changes.op != Insert && changes.keys.Len() > 0 && len(in) > 0 {
		if held, err = index.Locate(ctx, p.table, in, changes.keys, p.threads); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.routes = route(changes, in, held, rules{
		overwrites: p.replace != ReplaceNothing, fills: p.table.Fills(), erasesLogged: p.table.Config.LogOrdering() != "",
	})
	return p.checkNewKeys(p.table.Config, held)
}

func (p *plan) evolves() bool { return !p.table.Schema.Equal(p.before.Schema) }

func (p *plan) empty() bool {
	return len(p.jobs) == 0 && len(p.replaced) == 0 && p.Inserted+p.Updated+p.Deleted == 0
}

func (p *plan) result() Result {
	evolved := strings.Join(conform.Differences(p.before.Schema, p.table.Schema), "; ")
	return Result{Counts: p.Counts, Replaced: int64(len(p.replaced)), Evolved: evolved}
}

// outcome returns all of the commit but its files.
func (p *plan) outcome() commit.Result {
	outcome := commit.Result{Operation: string(p.changes.op), Replaced: p.replaced, Check: p.check}
	if p.replace != ReplaceNothing {
		outcome.Operation, outcome.Overwrites = string(p.replace), p.replaces
	}
	if p.evolves() {
		outcome.Schema = p.table.Schema
	}
	for _, j := range p.jobs {
		if j.rewrite || j.needsThisBase {
			outcome.BoundToBase = append(outcome.BoundToBase, j.slice.ID)
		}
	}
	return outcome
}

// check adds to Hudi's conflict check, which compares only file groups and so
// lets two writers insert the same new key, or open the same bucket.
func (p *plan) check(ctx context.Context, written []filegroup.Slice) error {
	if p.evolves() && checkPromotions(ctx, p.before, p.table, written, p.threads) != nil {
		return commit.Lost("another writer stored values that the new schema may change")
	}
	written = p.scope.among(written)
	if p.scope.buckets != nil && len(written) > 0 {
		return commit.Lost("another writer changed the bucket of file group %s", written[0].FileID)
	}
	if p.changes.op == Insert {
		return nil
	}
	held, err := index.Locate(ctx, p.table, written, p.changes.keys, p.threads)
	if found := held.All(); len(found) > 0 {
		return commit.Lost("another writer changed a file group that holds key %q", p.changes.keys.Keys()[found[0].Key])
	}
	return err
}
