package table

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/conform"
	"github.com/parkalake/parka/internal/keygen"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/variant"
)

// sparkTable is a table that Spark wrote, with the rows that Spark read back.
type sparkTable struct {
	store    storage.Storage
	expected map[string][]byte
}

func unpack(t *testing.T, name string) sparkTable {
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("../testdata/spark/" + name + ".tar.gz"))))))
	unpacked := sparkTable{store: storage.NewMemory(), expected: map[string][]byte{}}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return unpacked
		}
		entry, content := path.Clean(must(header, err).Name), must(io.ReadAll(archive))
		if file, inTable := strings.CutPrefix(entry, "table/"); inTable && header.Typeflag == tar.TypeReg {
			must(0, storage.WriteFile(t.Context(), unpacked.store, file, content, storage.CreateOptions{}))
		} else {
			unpacked.expected[path.Base(entry)] = content
		}
	}
}

// answer reads Spark's rows with a reader that is not ours.
func (s sparkTable) answer(t *testing.T, file string, as *schema.Schema) Batches {
	read := must(pqarrow.ReadTable(t.Context(), bytes.NewReader(s.expected[file]), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	var batches []arrow.RecordBatch
	for reader := array.NewTableReader(read, 0); reader.Next(); {
		batches = append(batches, must(conform.Input(columns.Borrow(reader.RecordBatch()), as)))
	}
	return BatchesOf(batches...)
}

// comparableRows gives variants as JSON, since one value has many encodings.
func comparableRows(rows Batches, s *schema.Schema) (all []string) {
	for batch, err := range rows {
		values, fields := slices.Clone(must(batch, err).Columns()), batch.Schema().Fields()
		for i, f := range s.Fields {
			if f.Type.Kind == schema.Map {
				values[i] = inKeyOrder(values[i].(*array.Map))
			}
			if f.Type.Kind == schema.Variant {
				values[i] = variantsAsJSON(values[i].(*array.Struct))
				fields[i] = arrow.Field{Name: f.Name, Type: arrow.BinaryTypes.String, Nullable: true}
			}
		}
		all = append(all, testrows.Rows(array.NewRecordBatch(arrow.NewSchema(fields, nil), values, batch.NumRows()))...)
	}
	return slices.Sorted(slices.Values(all))
}

// inKeyOrder sorts each map's entries, which Spark gives in the order of a hash table.
func inKeyOrder(maps *array.Map) arrow.Array {
	keys := maps.Keys().(*array.String)
	order := columns.Selection{Spans: make([]columns.Span, keys.Len()), Rows: keys.Len()}
	for i := range order.Spans {
		order.Spans[i] = columns.Span{Start: int32(i), Len: 1}
	}
	for row := range maps.Len() {
		start, end := maps.ValueOffsets(row)
		slices.SortFunc(order.Spans[start:end], func(a, b columns.Span) int {
			return strings.Compare(keys.Value(int(a.Start)), keys.Value(int(b.Start)))
		})
	}
	entries, data := must(columns.Gather([]arrow.Array{maps.ListValues()}, order)), maps.Data()
	return array.MakeFromData(array.NewData(data.DataType(), data.Len(), data.Buffers(), []arrow.ArrayData{entries.Data()}, data.NullN(), data.Offset()))
}

// canonical sorts keys, which Spark orders as UTF-16, and drops the trailing zeros that it does not print.
func canonical(text []byte) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(trailingZeros.ReplaceAll(text, []byte("$1$2"))))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return string(must(json.Marshal(value)))
}

var trailingZeros = regexp.MustCompile(`(?:(\.\d*[1-9])0+|\.0+)([,\]}]|$)`)

func variantsAsJSON(variants *array.Struct) arrow.Array {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range variants.Len() {
		if variants.IsNull(row) {
			texts.AppendNull()
			continue
		}
		value := variant.Value{Metadata: variants.Field(0).(*array.Binary).Value(row), Data: variants.Field(1).(*array.Binary).Value(row)}
		texts.Append(canonical(must(value.AppendJSON(nil))))
	}
	return texts.NewArray()
}

func sparkTables(t *testing.T, each func(t *testing.T, name string, s sparkTable)) {
	archives := must(filepath.Glob("../testdata/spark/*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("no tables found")
	}
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
		t.Run(name, func(t *testing.T) { each(t, name, unpack(t, name)) })
	}
}

func TestKeysAndPathsAreSpelledAsSparkSpelledThem(t *testing.T) {
	sparkTables(t, func(t *testing.T, name string, s sparkTable) {
		table := must(Open(t.Context(), name, Options{Storage: s.store}))
		properties := must(table.snapshot(t.Context())).Config
		for batch, err := range table.Scan(t.Context(), Query{Meta: true}) {
			rows := int(must(batch, err).NumRows())
			keys := must(keygen.Keys(properties, columns.AllNamed(batch, properties.Key)))
			paths, ofRow, err := keygen.Partitions(properties, columns.AllNamed(batch, properties.Partition), rows)
			for row := range must(rows, err) {
				stored := []string{columns.Named(batch, schema.RecordKey).ValueStr(row), columns.Named(batch, schema.PartitionPath).ValueStr(row)}
				wantSame(t, "key and path", []string{keys.Value(row), paths[ofRow[row]]}, stored)
				// This goes through the bloom filter and the key range that Spark wrote.
				if found := must(table.Count(t.Context(), Query{Keys: stored[:1]})); found != 1 {
					t.Fatalf("key %q finds %d rows", stored[0], found)
				}
			}
		}
	})
}

func TestSparksTablesAreNotWrittenOrTouched(t *testing.T) {
	for name, feature := range map[string]string{"v9_mor_types": "another engine created", "v9_mor_pending": "another engine created"} {
		store := hooked{unpack(t, name).store, func(op, path string, call func() error) error {
			if op != "open" && op != "list" {
				t.Errorf("%s: %s %s", name, op, path)
			}
			return call()
		}}
		table := must(Open(t.Context(), name, Options{Storage: store}))
		_, err := table.Upsert(t.Context(), table.Scan(t.Context(), Query{}))
		wantKind(t, err, ErrUnsupported, feature)
		_, err = table.DeleteWhere(t.Context(), "id = 1")
		wantKind(t, err, ErrUnsupported, feature)
		_, err = table.Compact(t.Context(), CompactOptions{})
		wantKind(t, err, ErrUnsupported, feature)
	}
}
