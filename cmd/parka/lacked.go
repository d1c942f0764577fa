package main

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/plural"
	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table"
)

// lackedColumns are those of a table that no batch of the input has had so far.
type lackedColumns []string

func lackingAll(stored *schema.Schema) lackedColumns {
	if stored == nil {
		return nil
	}
	return slices.DeleteFunc(stored.WithoutMeta().Names(), func(name string) bool { return name == config.DeletedColumn })
}

func (l *lackedColumns) watch(rows table.Batches) table.Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range rows {
			if err == nil {
				*l = slices.DeleteFunc(*l, batch.Schema().HasField)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// note warns of stored values that a write replaced with nothing, which is seldom what a file of a few columns means.
func (l lackedColumns) note(a *app, c table.Commit) {
	// Stale counts deletes too, so this is the fewest that changed.
	if replaced := c.Updated - c.Stale; len(l) > 0 && replaced > 0 {
		a.logger().Warn(fmt.Sprintf("the input lacks %s of the table's (%s), so the updated rows have lost those values; "+
			"--partial keeps them, and parka rollback undoes the commit", plural.Of(len(l), "column"), suggest.List(l)))
	}
}
