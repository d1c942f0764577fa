package table

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/schema"
)

// Get returns the row with a key, given as one value for each key column. It
// fails with [ErrNotFound] if there is none, and with [ErrInvalid] if several
// partitions have one.
func (t *Typed[T]) Get(ctx context.Context, key ...any) (found T, err error) {
	recordKey, err := t.spell(ctx, key)
	if err != nil {
		return found, err
	}
	var rows []T
	for row, err := range t.Scan(ctx, Query{Keys: []string{recordKey}, Limit: 2}) {
		if err != nil {
			return found, err
		}
		rows = append(rows, row)
	}
	switch len(rows) {
	case 0:
		return found, errs.New(ErrNotFound, "no row has the key %q", recordKey)
	case 1:
		return rows[0], nil
	default:
		return found, errs.New(ErrInvalid, "several rows have the key %q; use Scan with Query.Keys", recordKey)
	}
}

func (t *Table) spell(ctx context.Context, key []any) (string, error) {
	current, err := t.snapshot(ctx)
	if err != nil {
		return "", err
	}
	fields := current.Schema.Select(current.Config.Key...).Fields
	if len(key) != len(fields) || len(key) == 0 {
		return "", errs.New(ErrInvalid, "%d values are given for the key %v; give one for each column", len(key), current.Config.Key)
	}
	parts := make([]string, len(key))
	for i, value := range key {
		switch value := value.(type) {
		case time.Time:
			parts[i] = timeText(value, fields[i].Type)
		case []byte:
			parts[i] = base64.StdEncoding.EncodeToString(value)
		default:
			parts[i] = fmt.Sprint(value)
		}
	}
	return keygen.Spell(current.Config, fields, parts)
}

// timeText spells what a struct field of that value is stored as.
func timeText(value time.Time, t schema.Type) string {
	fraction := ".000000"
	if t.Unit == schema.Millis {
		fraction = ".000"
	}
	switch t.Kind {
	case schema.Date:
		return value.Format(time.DateOnly)
	case schema.LocalTimestamp:
		return value.Format("2006-01-02T15:04:05" + fraction)
	default:
		return value.UTC().Format("2006-01-02T15:04:05" + fraction + "Z")
	}
}
