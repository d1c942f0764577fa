// Package table reads and writes Apache Hudi tables.
//
// [OpenTyped] gives a [Typed], whose rows are Go structs, and [Open] or [Create] a
// [Table], whose rows are Arrow record batches. Either is closed after use.
//
//   - To write: [Table.Upsert], [Table.Insert], [Table.Overwrite], [Table.DeleteKeys] and [Table.DeleteWhere].
//   - To read: [Table.Scan], [Table.Get], [Table.Changes] and [Table.Search].
//   - To look at the table: [Table.Describe], [Table.Health] and [Table.Verify].
//   - To keep it quick: [Table.Maintain], which by default follows writes in the background.
//
// A table that another engine made can be read as it is, but takes writes only after
// [Table.Adopt].
//
// Every write is one atomic commit; [Table.Begin] groups several kinds of change
// into one. Other processes, and Spark, may write to the same table: a write that
// loses a conflict is made again by itself.
//
// Errors come in a few kinds, which [errors.Is] tells apart by remedy. With any
// kind but [ErrOutcomeUnknown], a write that failed has committed nothing.
// The package prints nothing; it logs through [Options].Logger.
package table
