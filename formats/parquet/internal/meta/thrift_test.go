package meta

import (
	"bytes"
	"strings"
	"testing"
)

func TestDecodeIsBounded(t *testing.T) {
	for text, data := range map[string][]byte{
		// Field 2 is a list of 2^31-1 structs.
		"unexpected EOF": {0x29, 0xFC, 0xFF, 0xFF, 0xFF, 0xFF, 0x07},
		// Field 1 is a struct whose field 1 is a struct, and so on.
		"too deeply": bytes.Repeat([]byte{0x1C}, 16<<20),
	} {
		if _, err := Decode(data, new(File)); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %.100v, want %q", err, text)
		}
	}
}
