// Package sink applies a changelog to tables, exactly once.
//
// A [Source] delivers each [Record] as a key and a value, whose schemas are found
// as they come. A null value deletes the key's row and any other replaces it.
// Debezium's envelopes and flattened rows are recognised. [Run] creates the
// tables, adds columns as the records gain them, and stores how far it has read
// in the same commit as the rows, so that it can be killed at any moment.
//
// Packages kafka and pulsar have the sources for brokers, and [Recording] is one for a file.
package sink
