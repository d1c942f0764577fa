package sliceio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/expr"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func nullable(name string, kind schema.Kind) schema.Field {
	return schema.Field{Name: name, Type: schema.Type{Kind: kind}, Nullable: true}
}

var testColumns = &schema.Schema{Name: "t", Fields: []schema.Field{nullable("ts", schema.Long), nullable("a", schema.Long), nullable("b", schema.Long)}}

type header = map[logfile.HeaderKey]string

// framed is a block with any header, around content that Parka's writer made.
func framed(kind logfile.Kind, entries header, content []byte) []byte {
	block := binary.BigEndian.AppendUint32(append([]byte("#HUDI#"), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1), uint32(kind))
	block = binary.BigEndian.AppendUint32(block, uint32(len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		block = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(block, uint32(key)), uint32(len(entries[key]))), entries[key]...)
	}
	block = append(append(binary.BigEndian.AppendUint64(block, uint64(len(content))), content...), 0, 0, 0, 0)
	block = binary.BigEndian.AppendUint64(block, uint64(len(block)))
	binary.BigEndian.PutUint64(block[6:], uint64(len(block)-14))
	return block
}

func reframed(written []byte, extra header) []byte {
	for block, err := range logfile.Blocks(bytes.NewReader(written), int64(len(written))) {
		const entriesAt = 6 + 8 + 4 + 4
		start := entriesAt + 4
		for range binary.BigEndian.Uint32(written[entriesAt:]) {
			start += 8 + int(binary.BigEndian.Uint32(written[start+4:]))
		}
		entries := header{logfile.InstantTime: must(block, err).Header[logfile.InstantTime], logfile.SchemaText: block.Header[logfile.SchemaText]}
		maps.Copy(entries, extra)
		return framed(block.Kind, entries, written[start+8:][:binary.BigEndian.Uint64(written[start:])])
	}
	panic("no block")
}

// rowsOf reads rows written as "key,ts,a,b" into the columns of s.
func rowsOf(s *schema.Schema, rows string) arrow.RecordBatch {
	var objects []string
	for row := range strings.FieldsSeq(rows) {
		values := strings.Split(row, ",")
		object := fmt.Sprintf("%q:%q", schema.RecordKey, values[0])
		for i, name := range s.WithoutMeta().Names() {
			object += fmt.Sprintf(",%q:%s", name, values[i+1])
		}
		objects = append(objects, "{"+object+"}")
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader("["+strings.Join(objects, ",")+"]"))
	return must(batch, err)
}

func dataBlock(instant string, s *schema.Schema, rows string, extra header) []byte {
	var out bytes.Buffer
	must(0, logfile.NewWriter(&out, instant, s).WriteRows(rowsOf(s, rows)))
	return reframed(out.Bytes(), extra)
}

func data(instant, rows string) []byte { return dataBlock(instant, testColumns.WithMeta(), rows, nil) }

func compacted(instant, originals, rows string) []byte {
	return dataBlock(instant, testColumns.WithMeta(), rows, header{logfile.CompactedBlockTimes: originals})
}

func partial(instant, column, rows string) []byte {
	return dataBlock(instant, testColumns.Select("ts", column).WithMeta(), rows, header{logfile.IsPartial: "true"})
}

func deletes(instant, key string, ordering ...int64) []byte {
	values := []arrow.Array{columns.Repeat(key, 1), columns.Repeat("", 1)}
	for _, value := range ordering {
		values = append(values, rowsOf(testColumns.Select("ts").WithMeta(), fmt.Sprint("k,", value)).Column(5))
	}
	var out bytes.Buffer
	must(0, logfile.NewWriter(&out, instant, testColumns.WithMeta()).WriteDeletes(columns.Batch(values...)))
	return out.Bytes()
}

func rollback(target string) []byte {
	return framed(logfile.Command, header{logfile.InstantTime: "99", logfile.TargetInstantTime: target, logfile.CommandType: "0"}, nil)
}

func torn(block []byte) []byte { return block[:len(block)-20] }

// sliceCase is a base file that holds k,1,1,1 with logs, in a table where write 13 has failed.
type sliceCase struct {
	name string
	logs [][]byte
	// unvouched is how many bytes at the end of each log no commit accounts for.
	unvouched int
	where     string
	want      string
	wantErr   error
}

