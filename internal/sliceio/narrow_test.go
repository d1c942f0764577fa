package sliceio_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/index"
	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/storage"
)

func TestNarrowingChangesNoRow(t *testing.T) {
	for _, c := range []struct {
		name       string
		properties config.Table
		base       string
		logs       [][]byte
		key, want  string
	}{
		{
			name:       "a partial update of another key",
			properties: config.Table{Merging: config.Merging{SharesLogs: true, FillsNulls: true}},
			base:       "k,1,1,1", logs: [][]byte{sliceio.Partial("11", "a", "other,1,1"), sliceio.Data("12", "k,2,null,2")},
			key: "k", want: "ts=2 a=null b=2",
		},
		{
			name: "a key with a part that only the folder has",
			properties: config.Table{
				Key: []string{"a", "b"}, Partition: []string{"b"}, PlainPaths: true,
				Merging: config.Merging{VirtualKeys: true, DropsPartitionColumns: true},
			},
			base: "k,1,5,null", key: "a:5,b:7", want: "ts=1 a=5 b=7",
		},
	} {
		ctx, store, properties := t.Context(), storage.NewMemory(), &c.properties
		properties.Version, properties.BaseFormat, properties.Ordering = 6, "parquet", []string{"ts"}
		table, id := must(sliceio.NewTable(store, properties, sliceio.TestColumns)), filegroup.ID{Partition: "7", FileID: "f"}
		slice := filegroup.Slice{ID: id, Base: &filegroup.File{Partition: id.Partition, FileID: id.FileID, Token: "0-0-0", Instant: "10", Format: "parquet"}}
		var base bytes.Buffer
		insert := func(*columns.Arena) (arrow.RecordBatch, error) {
			return sliceio.RowsOf(table.RowColumns(), c.base), nil
		}
		must(table.WriteBase(ctx, &base, *slice.Base, filegroup.Slice{}, sliceio.Changes{Inserts: []sliceio.Rows{insert}, InsertCount: 1}, 1))
		must(0, storage.WriteFile(ctx, store, slice.Base.Path(), base.Bytes(), storage.CreateOptions{}))
		for i, content := range c.logs {
			log := filegroup.File{Partition: id.Partition, FileID: id.FileID, Instant: "10", LogVersion: i + 1, Size: int64(len(content))}
			must(0, storage.WriteFile(ctx, store, log.Path(), content, storage.CreateOptions{}))
			slice.Logs = append(slice.Logs, log)
		}
		// With more keys than rows the footer is not asked, which knows the key as "k".
		keys, cache := keyset.Of(c.key, "absent"), &keycache.Cache{Dir: t.TempDir(), Always: true}
		table.Current = func(context.Context) ([]filegroup.Slice, error) { return nil, nil }
		for round, cache := range []*keycache.Cache{nil, cache, cache} {
			table.Cache = cache
			in, query, err := index.Narrow(ctx, table, []filegroup.Slice{slice}, sliceio.Query{Columns: sliceio.TestColumns.Names(), Keys: keys}, 1)
			var rows []string
			for batch, err := range sliceio.Read(ctx, table, must(in, err), query, 1, sliceio.Unchanged) {
				rows = append(rows, testrows.Rows(must(batch, err))...)
			}
			if got := strings.Join(rows, "; "); got != c.want {
				t.Errorf("%s, read %d: got %q, want %q", c.name, round+1, got, c.want)
			}
		}
	}
}
