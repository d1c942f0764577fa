// Package pinned lets a test hold a generated file against the checked-in one.
// With -update, as go generate passes, the test writes the file.
package pinned

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the generated files")

func read(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// Text fails unless the file holds the text.
func Text(t testing.TB, path, text string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if read(t, path) != text {
		t.Errorf("%s is out of date; run: go generate ./...", path)
	}
}

// Promises is Text for a list that may only grow. Even with -update, a line that has gone is an error.
func Promises(t testing.TB, path string, lines []string) {
	t.Helper()
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	broken := slices.DeleteFunc(strings.Split(read(t, path), "\n"), func(line string) bool {
		_, kept := slices.BinarySearch(lines, line)
		return kept || line == ""
	})
	if len(broken) > 0 {
		t.Errorf("%s promises what has been removed or changed. Put it back, or, if no release has had it, delete its line:\n%s", path, strings.Join(broken, "\n"))
		return
	}
	Text(t, path, strings.Join(lines, "\n")+"\n")
}
