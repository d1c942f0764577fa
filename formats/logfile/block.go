// Package logfile reads and writes Hudi's log files, in which a merge-on-read
// table of version 6 to 9 keeps updates and deletes until they are compacted.
//
// A log file is a run of blocks. [Blocks] reads their headers, and leaves each
// one's content alone until [Block.Rows] or [Block.Deletes] asks for it as Arrow
// batches. A [Writer] appends blocks. Which blocks count, and how they merge, is
// for the caller to decide from the table's timeline.
package logfile

import (
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// Kind is the type of a block.
type Kind int32

// The kinds of block, by their stored numbers.
const (
	Command     Kind = 0 // cancels the blocks of TargetInstantTime
	Delete      Kind = 1
	AvroData    Kind = 3
	HFileData   Kind = 4
	ParquetData Kind = 5
	CDC         Kind = 6 // change records, which take no part in merges
)

var kindNames = map[Kind]string{
	Command: "command", Delete: "delete", AvroData: "avro-data", HFileData: "hfile-data", ParquetData: "parquet-data", CDC: "cdc",
}

func (k Kind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("kind(%d)", int32(k))
}

// HeaderKey names an entry in a block's header.
type HeaderKey int32

// The header keys, by their stored numbers.
const (
	InstantTime         HeaderKey = iota // when the write was requested
	TargetInstantTime                    // the write that a command cancels
	SchemaText                           // Avro JSON
	CommandType                          // "0" is a rollback
	CompactedBlockTimes                  // the writes that this block replaces
	RecordPositions                      // a base64 Roaring bitmap of rows in the base file
	BlockIdentifier                      // tells attempts at one task apart
	IsPartial                            // "true" if absent columns keep their older values
	BaseFileInstant                      // the base file to which RecordPositions refers
)

var headerNames = [...]string{
	"INSTANT_TIME", "TARGET_INSTANT_TIME", "SCHEMA", "COMMAND_BLOCK_TYPE", "COMPACTED_BLOCK_TIMES",
	"RECORD_POSITIONS", "BLOCK_IDENTIFIER", "IS_PARTIAL", "BASE_FILE_INSTANT_TIME_OF_RECORD_POSITIONS",
}

// String returns Hudi's name for the key.
func (k HeaderKey) String() string {
	if k < 0 || int(k) >= len(headerNames) {
		return fmt.Sprintf("header(%d)", int32(k))
	}
	return headerNames[k]
}

// Block is one block of a log file. It stays usable, also concurrently, for as
// long as the file is open.
type Block struct {
	Kind Kind
	// Offset and Size place the whole block in its file.
	Offset, Size int64
	Header       map[HeaderKey]string

	content     *io.SectionReader
	checksummed bool
	contentSum  uint32
}

// Schema returns the schema in the header. Blocks with the same text share the
// result, which must not be changed.
func (b *Block) Schema() (*schema.Schema, error) {
	codec, err := codecs.get(b.Header[SchemaText])
	if err != nil {
		return nil, atOffset(b.Offset, err)
	}
	return codec.Schema(), nil
}

// Rows yields the rows of a data or CDC block, in the Arrow form of its schema.
// It gives those of the named columns that the block has, in the order asked;
// nil means all. A batch holds at most 64Ki rows or about 32 MiB, and stays valid.
func (b *Block) Rows(columns []string) iter.Seq2[arrow.RecordBatch, error] {
	return b.RowsInto(columns, nil)
}

// RowsInto is Rows with smaller batches, whose larger buffers come from allocate. It
// need not clear them. Once the caller has done with a batch, all that it gave
// before that batch was yielded may be reused.
func (b *Block) RowsInto(columns []string, allocate func(size int) []byte) iter.Seq2[arrow.RecordBatch, error] {
	return b.batches(func(emit emitter) error {
		switch b.Kind {
		case AvroData, CDC:
			return b.readAvro(columns, allocate, emit)
		case ParquetData:
			return b.readParquet(columns, allocate, emit)
		case HFileData:
			return errs.New(errs.ErrUnsupported, "rows in an HFile block are not supported")
		default:
			return errs.New(errs.ErrInvalid, "a %s block has no rows", b.Kind)
		}
	})
}

// Deletes yields the entries of a delete block, in stored order. The columns are
// the record key, the partition path, and one for each ordering value.
//
// An ordering value has the type of the wrapper that holds it, not of its column:
// Hudi stores a date as an int32, a timestamp as an int64 in the column's unit,
// and any decimal with 15 places, given here as decimal128(38, 15). An
// unconditional delete has no ordering column. A new batch starts wherever the
// types change.
func (b *Block) Deletes() iter.Seq2[arrow.RecordBatch, error] {
	return b.batches(func(emit emitter) error {
		if b.Kind != Delete {
			return errs.New(errs.ErrInvalid, "a %s block has no deletes", b.Kind)
		}
		return b.readDeletes(emit)
	})
}

// emitter passes a batch on, and reports whether more are wanted.
type emitter func(arrow.RecordBatch) bool

func (b *Block) batches(read func(emitter) error) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := read(func(batch arrow.RecordBatch) bool { return yield(batch, nil) }); err != nil {
			yield(nil, atOffset(b.Offset, err))
		}
	}
}

func atOffset(offset int64, err error) error {
	return fmt.Errorf("log block at offset %d: %w", offset, err)
}

func corrupt(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }
