// Package parquet reads and writes Parquet files as Arrow batches, in the types
// of package schema.
package parquet