func (c sliceCase) read(t *testing.T, properties *config.Table) (string, error) {
	ctx, store := t.Context(), storage.NewMemory()
	table := must(NewTable(store, properties, testColumns))
	table.Visible = func(instant string) bool { return instant != "13" }
	slice := filegroup.Slice{Base: &filegroup.File{FileID: "f", Token: "0-0-0", Instant: "10", Format: "parquet"}}
	var base bytes.Buffer
	insert := func(*columns.Arena) (arrow.RecordBatch, error) { return rowsOf(table.RowColumns(), "k,1,1,1"), nil }
	must(table.WriteBase(ctx, &base, *slice.Base, filegroup.Slice{}, Changes{Inserts: []Rows{insert}, InsertCount: 1}, 1))
	must(0, storage.WriteFile(ctx, store, slice.Base.Path(), base.Bytes(), storage.CreateOptions{}))
	for i, content := range c.logs {
		log := filegroup.File{FileID: "f", Instant: "10", LogVersion: i + 1, CommittedSize: int64(len(content) - c.unvouched)}
		must(0, storage.WriteFile(ctx, store, log.Path(), content, storage.CreateOptions{}))
		slice.Logs = append(slice.Logs, log)
	}
	query := Query{Columns: testColumns.Names()}
	if c.where != "" {
		query.Filter = must(expr.Compile(c.where, nil, table.Stored))
	}
	var rows []string
	for batch, err := range Read(ctx, table, []filegroup.Slice{slice}, query, 2, Unchanged) {
		if err != nil {
			return "", err
		}
		rows = append(rows, testrows.Rows(batch)...)
	}
	return strings.Join(rows, "; "), nil
}

func runCases(t *testing.T, version int, cases []sliceCase) {
	properties := &config.Table{Version: version, BaseFormat: "parquet", Ordering: []string{"ts"}, Merging: config.Merging{SharesLogs: version < 8}}
	for _, c := range cases {
		got, err := c.read(t, properties)
		if got != c.want || !errors.Is(err, c.wantErr) || err != nil && !strings.Contains(err.Error(), ".f_10.log.1") {
			t.Errorf("%s: got %q and error %v, want %q and %v", c.name, got, err, c.want, c.wantErr)
		}
	}
}

func logsOf(logs ...[]byte) [][]byte { return logs }

func TestOnlyTheBlocksOfCommittedWritesCount(t *testing.T) {
	good, failed := data("11", "k,2,2,2"), data("13", "k,9,9,9")
	const updated = "ts=2 a=2 b=2"
	many := slices.Repeat(logsOf(data("11", strings.Repeat("k,2,2,2 ", 2000))), maxOpenLogs+2)
	runCases(t, 6, []sliceCase{
		{name: "a failed write", logs: logsOf(slices.Concat(good, failed, deletes("13", "k"))), want: updated},
		{name: "a rollback", logs: logsOf(good, data("12", "k,9,9,9"), rollback("12")), want: updated},
		{name: "a write after its rollback", logs: logsOf(data("11", "k,9,9,9"), rollback("11"), good), want: updated},
		{name: "a retried task", logs: logsOf(data("11", "n,2,2,2"), data("11", "n,2,2,2")), where: "a = 2", want: updated},
		{name: "a torn tail", logs: logsOf(slices.Concat(good, torn(failed))), unvouched: len(torn(failed)), want: updated},
		{name: "a torn marker", logs: logsOf(slices.Concat(good, failed[:3])), unvouched: 3, want: updated},
		{name: "a commit after a torn write", logs: logsOf(slices.Concat(torn(failed), good)), want: updated},
		{name: "a torn commit", logs: logsOf(slices.Concat(torn(good), data("12", "n,1,1,1"))), wantErr: errs.ErrCorrupt},
		{name: "a lost block", logs: logsOf(good), unvouched: -len(good), wantErr: errs.ErrCorrupt},
		{name: "zeros for a commit", logs: logsOf(make([]byte, 99)), wantErr: errs.ErrCorrupt},
		{name: "change records", logs: logsOf(good, framed(logfile.CDC, header{logfile.InstantTime: "12"}, nil)), want: updated},
		{name: "an unknown command", logs: logsOf(framed(logfile.Command, header{logfile.CommandType: "7"}, nil)), wantErr: errs.ErrUnsupported},
		{name: "more logs than stay open", logs: many, want: updated},
	})
	runCases(t, 9, []sliceCase{
		{name: "a torn tail", logs: logsOf(slices.Concat(data("10", "k,2,2,2"), torn(failed))), wantErr: errs.ErrCorrupt},
		{name: "another write's block", logs: logsOf(failed), wantErr: errs.ErrCorrupt},
	})
}

