package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/schema"
)

// Obstacles says what in a table's settings and columns keeps the engine from
// reading it. Each follows the engine's name in a sentence.
func (e Engine) Obstacles(t *Table, columns *schema.Schema) (obstacles []string) {
	for _, n := range e.needs {
		if n.matters != nil && n.matters(columns) && !n.metBy(t) {
			obstacles = append(obstacles, "needs "+n.name)
		}
	}
	if f := firstOfKinds(columns, schema.Vector, schema.Variant); e.plainTypes && f != nil {
		obstacles = append(obstacles, "cannot read the "+f.Type.String()+" in column "+f.Name)
	}
	if e.Name == Daft && len(obstacles) == 0 {
		return t.daftObstacles()
	}
	return obstacles
}

func (t *Table) daftObstacles() (obstacles []string) {
	for _, key := range []string{keyGeneratorClass, keyLayout, KeyType, "hoodie.datasource.write.drop.partition.columns"} {
		if t.Properties[key] == "" {
			obstacles = append(obstacles, "needs the property "+key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Properties)) {
		if strings.Contains(t.Properties[key], "=") {
			obstacles = append(obstacles, "cannot parse the = in the property "+key)
		}
	}
	return obstacles
}

// firstOfKinds returns the first column that holds one of the kinds at any depth, with that type.
func firstOfKinds(columns *schema.Schema, kinds ...schema.Kind) *schema.Field {
	for _, f := range columns.Fields {
		if slices.Contains(kinds, f.Type.Kind) {
			return &f
		}
		parts := &schema.Schema{Fields: f.Type.Fields}
		if f.Type.Elem != nil {
			parts.Fields = []schema.Field{*f.Type.Elem}
		}
		if inner := firstOfKinds(parts, kinds...); inner != nil {
			return &schema.Field{Name: f.Name, Type: inner.Type}
		}
	}
	return nil
}
