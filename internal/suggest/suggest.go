// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Name is the remedy for a name that is not among names, which are of the sort
// that plural says. It offers the nearest, or lists them if none is near.
func Name(typed, plural string, names []string) string {
	switch nearest := Nearest(typed, names); {
	case nearest != "":
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(names) == 0:
		return "there are no " + plural
	default:
		return fmt.Sprintf("the %s are %s", plural, List(names))
	}
}

// List joins the first few names, and counts the rest.
func List(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Nearest returns the name that is fewest slips away, case aside, or "" if none is near.
func Nearest(typed string, names []string) string {
	best, least := "", min(len(typed)/3+1, 3)+1
	for _, name := range names {
		if max(len(typed)-len(name), len(name)-len(typed)) >= least {
			continue
		}
		if slips := distance(strings.ToLower(typed), strings.ToLower(name)); slips < least && slips < len(name) {
			best, least = name, slips
		}
	}
	return best
}

// distance counts the bytes to add, drop, change or swap with the next.
func distance(a, b string) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			changed := last[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, row[j]+1, last[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}
