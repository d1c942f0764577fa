package logfile

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/parkalake/parka/internal/errs"
)

// The expected rows are those that Spark's queries of the tables give.
func TestRowsWrittenBySpark(t *testing.T) {
	for _, c := range []struct {
		file    string
		columns []string
		rows    int
		want    string
	}{
		{"types.log", []string{"id", "dec_mid", "day", "raw", "f32", "grid", "counts", "place"}, 7,
			`id=0 dec_mid=-999999999999999999e-6 day=-6381 raw=0x38 f32=null grid=[[2147483647 0] [200835575 0] [-1833882253]] ` +
				`counts={"":9223372036854775807 "b":null} place={city="" geo={lat=223.380509700743 lon=-948.3357292671468} since=9641}`},
		{"vectors.log", []string{"codes", "absent", "body", "id"}, 8,
			`codes=[-52 -53 20 45 -76 103 -80 -81] body=[0.48073503 0.66281384 0.2920224 0.5919914] id=0`},
		{"parquet.log", []string{"rev", "dec_small", "absent", "counts"}, 4, `rev="w2-18" dec_small=81764e-2 counts={"b":-30}`},
		{"parquet.log", []string{}, 4, ``},
		{"changes.log", []string{"op", "ts_ms"}, 4, `op="u" ts_ms="20261225115332330"`},
	} {
		rows, err := textOf(onlyBlock(sparkLog(c.file)).Rows(c.columns))
		if err != nil || len(rows) != c.rows || !slices.Contains(rows, c.want) {
			t.Errorf("%s: got %q (%v), want %d rows, among them %s", c.file, rows, err, c.rows, c.want)
		}
	}
}

func TestRewrittenBlocksHaveSparksBytes(t *testing.T) {
	for _, name := range []string{"types.log", "vectors.log", "unconditional_deletes.log", "decimal_deletes.log", "two_field_deletes.log"} {
		block := onlyBlock(sparkLog(name))
		var file bytes.Buffer
		writer := NewWriter(&file, instant, must(block.Schema()))
		write := writer.WriteRows
		if block.Kind == Delete {
			write = writer.WriteDeletes
		}
		if err := write(must(collect(batchesOf(block)))[0]); err != nil {
			t.Fatal(name, err)
		}
		if ours := onlyBlock(file.Bytes()); ours.Kind != block.Kind || !bytes.Equal(contentOf(ours), contentOf(block)) {
			t.Errorf("%s: wrote a %s block of %x, want %x", name, ours.Kind, contentOf(ours), contentOf(block))
		}
	}
}

func TestRollbackCommand(t *testing.T) {
	block := onlyBlock(sparkLog("rollback.log"))
	if target := block.Header[TargetInstantTime]; block.Kind != Command || block.Header[CommandType] != "0" ||
		len(target) != len(instant) || target >= block.Header[InstantTime] {
		t.Errorf("got a %s block with %v", block.Kind, block.Header)
	}
}

func TestAnImpossibleParquetTypeIsCorruption(t *testing.T) {
	// In the footer, the column "name" is followed by its annotations, UTF8 and STRING.
	file := bytes.Replace(sparkLog("parquet.log"), []byte("\x04name\x25\x00\x4c\x1c"), []byte("\x04name\x25\x0c\x4c\x6c"), 1)
	if _, err := collect(onlyBlock(file).Rows(nil)); !errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrBadInput) {
		t.Errorf("got %v", err)
	}
}
