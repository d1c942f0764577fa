package output

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// AsJSON returns a column of VARIANT as one of text. A string is itself, and any other value its JSON.
func AsJSON(values arrow.Array, name string) (arrow.Array, error) {
	var (
		p       printer
		scanner text.Scanner
	)
	spell := p.json(values, schema.Type{Kind: schema.Variant}, name)
	texts := text.NewBuilder(schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true}, values.Len())
	texts.TakeAnyAsText()
	for row := range values.Len() {
		if values.IsNull(row) {
			texts.AppendEmpty()
			continue
		}
		if p.scratch = spell(p.scratch[:0], row); p.err != nil {
			return nil, p.err
		}
		scanner.Reset(text.View(p.scratch))
		if err := texts.AppendJSON(&scanner); err != nil {
			return nil, err
		}
	}
	return texts.Array(), nil
}
