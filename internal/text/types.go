package text

import (
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/suggest"
	"github.com/parkalake/parka/schema"
)

var namedTypes = []schema.Type{
	{Kind: schema.String}, {Kind: schema.Boolean}, {Kind: schema.Int}, {Kind: schema.Long}, {Kind: schema.Float}, {Kind: schema.Double},
	{Kind: schema.Bytes}, {Kind: schema.Date}, {Kind: schema.Time}, {Kind: schema.Timestamp}, {Kind: schema.LocalTimestamp},
}

// ParseType reads a scalar type, or an array of one, as schema.Type prints it.
func ParseType(name string) (schema.Type, error) {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if element, ok := strings.CutPrefix(name, "array<"); ok && strings.HasSuffix(element, ">") {
		t, err := ParseType(strings.TrimSuffix(element, ">"))
		return schema.ArrayOf(t), err
	}
	var precision, scale int
	if _, err := fmt.Sscanf(name+"\n", "decimal(%d,%d)\n", &precision, &scale); err == nil {
		if precision < 1 || precision > schema.MaxPrecision || scale < 0 || scale > precision {
			return schema.Type{}, fmt.Errorf("%s is out of range; a decimal has 1 to %d digits, and no more after its point", name, schema.MaxPrecision)
		}
		return schema.DecimalOf(precision, scale), nil
	}
	var names []string
	for _, t := range namedTypes {
		if names = append(names, t.String()); t.String() == name {
			return t, nil
		}
	}
	return schema.Type{}, fmt.Errorf("%q is not a type; %s", name, suggest.Name(name, "types", append(names, "decimal(P,S)", "array<TYPE>")))
}
