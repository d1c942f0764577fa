package sliceio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// operationColumn is the meta column in which Flink says what a changelog row does.
const operationColumn = "_hoodie_operation"

// CheckNoChangelog refuses a slice whose files have that column while the table's
// schema lacks it. Hudi looks for the column in the newest file only, so a file
// of Parka's would make it ignore the deletes in all the others.
func (t *Table) CheckNoChangelog(ctx context.Context, slice filegroup.Slice) error {
	if t.Schema.Index(operationColumn) >= 0 {
		return nil
	}
	check := func(stored *schema.Schema, err error) error {
		if err == nil && stored.Index(operationColumn) >= 0 {
			return errs.New(errs.ErrUnsupported, "writing to a table with the changelog column %s is not supported; it can still be read", operationColumn)
		}
		return err
	}
	err := t.eachBlock(ctx, slice.Logs, func(block *logfile.Block, _ filegroup.File) error {
		if block.Kind == logfile.Delete {
			return nil
		}
		return check(block.Schema())
	})
	if err != nil || slice.Base == nil {
		return err
	}
	base, err := basefile.Open(ctx, t.Store, *slice.Base)
	if err != nil {
		return err
	}
	defer base.Close()
	return check(base.Schema())
}

// kindColumns are those that Kinds looks at.
func (t *Table) kindColumns() []string {
	return Roots([]string{config.DeletedColumn, t.Config.DeleteField})
}

// Kinds returns what each row of a batch does to its key. A row is a delete if
// its _hoodie_is_deleted is true, if it bears the table's delete marker, or if
// its _hoodie_operation deletes or retracts it.
func (t *Table) Kinds(batch arrow.RecordBatch) func(row int) merge.Kind {
	flags, _ := columns.Named(batch, config.DeletedColumn).(*array.Boolean)
	retracted := holds(columns.Named(batch, operationColumn), "D", "-U")
	var marked func(int) bool
	if field := t.Config.DeleteField; field != "" {
		if values := valuesAt(batch, []string{field}); values != nil {
			marked = holds(values[0], t.Config.DeleteMarker)
		}
	}
	deleted := merge.Delete
	if len(t.Ordering) == 0 {
		deleted = merge.Erase
	}
	return func(row int) merge.Kind {
		if flags != nil && flags.IsValid(row) && flags.Value(row) || marked != nil && marked(row) || retracted != nil && retracted(row) {
			return deleted
		}
		return merge.Row
	}
}

// kindsOf lists the Kinds of a batch's rows, or is nil if none is a delete.
func (t *Table) kindsOf(batch arrow.RecordBatch) (kinds []merge.Kind) {
	kind, rows := t.Kinds(batch), int(batch.NumRows())
	for row := range rows {
		if k := kind(row); k != merge.Row {
			if kinds == nil {
				kinds = make([]merge.Kind, rows)
			}
			kinds[row] = k
		}
	}
	return kinds
}

// holds returns a test for rows whose value Java prints as one of texts. It is nil for no values.
func holds(values arrow.Array, texts ...string) func(row int) bool {
	var printed func(row int) string
	switch typed := values.(type) {
	case nil:
		return nil
	case *array.Float32:
		printed = func(row int) string { return string(text.AppendJavaFloat(nil, float64(typed.Value(row)), 32)) }
	case *array.Float64:
		printed = func(row int) string { return string(text.AppendJavaFloat(nil, typed.Value(row), 64)) }
	default:
		printed = values.ValueStr
	}
	return func(row int) bool { return values.IsValid(row) && slices.Contains(texts, printed(row)) }
}
