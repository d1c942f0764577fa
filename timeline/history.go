package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func historyField(name string, kind schema.Kind) schema.Field {
	return schema.Field{Name: name, Type: schema.Type{Kind: kind}, Nullable: true}
}

// History returns the archived instants, in the order in which they completed.
// Unlike the active timeline it is read anew on each call.
func (t *Timeline) History(ctx context.Context) ([]Instant, error) {
	paths, err := t.historyFiles(ctx)
	if err != nil {
		return nil, err
	}
	columns := []schema.Field{
		historyField("instantTime", schema.String), historyField("completionTime", schema.String), historyField("action", schema.String),
	}
	var instants []Instant
	for _, path := range paths {
		err := t.readHistory(ctx, path, columns, func(batch arrow.RecordBatch, row int) {
			text := func(column int) string { return strings.Clone(batch.Column(column).(*array.String).Value(row)) }
			instants = append(instants, Instant{Time: text(0), CompletionTime: text(1), Action: Action(text(2)), State: Completed, archive: path})
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(instants, byCompletion)
	return instants, nil
}

func (t *Timeline) archivedMetadata(ctx context.Context, instant Instant) (content []byte, err error) {
	columns := []schema.Field{historyField("instantTime", schema.String), historyField("metadata", schema.Bytes)}
	err = t.readHistory(ctx, instant.archive, columns, func(batch arrow.RecordBatch, row int) {
		if batch.Column(0).(*array.String).Value(row) == instant.Time {
			content = batch.Column(1).(*array.Binary).Value(row)
		}
	})
	return content, err
}

func (t *Timeline) historyFiles(ctx context.Context) ([]string, error) {
	version, err := storage.ReadFile(ctx, t.store, layout.History+"/_version_")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	path := layout.History + "/manifest_" + strings.TrimSpace(string(version))
	content, err := storage.ReadFile(ctx, t.store, path)
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Files []struct {
			Name string `json:"fileName"`
		} `json:"files"`
	}
	if err := json.Unmarshal(content, &manifest); err != nil {
		return nil, errs.New(errs.ErrCorrupt, "history manifest %s: %w", t.store.Location(path), err)
	}
	paths := make([]string, len(manifest.Files))
	for i, file := range manifest.Files {
		paths[i] = layout.History + "/" + file.Name
	}
	return paths, nil
}

func (t *Timeline) readHistory(ctx context.Context, path string, columns []schema.Field, visit func(arrow.RecordBatch, int)) error {
	reader, err := t.store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer reader.Close()
	fail := func(err error) error { return fmt.Errorf("history file %s: %w", t.store.Location(path), err) }
	file, err := parquet.Open(reader, reader.Size())
	if err != nil {
		return fail(err)
	}
	want := &schema.Schema{Fields: columns}
	sameType := func(got arrow.Array, f schema.Field) bool { return arrow.TypeEqual(got.DataType(), f.Type.Arrow()) }
	for group := range file.RowGroups() {
		for batch, err := range file.Read(ctx, group, want) {
			if err != nil {
				return fail(err)
			}
			if !slices.EqualFunc(batch.Columns(), columns, sameType) {
				return fail(errs.New(errs.ErrCorrupt, "it lacks one of the columns %s", want))
			}
			for row := range int(batch.NumRows()) {
				visit(batch, row)
			}
		}
	}
	return nil
}
