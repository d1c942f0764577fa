package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

// Projection picks columns, and places inside them. It is safe for concurrent use.
type Projection struct {
	paths   []*path
	columns []string
	schema  *schema.Schema
	arrow   *arrow.Schema
}

// Project compiles paths over rows of s. Each becomes a column that is named as
// it was typed, and a repeat is passed over. Nil paths, or "*", stand for every column.
func Project(paths []string, s *schema.Schema) (*Projection, error) {
	if paths == nil {
		paths = []string{"*"}
	}
	p := &Projection{schema: &schema.Schema{Name: s.Name}}
	for _, source := range paths {
		if source = strings.TrimSpace(source); source == "*" {
			for _, column := range s.Fields {
				p.add(column.Name, newPath(column))
			}
			continue
		}
		name, found, err := parsePath(source, s)
		if err != nil {
			return nil, err
		}
		p.add(name, found)
	}
	p.arrow = p.schema.Arrow()
	return p, nil
}

func parsePath(source string, s *schema.Schema) (name string, found *path, err error) {
	if column, ok := findField(s.Fields, source); ok {
		return source, newPath(s.Fields[column]), nil
	}
	if !strings.ContainsAny(source, ".[`\"") {
		return "", nil, UnknownColumn(source, s)
	}
	p := parser{source: source, schema: s}
	if p.tokens, err = lex(source); err == nil {
		name = p.peek().text
		found, err = p.wholePath()
	}
	if err != nil {
		return "", nil, explain(fmt.Sprintf("path %q", source), source, err)
	}
	if !found.isColumn() {
		name = source
	}
	return name, found, nil
}

func (p *parser) wholePath() (*path, error) {
	if kind := p.peek().kind; kind != wordToken && kind != nameToken {
		return nil, p.expected("a column")
	}
	found, err := p.path()
	if err == nil && p.peek().kind != endToken {
		err = p.expected("a dot, [ or the end")
	}
	return found, err
}

func (p *Projection) add(name string, found *path) {
	if p.schema.Index(name) >= 0 {
		return
	}
	field := found.field
	field.Name = name
	p.paths, p.schema.Fields = append(p.paths, found), append(p.schema.Fields, field)
	if !slices.Contains(p.columns, found.column.Name) {
		p.columns = append(p.columns, found.column.Name)
	}
}

// Columns returns the top-level columns that the projection reads. It is never nil.
func (p *Projection) Columns() []string { return append([]string{}, p.columns...) }

// Schema describes the batches that Apply returns.
func (p *Projection) Schema() *schema.Schema { return p.schema }

// Apply projects a batch, in which it finds its columns by name. Whole columns are not copied.
func (p *Projection) Apply(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	projected := make([]arrow.Array, len(p.paths))
	for i, path := range p.paths {
		values, err := path.reach(batch)
		if err == nil && len(path.inside) > 0 {
			values, err = path.variants(values)
		}
		if err != nil {
			return nil, err
		}
		projected[i] = values
	}
	return array.NewRecordBatch(p.arrow, projected, batch.NumRows()), nil
}
