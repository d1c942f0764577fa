package rows

import (
	"strings"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// column is a buffer with what is needed to convert values for it.
type column struct {
	schema.Field
	*columns.Buffer
	path string
	// children are a struct's members, or the one for the elements of an array or the values of a map.
	children []*column
	finder
}

// finder remembers which child each member's name stands for.
type finder struct {
	names []string
	at    []int
	index map[string]int
}

func newColumn(f schema.Field, path string, rows int) *column {
	return columnOver(columns.NewBuffer(f.Arrow(), rows), f, path)
}

func columnOver(buffer *columns.Buffer, f schema.Field, path string) *column {
	c := &column{Field: f, Buffer: buffer, path: path}
	switch t := f.Type; t.Kind {
	case schema.Struct:
		for i, member := range t.Fields {
			c.children = append(c.children, columnOver(c.Parts[i], member, text.JoinPath(path, member.Name)))
		}
	case schema.Array, schema.Map:
		c.children = []*column{columnOver(c.Parts[len(c.Parts)-1], *t.Elem, path)}
	}
	return c
}

// find returns what resolve gives for a name, which it asks once. Members usually come
// in the same order each time, so *next, which starts at 0, saves the lookup too.
func (f *finder) find(name string, next *int, resolve func(string) int) int {
	const most = 1 << 14
	i := *next
	if i >= len(f.names) || f.names[i] != name {
		var known bool
		if i, known = f.index[name]; !known {
			if i = len(f.names); i >= most {
				return resolve(name)
			}
			if f.index == nil {
				f.index = map[string]int{}
			}
			f.names, f.at = append(f.names, strings.Clone(name)), append(f.at, resolve(name))
			f.index[f.names[i]] = i
		}
	}
	*next = i + 1
	return f.at[i]
}
