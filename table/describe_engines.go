package table

import (
	"context"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/readers"
)

// Reader is a query engine, and what keeps it from reading a table.
type Reader struct {
	// Engine is its name in the setting "parka.for", such as "athena".
	Engine string
	// Obstacles is empty if the engine reads the table's current rows. Each
	// follows the engine's name in a sentence, as "needs copy-on-write" does.
	Obstacles []string
}

// Readers says which engines can read the table as it stands, and why the others
// cannot. It reads the timeline, a listing and a few footers, and no rows.
func (t *Table) Readers(ctx context.Context) ([]Reader, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var all []Reader
	for _, engine := range config.Engines() {
		obstacles, err := readers.Obstacles(ctx, current, engine)
		if err != nil {
			return nil, err
		}
		all = append(all, Reader{engine.Name, obstacles})
	}
	return all, nil
}

// notePicks says what the engines that a new table is for have settled.
func (t *Table) notePicks() {
	if _, picked, _ := t.wanted.Settings.ForEngines(); picked != "" { // newTable has checked them
		t.env.Log.Info("for " + t.wanted.Settings[config.KeyFor] + ", picked " + picked)
	}
}