func TestAVersion6BlockNamesItsWriteAndNotItsSlice(t *testing.T) {
	const write = "20260102030405006"
	table := must(NewTable(nil, &config.Table{Version: 6}, testColumns))
	update := func(*columns.Arena) (arrow.RecordBatch, error) { return rowsOf(table.RowColumns(), "k,1,1,1"), nil }
	var log bytes.Buffer
	file := filegroup.File{FileID: "f", Instant: "20260101000000000", LogVersion: 1, Token: layout.LogToken(write)}
	must(0, table.WriteLog(t.Context(), &log, file, Changes{Updates: []Rows{update}}))
	var named []string
	for block, err := range logfile.Blocks(bytes.NewReader(log.Bytes()), int64(log.Len())) {
		named = append(named, must(block, err).Header[logfile.InstantTime])
	}
	if !slices.Equal(named, []string{write}) {
		t.Errorf("the blocks name %v, want %s", named, write)
	}
}

func TestALogCompactionStandsInThePlaceOfItsOriginals(t *testing.T) {
	first, second := data("11", "k,2,2,2"), data("12", "k,2,3,3")
	runCases(t, 6, []sliceCase{
		{name: "it replaces them", logs: logsOf(first, second, compacted("14", "11,12", "k,2,4,4")), want: "ts=2 a=4 b=4"},
		{name: "a write that it left out wins a tie", logs: logsOf(first, second, compacted("14", "11", "k,2,4,4")), want: "ts=2 a=3 b=3"},
		{name: "it failed", logs: logsOf(first, compacted("13", "11", "k,2,4,4")), want: "ts=2 a=2 b=2"},
		{name: "twice", logs: logsOf(first, compacted("14", "11", "k,9,4,4"), compacted("15", "14", "k,2,5,5")), want: "ts=2 a=5 b=5"},
	})
}

func TestFlinksDeletesCountThoughTheTableLacksTheirColumn(t *testing.T) {
	changelog := &schema.Schema{Name: "t", Fields: append([]schema.Field{nullable(operationColumn, schema.String)}, testColumns.Fields...)}
	logged := func(rows string) [][]byte { return logsOf(dataBlock("10", changelog.WithMeta(), rows, nil)) }
	runCases(t, 9, []sliceCase{
		{name: "a delete", logs: logged(`k,"D",2,2,2`)},
		{name: "a retraction", logs: logged(`k,"-U",1,1,1`)},
		{name: "a late delete", logs: logged(`k,"D",0,2,2`), want: "ts=1 a=1 b=1"},
		{name: "an update", logs: logged(`k,"-U",1,1,1 k,"U",2,2,2`), want: "ts=2 a=2 b=2"},
	})
	table := must(NewTable(storage.NewMemory(), &config.Table{Version: 9}, testColumns))
	log := filegroup.File{FileID: "f", Instant: "10", LogVersion: 1}
	must(0, storage.WriteFile(t.Context(), table.Store, log.Path(), logged(`k,"I",1,1,1`)[0], storage.CreateOptions{}))
	if err := table.CheckNoChangelog(t.Context(), filegroup.Slice{Logs: []filegroup.File{log}}); !errors.Is(err, errs.ErrUnsupported) {
		t.Errorf("got %v, want a refusal to write", err)
	}
}

func TestPartialUpdatesAndDeletesMergeAsInHudi(t *testing.T) {
	setA := partial("11", "a", "k,3,3")
	runCases(t, 6, []sliceCase{
		{name: "a filter that no one file passes", logs: logsOf(setA), where: "a = 3 and b = 1", want: "ts=3 a=3 b=1"},
		{name: "a filter on a replaced value", logs: logsOf(setA), where: "a = 1"},
		{name: "a null is a value", logs: logsOf(partial("11", "a", "k,3,null")), want: "ts=3 a=null b=1"},
		{name: "a late one fills", logs: logsOf(setA, partial("12", "b", "k,2,2")), want: "ts=3 a=3 b=2"},
		{name: "one below the base row", logs: logsOf(partial("11", "a", "k,0,3")), want: "ts=1 a=1 b=1"},
		{name: "a full row on top", logs: logsOf(setA, data("12", "k,4,null,4")), want: "ts=4 a=null b=4"},
		{name: "on a logged key", logs: logsOf(data("11", "n,1,5,5"), partial("12", "b", "n,2,6")), where: "a = 5", want: "ts=2 a=5 b=6"},
		{name: "a delete on top", logs: logsOf(setA, deletes("12", "k", 3))},
		{name: "a late delete after an unconditional one", logs: logsOf(deletes("11", "k"), deletes("12", "k", -1))},
	})
}
