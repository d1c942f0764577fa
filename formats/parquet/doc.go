// Package parquet reads and writes Parquet files as Arrow batches, in the types
// of package schema.
//
// It reads what Spark, Arrow and DuckDB write: both page versions, older list and
// map layouts, and shredded variants. A type that Hudi lacks is read as the nearest
// one that loses nothing. It verifies page checksums where a file has them, and
// refuses encryption, LZO and BIT_PACKED levels.
//
// It writes what Hudi's readers take: v1 pages with checksums, plain or with a
// dictionary as the data suggests, three-level lists, and statistics for each row
// group. A VECTOR is a fixed-length byte array, which the footer lists. The footer
// gets a checksum too, in bytes that other readers pass over.
//
// # Why it handles pages itself
//
// Thrift, bit unpacking and the variant builder are parquet-go's, and compression is
// klauspost's. Pages are decoded into Arrow buffers and encoded from them here.
// Against arrow-go's pqarrow, on the rows of this package's benchmarks, that takes
// half the time to write and a third to read, and allocates a seventh and a third
// as much. A stripped program is 7 MB instead of 37, since pqarrow links gRPC.
// parquet-go's own reader is not used because its Thrift decoder allocates whatever
// length a damaged footer claims.
//
// Much of the gain in writing comes from columns such as UUIDs, in which zstd finds
// few matches. Those pages are valid zstd that is only Huffman coded.
package parquet
