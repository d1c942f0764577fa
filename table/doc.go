// Package table reads and writes Apache Hudi tables.
//
// [Table] takes and gives Arrow record batches, and [Typed] does the same with
// Go structs. Every write is one atomic commit; [Table.Begin] groups several
// kinds of change into one. Other processes, and Spark, may write to the same
// table: a write that loses a conflict is made again by itself.
//
// Errors come in a few kinds, which [errors.Is] tells apart by remedy. With any
// kind but [ErrOutcomeUnknown], a write that failed has committed nothing.
// The package prints nothing; it logs through [Options].Logger.
package table
