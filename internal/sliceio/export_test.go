package sliceio

// The makers of blocks, for the test that needs package index too.
var (
	TestColumns, RowsOf                = testColumns, rowsOf
	Partial                            = partial
	Data, Compacted, Deleted, Rollback = data, compacted, deletes, rollback
)
