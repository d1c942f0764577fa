package rows_test

import (
	"testing"

	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/rows"
)

func BenchmarkDebeziumJSON(b *testing.B) {
	const id, batch = `"3f2b8c1e-5a47-4d0e-9c61-7b2f0a9d4e85"`, 4096
	m := message.Message{Key: []byte(`{"id":` + id + `}`), Value: []byte(`{"before":null,"after":{"id":` + id + `,"ts":123456,` +
		`"customer_id":654321,"sku":"SKU-12345","status":"packed","quantity":7,"amount":"1234.50","weight":17.208451993012346,` +
		`"is_gift":false,"created":1787225600123456,"ship_date":20600,"note":"leave it with the porter at the gate","region":"apac"},` +
		`"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":1798198177020,"snapshot":"false","db":"shop",` +
		`"sequence":"[\"30040496\",\"30040672\"]","ts_us":1798198177020620,"ts_ns":1798198177020620000,"schema":"public",` +
		`"table":"orders","txId":796,"lsn":30040672,"xmin":null,"origin":null,"origin_lsn":null},"transaction":null,"op":"u",` +
		`"ts_ms":1798198177631,"ts_us":1798198177631501,"ts_ns":1798198177631501699}`)}
	schemas, err := message.NewSchemas(message.Config{})
	placeholder, placeholderErr := rows.NewPlaceholder("")
	if err != nil || placeholderErr != nil {
		b.Fatal(err, placeholderErr)
	}
	reader, layout := schemas.NewReader(), &rows.Layout{Rules: &rows.Rules{Placeholder: placeholder}}
	builder := rows.NewBuilder(layout, batch)
	for added := 1; b.Loop(); added++ {
		change, err := reader.Read(b.Context(), &m)
		if err != nil {
			b.Fatal(err)
		}
		grown, err := builder.Add(&change)
		if err != nil {
			b.Fatal(err)
		}
		if grown != nil {
			layout = grown
		}
		if grown != nil || added%batch == 0 {
			builder = rows.NewBuilder(layout, batch)
		}
	}
}
