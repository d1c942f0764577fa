package verify

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// placeCheck finds the rows of a file group that a filter or an index would look for elsewhere.
type placeCheck struct {
	table   *sliceio.Table
	group   filegroup.ID
	buckets *keygen.Bucketer

	wrongPartition, otherValues, wrongBucket tally
}

type tally struct {
	rows     int64
	firstKey string
}

func (t *tally) add(key string) {
	if t.rows++; t.rows == 1 {
		t.firstKey = strings.Clone(key)
	}
}

func newPlaceCheck(table *sliceio.Table, group filegroup.ID) *placeCheck {
	return &placeCheck{table: table, group: group, buckets: keygen.BucketerOf(table.Config)}
}

func (p *placeCheck) add(batch arrow.RecordBatch) {
	keys := columns.Named(batch, schema.RecordKey).(*array.String)
	stamped := columns.Named(batch, schema.PartitionPath).(*array.String)
	valuesDiffer := p.valuesDiffer(batch)
	for row := range keys.Len() {
		if stamped.IsValid(row) && stamped.Value(row) != p.group.Partition {
			p.wrongPartition.add(keys.Value(row))
		} else if valuesDiffer(row) {
			p.otherValues.add(keys.Value(row))
		}
		if p.buckets != nil && !p.buckets.Holds(p.group.FileID, keys.Value(row)) {
			p.wrongBucket.add(keys.Value(row))
		}
	}
}

// valuesDiffer tells the rows whose partition columns hold other values than their folder names.
func (p *placeCheck) valuesDiffer(batch arrow.RecordBatch) func(row int) bool {
	never := func(int) bool { return false }
	values := columns.AllNamed(batch, p.table.Config.Partition)
	if len(values) == 0 || !p.table.Config.PlainPaths {
		return never
	}
	paths, ofRow, err := keygen.Partitions(p.table.Config, values, int(batch.NumRows()))
	if err != nil { // another engine has made a folder that Parka would refuse
		return never
	}
	differs := make([]bool, len(paths))
	for i, path := range paths {
		differs[i] = path != p.group.Partition && p.contradicts(path)
	}
	return func(row int) bool { return differs[ofRow[row]] }
}

// contradicts allows for the values that Hudi's writers spell in several ways.
func (p *placeCheck) contradicts(path string) bool {
	for _, name := range p.table.Config.Partition {
		column, _ := p.table.Schema.Field(name)
		own, folders := keygen.PartitionValue(p.table.Config, column, path), keygen.PartitionValue(p.table.Config, column, p.group.Partition)
		if own != nil && folders != nil && !array.Equal(own, folders) {
			return true
		}
	}
	return false
}

func (p *placeCheck) report(to *Report, location string) {
	if found := p.wrongPartition; found.rows > 0 {
		to.problem(misplacedRow, "%s: %d of its group's rows belong in another partition, the first with key %q", location, found.rows, found.firstKey)
	}
	// By default Spark's record index leaves a row where it is when its partition value changes.
	if found := p.otherValues; found.rows > 0 {
		to.warn(misplacedRow, "%s: %d of its group's rows have the values of another partition, the first with key %q", location, found.rows, found.firstKey)
	}
	if found := p.wrongBucket; found.rows > 0 {
		to.problem(misplacedRow, "%s: %d of its group's rows belong in another bucket, the first with key %q", location, found.rows, found.firstKey)
	}
}
