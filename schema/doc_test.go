package schema

import (
	"strings"
	"testing"
)

func TestAvroKeepsDocsAndDefaults(t *testing.T) {
	s, err := ParseAvro(`{"type":"record","name":"a.r","fields":[{"name":"f","doc":"field",
		"type":{"type":"record","name":"b.s","doc":"struct","fields":[{"name":"n","type":"int","default":7}]}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{`"doc":"field"`, `"name":"s","namespace":"b","doc":"struct"`, `"default":7`} {
		if !strings.Contains(s.Avro(), part) {
			t.Errorf("%s lacks %s", s.Avro(), part)
		}
	}
}
