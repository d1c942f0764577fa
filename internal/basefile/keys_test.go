package basefile

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/schema"
)

func TestTheFooterRulesOutOnlyAbsentKeys(t *testing.T) {
	keys := []string{"m", "～", "😀", "n"}
	stored := new(schema.Schema).WithMeta().Select(schema.RecordKey)
	for name, format := range map[string]format{"parquet": parquetFormat{}, "lance": lanceFormat{}} {
		var file bytes.Buffer
		w, err := NewWriter(&file, &config.Table{BaseFormat: name}, stored, int64(len(keys)))
		if err == nil {
			err = w.Write(array.NewRecordBatch(stored.Arrow(), []arrow.Array{columns.Strings(keys)}, int64(len(keys))))
		}
		if err == nil {
			err = w.Close()
		}
		r := new(Reader)
		if err == nil {
			r.decoder, err = format.open(bytes.NewReader(file.Bytes()), int64(file.Len()), true)
		}
		if err != nil {
			t.Fatal(err)
		}
		// Hudi's bloom index compares in UTF-16, where the emoji comes before U+FF5E.
		if footer := r.Footer(); footer[minKeyFooter] != "m" || footer[maxKeyFooter] != "～" || footer[bloomTypeFooter] != "DYNAMIC_V0" {
			t.Errorf("%s: the footer is %v", name, footer)
		}
		for _, key := range keys {
			if !r.MayHold([]string{"a", key}) || !r.PartMayHold(0, []string{"a", key}) {
				t.Errorf("%s: %q is ruled out", name, key)
			}
		}
		if r.MayHold([]string{"a", "mm", "o"}) {
			t.Errorf("%s: absent keys are not ruled out", name)
		}
	}
}
