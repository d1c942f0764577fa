package metadata

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/metadata/kv"
	"github.com/parkalake/parka/table/internal/metadata/stats"
	"github.com/parkalake/parka/table/internal/snapshot"
)

const definitionsPath = layout.Meta + "/.index_defs/index.json"

// definition describes an index, from table version 8 on.
type definition struct {
	Name     string            `json:"indexName"`
	Type     string            `json:"indexType"`
	Function string            `json:"indexFunction"`
	Columns  []string          `json:"sourceFields"`
	Options  map[string]string `json:"indexOptions"`
	Version  string            `json:"version,omitempty"`
}

func (d definition) isPartitioned() bool {
	return strings.EqualFold(d.Options["isPartitioned"], "true")
}

type definitionsFile[T any] struct {
	ByPartition map[string]T `json:"indexDefinitions"`
}

func readDefinitions[T any](ctx context.Context, store storage.Storage) (map[string]T, error) {
	content, err := storage.ReadFile(ctx, store, definitionsPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file definitionsFile[T]
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, errs.New(errs.ErrCorrupt, "%s: %w; restore it from a copy, or delete it", store.Location(definitionsPath), err)
	}
	return file.ByPartition, nil
}

func loadDefinitions(ctx context.Context, store storage.Storage) (map[string]definition, error) {
	return readDefinitions[definition](ctx, store)
}

// define stores one definition, and leaves the others as they are.
func define(ctx context.Context, store storage.Storage, d definition) error {
	stored, err := readDefinitions[json.RawMessage](ctx, store)
	if err != nil {
		return err
	}
	all := map[string]any{}
	for partition, text := range stored {
		all[partition] = text
	}
	all[d.Name] = d
	content, err := json.MarshalIndent(definitionsFile[any]{all}, "", "  ")
	if err == nil {
		err = storage.WriteFile(ctx, store, definitionsPath, content, storage.CreateOptions{Scratch: layout.LockScratch})
	}
	if err != nil {
		return err
	}
	return store.Sync(ctx, path.Dir(definitionsPath))
}

func hasStatistics(table *snapshot.Snapshot) bool {
	return isListed(table.Config, kv.ColumnStats) || isListed(table.Config, kv.PartitionStats)
}

// statisticsOf returns which columns the table keeps statistics of, and in what form.
func statisticsOf(ctx context.Context, table *snapshot.Snapshot) (stats.Definition, error) {
	all, err := loadDefinitions(ctx, table.Store)
	defined, ok := all[kv.ColumnStats]
	return stats.Definition{
		Columns: defined.Columns, All: !ok || table.Config.Version == 6,
		Typed: defined.Version == "V2" || !ok && table.Config.Version > 8,
	}, err
}
