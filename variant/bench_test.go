package variant

import (
	"fmt"
	"strings"
	"testing"

	arrowvariant "github.com/apache/arrow-go/v18/parquet/variant"
)

// sampleDocument is an order of about a kilobyte.
func sampleDocument() []byte {
	var items []string
	for i := range 6 {
		items = append(items, fmt.Sprintf(
			`{"sku":"SKU-%05d","title":"A thing of kind %d","count":%d,"price":%d.99,"tags":["new","sale"]}`, 7919*i, i, i+1, 13*i))
	}
	return []byte(`{"id":"3f2b8c1e-5a47-4d0e-9c61-7b2f0a9d4e85","created":1772357400123,"paid":true,"coupon":null,"weight":1.25e3,` +
		`"customer":{"name":"Zoë \"Z\" Okafor","email":"zoe@example.com","visits":412,` +
		`"address":{"street":"12 Harbour Road","city":"Wellington","geo":{"lat":-41.286461,"lon":174.776230}}},` +
		`"items":[` + strings.Join(items, ",") + `],"history":[3,14,159,2653,58979,323846,2643383]}`)
}

func benchRun(b *testing.B, name string, once func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			once()
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "docs/s")
	})
}

func BenchmarkEncode(b *testing.B) {
	var e Encoder
	document := sampleDocument()
	benchRun(b, "parka-encoder", func() { must(e.Encode(document)) })
	benchRun(b, "parka", func() { must(ParseJSON(document)) })
	benchRun(b, "arrow-go", func() { must(arrowvariant.ParseJSONBytes(document, true)) })
}

func BenchmarkPrint(b *testing.B) {
	var text []byte
	v := must(ParseJSON(sampleDocument()))
	benchRun(b, "parka", func() { text = must(v.AppendJSON(text[:0])) })
	benchRun(b, "arrow-go", func() { must(must(arrowvariant.New(v.Metadata, v.Data)).MarshalJSON()) })
}

func BenchmarkGet(b *testing.B) {
	v := must(ParseJSON(sampleDocument()))
	benchRun(b, "parka", func() { v.Get("customer.address.city") })
}
