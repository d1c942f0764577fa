// Package lance reads and writes single Lance files, such as the base files of
// a Hudi table, in pure Go. It does not know Lance datasets or their manifests.
//
// # Reading
//
// [Open] takes formats 2.0, 2.1 and 2.2. [File.Read] fetches only the bytes that
// the wanted rows and columns need, and returns them in the Arrow form of package
// schema. A top-level fixed-size list of floats is a VECTOR. Types that Hudi
// lacks, such as uint16, keep their own Arrow type.
//
// A few features that Hudi never writes are refused by name, and only when a read
// touches them: packed structs, Arrow's dictionary and null types, and fixed-size
// lists with null, boolean or nested elements. Lance has no checksums, so damage
// to another program's file is noticed only where it breaks the structure. A
// [Writer] adds checksums in a buffer of its own, and every read verifies them.
//
// # Writing
//
// A [Writer] takes its format from the schema:
//
//   - 2.0, which Hudi writes, unless a struct is nullable.
//   - 2.1 if one is, since 2.0 cannot hold a null struct.
//   - 2.2 if, besides, strings or bytes lie under two lists and a nullable struct
//     is outside the inner one. Lance cannot read long values back from there in 2.1.
//
// Each type is stored as Hudi with Spark stores it. So an enum is a string, a
// fixed is binary, a time is an integer and a timestamp has microseconds; the
// field metadata "parka:type" lets this package return the declared type,
// and [File.As] does the same for a file that Spark wrote.
// Values are not compressed, but strings with few distinct values get a dictionary.
package lance
