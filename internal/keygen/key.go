// Package keygen spells record keys and partition paths exactly as Hudi's key
// generators do. A different spelling would make Spark store a key twice.
package keygen

import (
	"bytes"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// How a composite key spells a part that is null or empty.
const (
	nullPart  = "__null__"
	emptyPart = "__empty__"
)

// Keys returns the record key of each row. Values holds an array for each key
// field. A row with no key is an InputError.
func Keys(table *config.Table, values []arrow.Array) (*array.String, error) {
	bare := len(table.Key) == 1 && !table.KeyNamesField
	rows := values[0].Len()
	if keys, ok := values[0].(*array.String); ok && bare {
		for row := range rows {
			if keys.IsNull(row) || keys.ValueLen(row) == 0 {
				return nil, noKey(table, values, row)
			}
		}
		return keys, nil
	}
	parts := make([]keyPart, len(values))
	for i, column := range values {
		parts[i] = keyPart{values: column, appendText: appenderOf(column)}
		if !bare {
			parts[i].label = label(table, i)
		}
	}
	keys := columns.NewTextBuilder(rows, 16*len(parts))
	for row := range rows {
		hasKey := false
		for i := range parts {
			var hasValue bool
			keys.Bytes, hasValue = parts[i].append(keys.Bytes, row)
			hasKey = hasKey || hasValue
		}
		if !hasKey {
			return nil, noKey(table, values, row)
		}
		keys.End()
	}
	return keys.Array(), nil
}

func label(table *config.Table, part int) string {
	if part == 0 {
		return table.Key[0] + ":"
	}
	return "," + table.Key[part] + ":"
}

type keyPart struct {
	label      string
	values     arrow.Array
	appendText appender
}

func (p *keyPart) append(dst []byte, row int) (key []byte, hasValue bool) {
	dst = append(dst, p.label...)
	if p.values.IsNull(row) {
		return append(dst, nullPart...), false
	}
	if key = p.appendText(dst, row); len(key) == len(dst) {
		return append(dst, emptyPart...), false
	}
	return key, true
}

func noKey(table *config.Table, values []arrow.Array, row int) error {
	cause := "the key is empty"
	if len(values) > 1 {
		cause = "every part of the key is missing, null or empty"
	} else if values[0].IsNull(row) {
		cause = "the key is missing or null"
	}
	return &errs.InputError{Row: int64(row) + 1, Column: table.Key[0], Cause: cause, Remedy: "give every row a key"}
}

// Spellings reports which keys other values could spell too. Hudi does not
// escape the parts of a composite key, so "a:x,b:y,b:z" has two readings, and
// so has a part that reads "__null__".
type Spellings struct {
	labels []string
}

// SpellingsOf returns nil for a table whose keys all have one reading.
func SpellingsOf(table *config.Table, columns *schema.Schema) *Spellings {
	isText := func(f schema.Field) bool { return f.Type.Kind == schema.String || f.Type.Kind == schema.Enum }
	if len(table.Key) < 2 || !slices.ContainsFunc(columns.Select(table.Key...).Fields, isText) {
		return nil
	}
	s := &Spellings{}
	for part := 1; part < len(table.Key); part++ {
		s.labels = append(s.labels, label(table, part))
	}
	return s
}

// Ambiguous reports whether key may have more than one reading.
func (s *Spellings) Ambiguous(key string) bool {
	if strings.Contains(key, ":__") && (strings.Contains(key, ":"+nullPart) || strings.Contains(key, ":"+emptyPart)) {
		return true
	}
	return strings.Count(key, ",") > len(s.labels) &&
		slices.ContainsFunc(s.labels, func(label string) bool { return strings.Count(key, label) > 1 })
}

// FirstDifference returns the first key field in which two rows differ, or -1.
func FirstDifference(a []arrow.Array, rowA int, b []arrow.Array, rowB int) int {
	for i := range a {
		nullA, nullB := a[i].IsNull(rowA), b[i].IsNull(rowB)
		if nullA != nullB || !nullA && !bytes.Equal(appenderOf(a[i])(nil, rowA), appenderOf(b[i])(nil, rowB)) {
			return i
		}
	}
	return -1
}

// Candidates returns the record keys that a person may mean by typed: the text
// itself, and its values spelled as Hudi would. So "7" finds "id:7", and a
// timestamp may be typed as RFC 3339.
func Candidates(table *config.Table, columns *schema.Schema, typed string) []string {
	fields := columns.Select(table.Key...).Fields
	if len(fields) == 0 || len(fields) != len(table.Key) {
		return []string{typed}
	}
	parts := []string{typed}
	if rest, labelled := strings.CutPrefix(typed, label(table, 0)); len(fields) > 1 || labelled && (table.KeyNamesField || table.KeySpellingOpen) {
		if parts = nil; !labelled {
			return []string{typed}
		}
		for part := 1; part < len(fields); part++ {
			var value string
			value, rest, _ = strings.Cut(rest, label(table, part))
			parts = append(parts, value)
		}
		parts = append(parts, rest)
	}
	candidates := []string{typed}
	spelled, err := Spell(table, fields, parts)
	if err == nil && table.KeySpellingOpen {
		bare := spelled
		if table.KeyNamesField {
			bare = spelled[len(label(table, 0)):]
		}
		return keyset.Of(typed, bare, label(table, 0)+bare).Keys()
	}
	if err == nil && spelled != typed {
		candidates = append(candidates, spelled)
	}
	return candidates
}

// Spell returns the record key of the values that parts give as text, one for each key field.
func Spell(table *config.Table, fields []schema.Field, parts []string) (string, error) {
	values := make([]arrow.Array, len(fields))
	for i, f := range fields {
		if !f.Type.Scalar() {
			return "", errs.New(errs.ErrUnsupported, "key column %q has type %s", f.Name, f.Type)
		}
		var err error
		if values[i], err = text.Parse(parts[i], f.Type); err != nil {
			return "", errs.New(errs.ErrInvalid, "key column %q: %v", f.Name, err)
		}
	}
	keys, err := Keys(table, values)
	if err != nil {
		return "", errs.New(errs.ErrInvalid, "the key is empty")
	}
	return keys.Value(0), nil
}
