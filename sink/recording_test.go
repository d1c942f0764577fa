package sink

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// FuzzRecording holds the shortcuts of the line parser against encoding/json.
func FuzzRecording(f *testing.F) {
	line := func(value string) string {
		return fmt.Sprintf(`{"topic":"t","offset":1,"key_base64":null,"value_base64":"%s","headers":{"a":"YQ=="}}`, value)
	}
	long := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("schema", 200)))
	f.Add(line(long+"YQ=="), line(long+`\/w==`))
	f.Add(line(long), line(long[:512]))
	f.Add(line(""), `{"topic":"t","offset":1,"value_base64":null}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		parser := lineParser{decoded: []byte{}}
		for _, line := range []string{first, second} {
			record, _, err := parser.parse([]byte(line))
			if err != nil {
				return
			}
			var members map[string]json.RawMessage
			var want []byte
			if json.Unmarshal([]byte(line), &members) != nil || strings.Count(line, "alue") != 1 || json.Unmarshal(members["value_base64"], &want) != nil {
				continue
			}
			if !bytes.Equal(record.Value, want) || (record.Value == nil) != (want == nil) {
				t.Fatalf("got %q, want %q", record.Value, want)
			}
		}
	})
}
