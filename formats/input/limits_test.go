package input

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/avro/ocf"

	"github.com/parkalake/parka/schema"
)

// numbered repeats a format with a count in it.
func numbered(count int, format string) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

// claiming returns an Arrow stream whose one compressed buffer says that it has 3 GiB.
func claiming() string {
	const size = 12345 * 8
	values := array.NewData(arrow.PrimitiveTypes.Int64, size/8, []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, size))}, nil, 0, 0)
	columns := arrow.NewSchema([]arrow.Field{{Name: "a", Type: values.DataType()}}, nil)
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(columns), ipc.WithZstd())
	must(0, w.Write(array.NewRecordBatch(columns, []arrow.Array{array.MakeFromData(values)}, size/8)))
	must(0, w.Close())
	length := func(size uint64) string { return string(binary.LittleEndian.AppendUint64(nil, size)) }
	return strings.Replace(out.String(), length(size), length(3<<30), 1)
}

// The count is of all that was ever allocated, so it bounds the work as well as the memory.
func TestInputPastALimitIsRefusedCheaply(t *testing.T) {
	mebibytes := func(count int, pack func(string) string, of string) string {
		return strings.Repeat(pack(strings.Repeat(of, 1<<20/len(of))), count)
	}
	noSync := ocf.WithSyncMarker([16]byte{})
	avroBlock := func(data string) string {
		return "\x02" + string(binary.AppendVarint(nil, int64(len(data)))) + data + strings.Repeat("\x00", 16)
	}
	wide := table(column("a", schema.ArrayOf(schema.StructOf(column("f", schema.Type{Kind: schema.Fixed, Size: 1 << 10})))))
	for _, c := range []struct {
		content, want string
		target        *schema.Schema
	}{
		{content: gzipped("a\n") + mebibytes(1<<10, gzipped, "1\n"), want: "decompresses to more than the limit"},
		{content: mebibytes(10<<10, zstded, "{}\n"), want: "decompresses to more than the limit"},
		{content: zstded("PAR1\x00") + mebibytes(10<<10, zstded, "\x00"), want: "decompresses to more than the limit"},
		{content: "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00a", want: "zstd window is larger than the limit"},
		{content: zstded("a\n\"") + mebibytes(200, zstded, "x\n"), want: "longer than the limit of 64 MiB"},
		{content: zstded(`[{"a":"`) + mebibytes(200, zstded, "x"), want: "longer than the limit of 64 MiB"},
		{content: `{"a":` + strings.Repeat("[", 1<<20), want: "nested more than 1000 deep"},
		{content: strings.Repeat(`{"a":`, 1<<18), want: "nested more than 1000 deep"},
		{content: numbered(maxColumns+1, "c%d,") + "\n", want: "more columns than the limit"},
		{content: numbered(2*maxColumns, "{\"c%d\":1}\n"), want: "more columns than the limit"},
		{content: numbered(200, `{"c%d":{`+numbered(900, `"m%d":1,`)+`"z":1}}`), want: "more nested keys than the limit"},
		{content: `{"` + strings.Repeat("k", 1<<20) + `":1}`, want: "longer than the limit of 1024 bytes"},
		{content: `{"a":[` + strings.Repeat("null,", 1<<22) + `null]}`, want: "limit of 128 MiB once parsed", target: wide},
		{content: claiming(), want: "past the limit on decompressed data"},
		{content: avroTrips(0) + "\x02" + string(binary.AppendVarint(nil, 1<<40)), want: "Avro block is larger than the limit"},
		{content: avroTrips(0, noSync, ocf.WithCodec(must(ocf.ZstdCodec(nil, nil)))) + avroBlock(mebibytes(4<<10, zstded, "\x00")), want: "Avro block is larger than the limit"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		piped(t, c.target, Options{}, c.content).wantRefusal(t, c.want)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<30 {
			t.Errorf("%s: %d MiB were allocated", c.want, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}
