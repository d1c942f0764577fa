package table

import (
	"context"
	"database/sql/driver"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/table/internal/scan"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Get returns the row with a key, given as one value for each key column. It
// fails with [ErrNotFound] if there is none, and with [ErrInvalid] if several
// partitions have one.
func (t *Typed[T]) Get(ctx context.Context, key ...any) (found T, err error) {
	var recordKey string
	matching := t.read(ctx, func(current *snapshot.Snapshot) (_ Batches, err error) {
		if recordKey, err = spell(current, key); err != nil {
			return nil, err
		}
		plan, err := scan.New(ctx, current, scan.Query{Columns: t.codec.Schema.Names(), Limit: 2}, t.env.Threads)
		if err != nil {
			return nil, err
		}
		return plan.OnlyKey(recordKey).Batches(ctx), nil
	})
	var rows []T
	for row, err := range t.decode(matching) {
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

func spell(current *snapshot.Snapshot, key []any) (string, error) {
	fields := current.Schema.Select(current.Config.Key...).Fields
	if len(key) != len(fields) || len(key) == 0 {
		return "", errs.New(ErrInvalid, "%d values are given for the key %v; give one for each column", len(key), current.Config.Key)
	}
	parts := make([]string, len(key))
	for i, value := range key {
		// This sees through pointers, named types and the Null types of database/sql.
		plain, err := driver.DefaultParameterConverter.ConvertValue(value)
		if _, narrow := value.(float32); narrow || err != nil {
			plain = value
		}
		switch value := plain.(type) {
		case nil:
			return "", errs.New(ErrInvalid, "key column %q is given as nil; use Scan with a filter to find a null", fields[i].Name)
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
