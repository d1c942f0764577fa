package text

import (
	"strings"

	"github.com/parkalake/parka/schema"
)

// VectorColumnsKey names the entry of a base file's footer in which Hudi lists VECTOR columns,
// as in "embedding:VECTOR(128),codes:VECTOR(64, INT8)".
const VectorColumnsKey = "hoodie.vector.columns"

// FormatVectorColumns returns the entry for a schema, which is empty if it has no vector.
func FormatVectorColumns(s *schema.Schema) string {
	var entries []string
	for _, f := range s.Fields {
		if f.Type.Kind == schema.Vector {
			entries = append(entries, f.Name+":"+f.Type.String())
		}
	}
	return strings.Join(entries, ",")
}

// ParseVectorColumns passes over entries that it cannot read, since the list is only a hint.
func ParseVectorColumns(text string) map[string]schema.Type {
	vectors := map[string]schema.Type{}
	for entry := range strings.SplitSeq(text, "),") {
		if colon := strings.LastIndexByte(entry, ':'); colon >= 0 {
			if t, err := schema.ParseVector(strings.TrimSuffix(entry[colon+1:], ")") + ")"); err == nil {
				vectors[strings.TrimSpace(entry[:colon])] = t
			}
		}
	}
	return vectors
}
