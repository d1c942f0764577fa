package write

import (
	"cmp"
	"context"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// plan is what one attempt is to write.
type plan struct {
	*ledger
	prepared *Prepared
	// before is the table as the attempt found it, and table has the schema that it leaves.
	before  *snapshot.Snapshot
	table   *sliceio.Table
	replace Replace
	threads int

	// all holds the table's slices, and kept those that are not replaced.
	all, kept []filegroup.Slice
	replaced  []filegroup.ID
	scope     scope
	jobs      []*job
}

// newPlan keeps the rows of a spilled input in file.
func newPlan(ctx context.Context, env *commit.Env, current *snapshot.Snapshot, request Request, file *spill.File) (*plan, error) {
	prepared, err := request.Source(ctx, current)
	if err != nil {
		return nil, err
	}
	p := &plan{prepared: prepared, before: current, replace: request.Replace, threads: env.Threads}
	if p.table, err = prepared.evolved(current.Table); err != nil {
		return nil, err
	}
	if p.all, err = current.Slices(ctx); err != nil {
		return nil, err
	}
	for _, slice := range p.all {
		if p.replaces(slice.Partition) {
			p.replaced = append(p.replaced, slice.ID)
		} else {
			p.kept = append(p.kept, slice)
		}
	}
	if err := checkPromotions(ctx, current.Table, p.table, p.kept, p.threads); err != nil {
		return nil, err
	}
	if prepared.whole != nil {
		err = p.routeWhole(ctx)
	} else {
		err = p.routeShares(ctx, file)
	}
	if err != nil {
		return nil, err
	}
	placer := placer{ledger: p.ledger, table: p.table.Config, overwrites: p.replace != ReplaceNothing, random: env.Random, threads: env.Threads}
	if placer.fixedID, err = fixedIDs(ctx, current, p.all); err != nil {
		return nil, err
	}
	if p.jobs, err = placer.jobs(); err != nil {
		return nil, err
	}
	return p, checkCapture(p.table.Config, p.jobs)
}

func (p *plan) replaces(partition string) bool {
	return p.replace == ReplaceAll || p.replace == ReplacePartitions && p.prepared.partitions.Find(partition) >= 0
}

func (p *plan) filled(ctx context.Context, c *changes) (*changes, error) {
	if p.replace != ReplaceNothing {
		return c.filled(ctx, p.table, nil, p.threads) // a key that moves in brings none of its old values
	}
	return c.filled(ctx, p.table, p.kept, p.threads)
}

func (p *plan) routeWhole(ctx context.Context) error {
	c, err := p.filled(ctx, p.prepared.whole)
	if err != nil {
		return err
	}
	if p.scope, err = c.scope(p.table.Config, p.kept); err != nil {
		return err
	}
	if err := c.checkNesting(p.table.Config, p.all); err != nil {
		return err
	}
	in := p.scope.among(p.kept)
	p.ledger = newLedger(p.table, in, nil)
	return p.route(ctx, c, in, func(keys *keyset.Set) (holdings, error) { return index.Locate(ctx, p.table, in, keys, p.threads) })
}

// routeShares joins each share of the input with the same share of the stored keys.
func (p *plan) routeShares(ctx context.Context, file *spill.File) (err error) {
	if p.scope, err = p.prepared.scope(p.table.Config, p.kept); err != nil {
		return err
	}
	meter := p.before.Meter("locating", progress.Rows, p.prepared.rows())
	defer meter.End()
	in, filled := p.scope.among(p.kept), newReach()
	p.ledger = newLedger(p.table, in, file)
	var stored *index.Shares
	if p.prepared.op != Insert && len(in) > 0 {
		if stored, err = index.Split(ctx, p.table, in, len(p.prepared.shares), p.threads); err != nil {
			return err
		}
		defer stored.Close()
	}
	for c, err := range p.prepared.each(ctx, p.threads) {
		if err == nil {
			c, err = p.filled(ctx, c)
		}
		if err != nil {
			return err
		}
		if err := p.route(ctx, c, in, func(keys *keyset.Set) (holdings, error) { return stored.Locate(ctx, keys) }); err != nil {
			return err
		}
		for _, partition := range c.stocked.Keys() {
			filled.stocked.Add(partition)
		}
		meter.Add(int64(c.rows))
	}
	return filled.checkNesting(p.table.Config, p.all)
}

func (p *plan) route(ctx context.Context, c *changes, in []filegroup.Slice, locate func(*keyset.Set) (holdings, error)) (err error) {
	var held holdings
	if c.op == Insert || c.rows == 0 || len(in) == 0 {
		err = c.groupUnlessFresh(ctx)
	} else if err = c.group(ctx); err == nil {
		held, err = locate(c.keys)
	}
	if err == nil {
		err = c.checkStoredSpellings(ctx, p.table, in, p.threads)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	routes := route(c, in, held, rules{
		overwrites: p.replace != ReplaceNothing, fills: p.table.Fills(), erasesLogged: p.table.Config.LogOrdering() != "",
	})
	if err := routes.checkNewKeys(p.table.Config, held); err != nil {
		return err
	}
	return p.enter(ctx, routes, p.threads)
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
	outcome := commit.Result{Operation: string(cmp.Or(p.prepared.op, Upsert)), Replaced: p.replaced, Check: p.check}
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
	if p.evolves() && checkPromotions(ctx, p.before.Table, p.table, written, p.threads) != nil {
		return commit.Lost("another writer stored values that the new schema may change")
	}
	written = p.scope.among(written)
	if p.scope.bucketed && len(written) > 0 {
		return commit.Lost("another writer changed the bucket of file group %s", written[0].FileID)
	}
	if p.prepared.op == Insert || len(written) == 0 {
		return nil
	}
	for c, err := range p.prepared.each(ctx, p.threads) {
		if err == nil {
			err = c.group(ctx)
		}
		if err != nil {
			return err
		}
		held, err := index.Peek(ctx, p.table, written, c.keys, p.threads)
		if found := held.All(); len(found) > 0 {
			return commit.Lost("another writer changed a file group that holds key %q", c.keys.Keys()[found[0].Key])
		} else if err != nil {
			return err
		}
	}
	return nil
}
