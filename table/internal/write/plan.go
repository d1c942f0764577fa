package write

import (
	"cmp"
	"context"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/index"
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

	// all holds the table's slices, kept those that are not replaced, and searched those of them in scope.
	all, kept, searched []filegroup.Slice
	replaced            []filegroup.ID
	scope               scope
	jobs                []*job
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
	if err == nil {
		err = checkNesting(p.table.Config, p.stocked, p.all)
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

// fillsFrom returns where rows take what they lack. A key that an overwrite moves in brings none of its old values.
func (p *plan) fillsFrom(stored *lookup) *lookup {
	if p.replace != ReplaceNothing {
		return new(lookup)
	}
	return stored
}

// search narrows the plan's scope to that of some changes.
func (p *plan) search(ctx context.Context, scopeOf func(*config.Table, []filegroup.Slice) (scope, error)) (_ *lookup, err error) {
	if p.scope, err = scopeOf(p.table.Config, p.kept); err != nil {
		return nil, err
	}
	p.searched = p.scope.among(p.kept)
	return p.prepared.lookUp(ctx, p.table, p.searched, p.threads)
}

func (p *plan) routeWhole(ctx context.Context) error {
	c := p.prepared.whole
	stored, err := p.search(ctx, c.scope)
	if err == nil && c.hasGaps(p.table) {
		if c, err = c.filled(ctx, p.table, p.fillsFrom(stored), p.threads); err == nil {
			stored, err = p.search(ctx, c.scope)
		}
	}
	if err == nil {
		p.ledger, err = p.route(ctx, c, stored, nil, p.threads)
	}
	return err
}

// routeShares joins each share of the input with the same share of the table.
func (p *plan) routeShares(ctx context.Context, file *spill.File) error {
	meter := p.before.Meter("locating", progress.Rows, p.prepared.rows())
	defer meter.End()
	stored, err := p.search(ctx, p.prepared.scope)
	if err != nil {
		return err
	}
	defer stored.close()
	from := p.fillsFrom(stored)
	if err := from.dealRows(ctx, p.prepared, p.threads); err != nil {
		return err
	}
	routeShare := func(ctx context.Context, c *changes, threads int) (*ledger, error) {
		defer meter.Add(int64(c.rows))
		c, err := c.filled(ctx, p.table, from, threads)
		if err != nil {
			return nil, err
		}
		return p.route(ctx, c, stored, file, threads)
	}
	p.ledger = newLedger(p.table, p.searched, nil)
	for share, err := range eachShare(ctx, p.prepared, p.threads, routeShare) {
		if err != nil {
			return err
		}
		p.absorb(share)
	}
	return nil
}

func (p *plan) route(ctx context.Context, c *changes, stored *lookup, file *spill.File, threads int) (*ledger, error) {
	held, err := stored.locate(ctx, c, threads)
	if err == nil {
		err = c.checkStoredSpellings(ctx, p.table, p.searched, threads)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	routes := route(c, p.searched, held, rules{
		overwrites: p.replace != ReplaceNothing, fills: p.table.Fills(), erasesLogged: p.table.Config.LogOrdering() != "",
	})
	if err := routes.checkNewKeys(p.table.Config, held); err != nil {
		return nil, err
	}
	l := newLedger(p.table, p.searched, file)
	return l, l.enter(ctx, routes, threads)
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
	stored, err := p.prepared.lookUp(ctx, index.Peeking(p.table), written, p.threads)
	if err != nil || len(stored.in) == 0 {
		return err
	}
	defer stored.close()
	noneHeld := func(ctx context.Context, c *changes, threads int) (struct{}, error) {
		held, err := stored.locate(ctx, c, threads)
		if found := held.All(); len(found) > 0 {
			err = commit.Lost("another writer changed a file group that holds key %q", c.keys.Keys()[found[0].Key])
		}
		return struct{}{}, err
	}
	for _, err := range eachShare(ctx, p.prepared, p.threads, noneHeld) {
		if err != nil {
			return err
		}
	}
	return nil
}
