package sink

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"github.com/parkalake/parka/table"
)

// Options adjust [Run]. The zero value works.
type Options struct {
	// Table opens each table, and its Definition describes one that is absent. What
	// that leaves out comes from the records: the key from theirs, and the columns.
	// A key without parts is the column that Definition.Key names, or else "_key".
	// The ordering column "_source_position" orders by the database's own log.
	Table table.Options
	// Topics, if set, must match the whole name of a topic, or of a Pulsar topic
	// its last part. Records of other topics are passed over.
	Topics *regexp.Regexp
	// Checkpoint is the name under which positions are stored, "sink" by default.
	// With a new name every topic is read from its start.
	Checkpoint string

	// KeyFormat and ValueFormat are for records that bring no schema.
	KeyFormat, ValueFormat Format
	// SchemaRegistry is the URL of a registry with Confluent's API. It may hold a user and password.
	SchemaRegistry string
	// RegistryClient, if set, makes the calls to it.
	RegistryClient *http.Client
	// LittleEndian reads binary integers as Pulsar's Go client writes them.
	LittleEndian bool

	// Variant makes new columns VARIANT where their schema is recursive or of no
	// one type, or is named in VariantTypes or VariantFields. Without it the first
	// two are JSON text, and the names have no effect.
	Variant bool
	// VariantTypes are Connect, Avro or Protobuf type names, such as "io.debezium.data.Json".
	VariantTypes []string
	// VariantFields are the names of fields at any depth, or paths such as "order.details".
	VariantFields []string

	// Placeholder is Debezium's unavailable.value.placeholder, if that is not its
	// default. A column that holds it keeps its stored value.
	Placeholder string
	// NullKeeps names the columns in which an update's null does the same. Debezium
	// sends a large vector that did not change as null.
	NullKeeps []string
	// OnTruncate says what to do when the source's table is truncated.
	OnTruncate Truncate

	// CommitEvery is how long a record may wait for its commit. The default is 30 seconds.
	CommitEvery time.Duration
	// CommitRows, unless 0, commits after so many records.
	CommitRows int
	// UntilIdle, unless 0, ends the run once nothing has come for so long. If a
	// broker then has none of the topics, the error is [table.ErrNotFound].
	UntilIdle time.Duration
	// Memory is the bytes to stay under, by committing early. The default is 1 GiB, or
	// half of a smaller machine. Each table has a share of it, unless Table.Memory is set.
	Memory int64

	// DeadLetter, if set, takes the records that cannot be applied, which otherwise
	// stop the sink. It must have stored them when it returns, since their positions
	// are committed next. After a crash it may be given a record again.
	DeadLetter func(ctx context.Context, rejected []Rejected) error
	// DeadLetterName is what warnings call it, such as the name of its file or topic.
	DeadLetterName string
	// OnCommit hears of each commit. No two calls of it or of DeadLetter overlap.
	OnCommit func(Commit)
}

// Truncate is a way to take the truncation of a source's table.
type Truncate string

const (
	// StopOnTruncate stops the sink before it, and is the default.
	StopOnTruncate Truncate = "stop"
	// ApplyTruncate deletes every row.
	ApplyTruncate Truncate = "apply"
	// SkipTruncate keeps the rows.
	SkipTruncate Truncate = "skip"
)

// Rejected is a record that cannot be applied.
type Rejected struct {
	Record Record
	Reason error
}

// Commit is what one commit to one table did.
type Commit struct {
	table.Commit
	// Location names the table.
	Location string
	// Records counts those that the commit moved past, and Rejected those of them
	// that went to the dead letter.
	Records, Rejected int64
	// Positions says, by topic, how far the table has come.
	Positions map[string]Positions
	// Newest is the latest Time of the records.
	Newest time.Time
	// Took is how long the commit took.
	Took time.Duration
}
