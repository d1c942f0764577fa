package table

import (
	"context"

	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata"
)

// attachMetadata makes every action keep the metadata table current, and reads plan from it.
func attachMetadata(env *commit.Env) {
	keeper := &metadata.Keeper{Env: env}
	env.Metadata, env.Index, env.ApplyMetadata = keeper, keeper, keeper.Apply
}

func (t *Table) dropIndexes(ctx context.Context, names []string) error {
	return commit.Retry(ctx, t.env, func() error { return metadata.Drop(ctx, t.env, names...) })
}

// applyIndexSettings builds and drops the indexes that stored settings ask it to.
func (t *Table) applyIndexSettings(ctx context.Context) error {
	return commit.Retry(ctx, t.env, func() error { return metadata.Bootstrap(ctx, t.env) })
}
