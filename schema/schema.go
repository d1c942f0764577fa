// Package schema describes the columns of a Hudi table, and converts that
// description to and from Avro, in which Hudi stores it, and Arrow, in which
// Parka holds rows.
//
// Every Type has exactly one Arrow form, given by [Type.Arrow]. Batches that
// Parka returns are in that form. Treat a Schema as immutable once it is in use.
package schema

import (
	"slices"
	"strings"
)

// The five meta columns, which come first in every stored row.
const (
	CommitTime    = "_hoodie_commit_time"
	CommitSeqNo   = "_hoodie_commit_seqno"
	RecordKey     = "_hoodie_record_key"
	PartitionPath = "_hoodie_partition_path"
	FileName      = "_hoodie_file_name"
)

var metaColumns = []string{CommitTime, CommitSeqNo, RecordKey, PartitionPath, FileName}

// IsMeta reports whether name is one of the five meta columns.
func IsMeta(name string) bool { return slices.Contains(metaColumns, name) }

// Schema is an ordered list of columns.
type Schema struct {
	// Name is the Avro record's full name. A table gives an unnamed schema the
	// name that Spark would.
	Name   string
	Fields []Field
}

// Field is a column, a member of a struct, or the element of an array or map.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// NullLast means that Avro spells the union [T, "null"], not ["null", T].
	NullLast bool
	// Default is the Avro default as JSON text. Empty means null, or none.
	Default string
	Doc     string
}

// Index returns the position of the named column, or -1.
func (s *Schema) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Field returns the named column.
func (s *Schema) Field(name string) (Field, bool) {
	if i := s.Index(name); i >= 0 {
		return s.Fields[i], true
	}
	return Field{}, false
}

// Names returns the names of the columns, in order.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return names
}

// Select returns the named columns in the order given. It passes over repeats
// and names that s lacks.
func (s *Schema) Select(names ...string) *Schema {
	selected := &Schema{Name: s.Name}
	for _, name := range names {
		if f, ok := s.Field(name); ok && selected.Index(name) < 0 {
			selected.Fields = append(selected.Fields, f)
		}
	}
	return selected
}

// WithMeta returns the schema of stored rows: the meta columns, then the others.
func (s *Schema) WithMeta() *Schema {
	stored := &Schema{Name: s.Name}
	for _, name := range metaColumns {
		stored.Fields = append(stored.Fields, Field{Name: name, Type: Type{Kind: String}, Nullable: true})
	}
	stored.Fields = append(stored.Fields, s.WithoutMeta().Fields...)
	return stored
}

// WithoutMeta returns the schema less any meta columns.
func (s *Schema) WithoutMeta() *Schema {
	fields := slices.DeleteFunc(slices.Clone(s.Fields), func(f Field) bool { return IsMeta(f.Name) })
	return &Schema{Name: s.Name, Fields: fields}
}

// Equal reports whether both schemas have the same columns in the same order.
// Like [Type.Equal], it disregards details that only Avro sees.
func (s *Schema) Equal(other *Schema) bool {
	return slices.EqualFunc(s.Fields, other.Fields, equalFields)
}

// String lists the columns, as in "id string not null, fare double".
func (s *Schema) String() string { return joinFields(s.Fields, " ") }

func equalFields(a, b Field) bool {
	return a.Name == b.Name && a.Nullable == b.Nullable && a.Type.Equal(b.Type)
}

func joinFields(fields []Field, separator string) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Name + separator + f.typeText()
	}
	return strings.Join(parts, ", ")
}

func (f Field) typeText() string {
	if f.Nullable {
		return f.Type.String()
	}
	return f.Type.String() + " not null"
}
