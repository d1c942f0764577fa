package input

import (
	"bytes"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/parkalake/parka/schema"
)

const tripSchema = `{"type":"record","name":"trip","fields":[
	{"name":"id","type":"long"},{"name":"name","type":["string","null"]},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"fare","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}},
	{"name":"e","type":{"type":"array","items":"float"}},
	{"name":"tags","type":{"type":"map","values":{"type":"record","name":"tag","fields":[{"name":"on","type":"boolean"}]}}}]}`

func avroTrips(count int, options ...ocf.WriterOpt) string {
	var content bytes.Buffer
	w := must(ocf.NewWriter(&content, must(avro.Parse(tripSchema)), options...))
	for i := range count {
		must(0, w.Encode(map[string]any{
			"id": int64(i), "name": []any{"Zoë", nil}[i%2], "at": time.UnixMilli(1720631224939), "fare": big.NewRat(-1005, 100),
			"e": []float32{1, 0.5}, "tags": map[string]any{"a": map[string]any{"on": true}},
		}))
	}
	must(0, w.Close())
	return content.String()
}

func TestAvro(t *testing.T) {
	const rest = `,"at":"2024-07-10T17:07:04.939Z","fare":-10.05,"e":[1.0,0.5],"tags":{"a":{"on":true}}}`
	const want = `{"id":0,"name":"Zoë"` + rest + ` {"id":1,"name":null` + rest
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), must(ocf.ZstdCodec(nil, nil))} {
		piped(t, nil, Options{}, avroTrips(2, ocf.WithCodec(codec), ocf.WithBlockCount(1))).want(t, want)
	}
	content := avroTrips(2)
	piped(t, nil, Options{}, gzipped(content)).want(t, want)
	piped(t, nil, Options{}, avroTrips(0)).want(t, "")
	piped(t, table(column("e", schema.VectorOf(2, schema.Float32))), Options{IgnoreUnknown: true}, content).want(t, `{"e":[1.0,0.5]} {"e":[1.0,0.5]}`)
	piped(t, table(column("e", schema.VectorOf(3, schema.Float32))), Options{IgnoreUnknown: true}, content).wantRefusal(t, `row 1, column "e"`)
	piped(t, nil, Options{}, strings.Replace(content, "Zoë", "Zo\xff\xff", 1)).wantRefusal(t, "UTF-8")
	piped(t, nil, Options{}, strings.Replace(content, `["string","null"]`, `["string","long"]`, 1)).wantRefusal(t, `column "name": a union`)
	header := len(avroTrips(0))
	for size := len(avroMagic); size < len(content); size++ {
		if size != header && (size > header-20 || size%50 == 0) {
			piped(t, nil, Options{}, content[:size]).wantRefusal(t, "cut short")
		}
	}
	many := piped(t, nil, Options{Drop: []string{"name", "at", "fare", "e", "tags"}}, avroTrips(5000, ocf.WithBlockCount(2)))
	if rows := many.rows(); len(many.batches) < 2 || strings.Count(rows, "{") != 5000 || !strings.HasSuffix(rows, `{"id":4999}`) {
		t.Errorf("got %d batches of %.100s", len(many.batches), rows)
	}
}
