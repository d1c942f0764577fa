package write

import (
	"strconv"
	"testing"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/spill"
)

func TestASieveOfBitsPassesItsKeysAndFewOthers(t *testing.T) {
	const added, others = 10_000, 200_000
	all := make([]string, added+others)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	keys, s := columns.Strings(all[:added]), newSieve(added, spill.Budget{Bytes: 8 << 20})
	s.add(&chunk{keys: keys, hashes: hashesOf(keys)})
	if passed := len(s.passing(keys)); passed != added {
		t.Errorf("%d of its %d keys pass", passed, added)
	}
	if passed := len(s.passing(columns.Strings(all[added:]))); passed > others/1000 {
		t.Errorf("%d of %d other keys pass", passed, others)
	}
}
