package columns

import (
	"fmt"
	"testing"
)

func TestNumberedCarries(t *testing.T) {
	numbers := new(Arena).Numbered("t_9_", 7, 1200)
	for row := range numbers.Len() {
		if want := fmt.Sprint("t_9_", 7+row); numbers.Value(row) != want {
			t.Fatalf("row %d is %s, not %s", row, numbers.Value(row), want)
		}
	}
}
