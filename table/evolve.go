package table

import (
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/write"
)

func (t *Table) evolution() write.Evolution {
	return write.Evolution{Refuse: t.noEvolve, Schema: t.wanted.Schema, Settings: t.wanted.Settings}
}

// checkAgrees holds the caller's definition against an existing table as the next
// write would leave it, with the columns that the definition adds.
func (t *Table) checkAgrees(current *sliceio.Table) error {
	if t.noEvolve && len(current.Schema.Fields) > 0 {
		return t.wanted.CheckAgrees(current)
	}
	if t.wanted.Schema != nil {
		if err := t.wanted.Schema.WithoutMeta().Validate(); err != nil {
			return err
		}
	}
	asked, err := t.evolution().Asked(current)
	if err != nil {
		return err
	}
	declarations, err := t.wanted.Settings.Declarations()
	if err != nil {
		return err
	}
	evolved, wanted := *current, t.wanted
	evolved.Schema, wanted.Schema = asked.WithoutMeta(), nil
	for _, d := range declarations {
		if asked.Index(d.Name) < 0 && schema.ValidName(d.Name) {
			evolved.Schema.Fields = append(evolved.Schema.Fields, d.Field)
		}
	}
	return wanted.CheckAgrees(&evolved)
}
