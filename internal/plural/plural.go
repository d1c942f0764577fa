// Package plural counts things in messages.
package plural

import "fmt"

// Of gives "1 row" or "2 rows", for a noun whose plural takes an s.
func Of[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
