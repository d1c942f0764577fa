// Package expr compiles filters and projections, and runs them over Arrow batches.
//
// The language is the subset of SQL in docs/filters.md. A filter is evaluated a
// column at a time into two bitmaps, of the rows that are TRUE and those that are
// FALSE. The same tree predicts from a file's statistics whether any row may match.
package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/schema"
)

// Filter is a compiled condition on rows. It is safe for concurrent use.
type Filter struct {
	root    condition
	columns []string
}

// Compile parses a filter over rows of s. Each ? takes the next of args, as a
// value. Every error is an ErrInvalid, and an empty filter is one.
func Compile(where string, args []any, s *schema.Schema) (*Filter, error) {
	tokens, err := lex(where)
	if err != nil {
		return nil, explain("filter", where, err)
	}
	p := parser{source: where, tokens: tokens, schema: s, args: args}
	root, err := p.filter()
	if err != nil {
		return nil, explain("filter", where, err)
	}
	return &Filter{root: root, columns: p.columns}, nil
}

// Columns returns the top-level columns that the filter reads.
func (f *Filter) Columns() []string { return slices.Clone(f.columns) }

// Select returns the rows for which the filter is TRUE, as source 0. It finds
// its columns by name, and they must have the types that it was compiled for.
func (f *Filter) Select(batch arrow.RecordBatch) (columns.Selection, error) {
	if batch.NumRows() == 0 {
		return columns.Selection{}, nil
	}
	result, err := f.root.evaluate(batch)
	if err != nil {
		return columns.Selection{}, err
	}
	return result.yes.selection(), nil
}

// Stats is what is known of one column in some rows. The zero Stats knows nothing.
type Stats struct {
	// MinMax is nil, or two rows that bound every value but null. NaN counts as
	// the largest float. Bounds of another type than the column's are ignored.
	MinMax arrow.Array
	// Nulls is -1 if unknown.
	Nulls int64
	Rows  int64
}

func (s Stats) allNull() bool { return s.Rows > 0 && s.Nulls == s.Rows }

func (s Stats) noneNull() bool { return s.Nulls == 0 && (s.Rows > 0 || s.MinMax != nil) }

// MayMatch is false only if no row with these statistics can match. It is exact
// where each column that the filter reads holds one scalar, or null, in every row.
func (f *Filter) MayMatch(stats func(column string) Stats) bool { return f.root.predict(stats).yes }
