package table

import "context"

// upkeep is the state of a table's automatic upkeep.
type upkeep struct {
	off bool
}

func (t *Table) afterWrite(context.Context) {}
