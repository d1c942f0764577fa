// Package hfile reads and writes HFiles of version 3, the sorted files of keys
// and values in which Hudi keeps its metadata table.
//
// [Open] takes what Hudi's own writer and HBase's emit: gzip or no compression,
// either checksum, and an index of any depth. A [Cursor] reads only the blocks
// that hold the keys it is led to. A [Writer] emits the one form that Hudi 0.15,
// Hudi 1.x and hudi-rs all read.
//
// Keys ascend as unsigned bytes. Damage is an error that matches ErrCorrupt of
// package table, and an unknown feature one that matches ErrUnsupported.
package hfile
