package table

import (
	"context"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/readers"
)

// Engine is a query engine, and what keeps it from reading a table.
type Engine struct {
	// Name is as in the setting "parka.for", such as "athena".
	Name string
	// Obstacles is empty if the engine reads the table's current rows. Each
	// follows the engine's name in a sentence, as "needs copy-on-write" does.
	Obstacles []string
}

// Engines says which engines can read the table as it stands, and why the others
// cannot. It reads the timeline, a listing and a few footers, and no rows.
func (t *Table) Engines(ctx context.Context) ([]Engine, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var all []Engine
	for _, engine := range config.Engines() {
		obstacles, err := readers.Obstacles(ctx, current, engine)
		if err != nil {
			return nil, err
		}
		all = append(all, Engine{engine.Name, obstacles})
	}
	return all, nil
}

// notePicks says what the engines that a new table is for have settled.
func (t *Table) notePicks() {
	if _, picked, _ := t.wanted.Settings.ForEngines(); picked != "" { // newTable has checked them
		t.env.Log.Info("for " + t.wanted.Settings[config.KeyFor] + ", picked " + picked)
	}
}

// noteUnkept warns that the engines in a definition are only checked against a table that exists.
func (t *Table) noteUnkept(stored *config.Table) {
	if warning := t.wanted.Settings.UnkeptEngines(stored); warning != "" {
		t.env.Log.Warn(warning)
	}
}
