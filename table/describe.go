package table

import (
	"context"
	"maps"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/timeline"
)

// Description is what a table is.
type Description struct {
	Name     string
	Location string
	// Version is Hudi's table version.
	Version int
	// Schema has no meta columns.
	Schema *schema.Schema
	Key    []string
	// Ordering is empty where the later write always wins.
	Ordering    []string
	PartitionBy []string
	Type        Type
	BaseFormat  BaseFormat
	// Index is empty for a table that does not record it.
	Index Index
	// Properties are those of hoodie.properties.
	Properties map[string]string
	// ReadOnly says why Parka would refuse a write, and is nil if it would not.
	ReadOnly error
}

// Describe returns the table's schema and settings.
func (t *Table) Describe(ctx context.Context) (Description, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return Description{}, err
	}
	c := current.Config
	return Description{
		Name: c.Name, Location: current.Store.Location(""), Version: c.Version, Schema: current.Schema,
		Key: c.Key, Ordering: c.Ordering, PartitionBy: c.Partition,
		Type: Type(c.Type), BaseFormat: BaseFormat(c.BaseFormat), Index: Index(c.Index),
		Properties: maps.Clone(c.Properties), ReadOnly: t.env.CheckWritable(ctx, current),
	}, nil
}

// Timeline returns the table's active instants.
func (t *Table) Timeline(ctx context.Context) (*timeline.Timeline, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return current.Timeline, nil
}

// Slices returns the files that hold the table's current rows, by file group.
func (t *Table) Slices(ctx context.Context) ([]filegroup.Slice, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return current.Slices(ctx)
}
