package snapshot

import (
	"slices"

	"github.com/parkalake/parka/schema"
)

type parsedSchema struct {
	text    string
	columns *schema.Schema
}

// parse remembers the last schema, which one command meets at each of its
// snapshots. The result is a copy, since Describe hands it to the user.
func (l *Loader) parse(text string) (*schema.Schema, error) {
	if text == "" {
		return &schema.Schema{}, nil
	}
	last := l.parsed.Load()
	if last == nil || last.text != text {
		columns, err := schema.ParseAvro(text)
		if err != nil {
			return nil, err
		}
		last = &parsedSchema{text, columns}
		l.parsed.Store(last)
	}
	return &schema.Schema{Name: last.columns.Name, Fields: copyOf(last.columns.Fields...)}, nil
}

func copyOf(fields ...schema.Field) []schema.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		t := &fields[i].Type
		if t.Fields, t.Symbols = copyOf(t.Fields...), slices.Clone(t.Symbols); t.Elem != nil {
			t.Elem = &copyOf(*t.Elem)[0]
		}
	}
	return fields
}
