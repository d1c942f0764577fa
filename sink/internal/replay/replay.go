// Package replay checks the sink against captures of real traffic. A capture is a folder
// of records.jsonl, the expected.jsonl that the database or producer held, and about.json.
package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/output"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

// about is a capture's about.json.
type about struct {
	Broker  string
	Key     []string `json:"key_columns"`
	Schemas *bool
	Whole   bool `json:"replay_matches_expected"`
	// Columns are PostgreSQL's types.
	Columns map[string]string
}

// Check replays a capture into a new table, in commits of so many records, and then again.
// It fails unless the table has the expected rows and the second replay commits nothing.
func Check(ctx context.Context, folder string, commitRows int, kind table.Type) error {
	var a about
	content, err := os.ReadFile(filepath.Join(folder, "about.json"))
	if err == nil {
		err = json.Unmarshal(content, &a)
	}
	if err != nil {
		return err
	}
	want, err := os.ReadFile(filepath.Join(folder, "expected.jsonl"))
	if err != nil {
		return err
	}
	options := a.options(folder, kind)
	options.CommitRows = commitRows
	for _, pass := range []string{"first", "second"} {
		commits := 0
		options.OnCommit = func(sink.Commit) { commits++ }
		if err := sink.Run(ctx, "capture", sink.Recording(folder), options); err != nil {
			return fmt.Errorf("the %s replay: %w", pass, err)
		}
		if (commits == 0) != (pass == "second") {
			return fmt.Errorf("the %s replay made %d commits", pass, commits)
		}
		got, err := Rows(ctx, "capture", table.Options{Storage: options.Table.Storage}, table.Query{})
		if err == nil {
			err = a.compare(got, strings.Split(strings.TrimSpace(string(want)), "\n"))
		}
		if err != nil {
			return fmt.Errorf("after the %s replay: %w", pass, err)
		}
	}
	return nil
}

// options say only what the records cannot: the name of a key without parts, and the types where there are no schemas.
func (a about) options(folder string, kind table.Type) sink.Options {
	options := sink.Options{Variant: true, VariantTypes: []string{"io.debezium.data.Json"}}
	options.Table.Storage, options.Table.Definition.Type = storage.NewMemory(), kind
	if a.Broker == "pulsar" && !strings.Contains(folder, "kv-avro") {
		options.Table.Definition.Key = a.Key
	}
	if !a.Whole {
		options.NullKeeps = []string{"embedding", "weights"}
		options.Table.Definition.Settings = map[string]string{"vector.columns": "embedding:768"}
	}
	if a.Schemas != nil && !*a.Schemas {
		given := &schema.Schema{}
		for name, postgres := range a.Columns {
			given.Fields = append(given.Fields, schema.Field{Name: name, Type: typeOf(postgres), Nullable: true})
		}
		slices.SortFunc(given.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
		options.Table.Definition.Schema = given
	}
	return options
}

func typeOf(postgres string) schema.Type {
	if element, ok := strings.CutSuffix(postgres, "[]"); ok {
		return schema.ArrayOf(typeOf(element))
	}
	var first, second int
	if n, _ := fmt.Sscanf(postgres, "numeric(%d,%d)", &first, &second); n == 2 {
		return schema.DecimalOf(first, second)
	}
	if n, _ := fmt.Sscanf(postgres, "vector(%d)", &first); n == 1 {
		return schema.VectorOf(first, schema.Float32)
	}
	if postgres == "timestamp(3) without time zone" {
		return schema.Type{Kind: schema.LocalTimestamp, Unit: schema.Millis}
	}
	return schema.Type{Kind: map[string]schema.Kind{
		"bigint": schema.Long, "integer": schema.Int, "smallint": schema.Int, "boolean": schema.Boolean, "real": schema.Float,
		"double precision": schema.Double, "text": schema.String, "uuid": schema.String, "numeric": schema.String, "bytea": schema.Bytes,
		"date": schema.Date, "time without time zone": schema.Time, "timestamp without time zone": schema.LocalTimestamp,
		"timestamp with time zone": schema.Timestamp, "jsonb": schema.Variant,
	}[postgres]}
}

// Rows returns a table's rows as sorted lines of JSON.
func Rows(ctx context.Context, location string, options table.Options, query table.Query) ([]string, error) {
	t, err := table.Open(ctx, location, options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var lines bytes.Buffer
	for batch, err := range t.Scan(ctx, query) {
		var writer output.Writer
		if err == nil {
			writer, err = output.New(&lines, "jsonl", batch.Schema(), output.Options{})
		}
		if err == nil {
			err = writer.Write(batch)
		}
		if err == nil {
			err = writer.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(strings.FieldsFuncSeq(lines.String(), func(r rune) bool { return r == '\n' })), nil
}
