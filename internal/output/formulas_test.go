package output

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestEscapeFormulas(t *testing.T) {
	columns := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	const rows = `[{"s":"=1+1","n":-1},{"s":" @a","n":1},{"s":"-2,\"","n":1},{"s":"\t+","n":1},{"s":"a=b","n":1},{"s":"","n":1}]`
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	for escape, want := range map[bool]string{
		true:  "s,n\n'=1+1,-1\n' @a,1\n\"'-2,\"\"\",1\n\"'\t+\",1\na=b,1\n\"\",1\n",
		false: "s,n\n=1+1,-1\n\" @a\",1\n\"-2,\"\"\",1\n\"\t+\",1\na=b,1\n\"\",1\n",
	} {
		var got strings.Builder
		if err := write(&got, "csv", Options{EscapeFormulas: escape}, batch); err != nil || got.String() != want {
			t.Errorf("got %q, %v, want %q", got.String(), err, want)
		}
	}
}
