package pinned

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type recorder struct {
	testing.TB
	complaint string
}

func (r *recorder) Errorf(format string, args ...any) { r.complaint = fmt.Sprintf(format, args...) }

func TestPromisesOnlyGrow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte("a\nb\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		lines           string
		update          bool
		complaint, file string
	}{
		{"b a", false, "", "a\nb\n"},
		{"a b c", false, "out of date", "a\nb\n"},
		{"a c", true, "removed or changed", "a\nb\n"},
		{"a b c", true, "", "a\nb\nc\n"},
	} {
		r := &recorder{TB: t}
		*update = c.update
		Promises(r, path, strings.Fields(c.lines))
		if !strings.Contains(r.complaint, c.complaint) || (r.complaint == "") != (c.complaint == "") || read(t, path) != c.file {
			t.Errorf("%+v: the complaint is %q, and the file %q", c, r.complaint, read(t, path))
		}
	}
}
