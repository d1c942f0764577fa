package table

import (
	"context"

	"github.com/parkalake/parka/table/internal/cluster"
	"github.com/parkalake/parka/table/internal/health"
)

// Health returns what slows the table down or holds its upkeep back: a backlog of
// logs, small files, stuck instants and a long timeline, each with the command that
// helps. It reads the timeline and a listing, and no rows.
func (t *Table) Health(ctx context.Context) ([]Finding, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	small, err := cluster.Preview(ctx, current, cluster.Options{PlanOnly: true, Tiers: &cluster.Tiers{Floor: thoroughFloor}})
	if err != nil {
		return nil, err
	}
	ailments, err := health.Check(ctx, current, health.Standards{Now: t.env.Clock.Now(), NeedsCompaction: compactionDue(current), SmallGroups: small.FileGroups})
	var all []Finding
	for _, ailment := range ailments {
		all = append(all, Finding(ailment))
	}
	return all, err
}
