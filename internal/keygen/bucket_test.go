package keygen

import (
	"testing"

	"github.com/parkalake/parka/internal/config"
)

// The buckets are those of BucketIdentifier.getBucketId in Hudi 1.2.1 and 0.15.0.
func TestBucketsAreHudis(t *testing.T) {
	for _, c := range []struct {
		key, fields    string
		modern, legacy int
	}{
		{"TXN-003", "id", 163800, 163800},
		{"😀", "id", 772927, 772927},
		{"id:1", "id", 226024, 80},
		{"a:b", "id", 95144, 1},
		{"a,b", "id", 94710, 94710},
		{"x,y:z", "id", 251220, 151},
		{"x:y,z", "id", 667860, 153},
		{"id:x,y", "id", 116836, 4802},
		{"a:1,b:2", "b,a", 2530, 2530},
		{"a:1,b:2", "b", 81, 81},
		{"a:__null__,b:__empty__", "a,b", 961, 961},
		{"a:x,y,b:2", "a,b", 621957, 148912},
		{"a:x,y,b:2", "b", 81, 4762},
		{"a:1,b:12:30:00", "a,b", 466533, 466533},
		{"a:12:30:00,b:1", "b", 80, 80},
		{"a:1,b:x,y", "a,b", 119285, 80721},
		{"a:1,b:2,", "a,b", 4074, 2530},
		{"a:1,b:x,y:z", "a,b", 2600, 2600},
	} {
		for version, want := range map[int][2]int{9: {c.modern, c.legacy}, 6: {c.legacy, c.modern}} {
			table := &config.Table{Version: version, Index: "bucket:1000003:" + c.fields}
			if bucket, other := BucketerOf(table).Of(c.key); [2]int{bucket, other} != want {
				t.Errorf("version %d, key %q hashed on %s: got %d and %d, want %v", version, c.key, c.fields, bucket, other, want)
			}
		}
	}
}

func TestAFileIDNamesItsBucket(t *testing.T) {
	buckets := BucketerOf(&config.Table{Version: 9, Index: "bucket:7", Key: []string{"id"}})
	for id, want := range map[string]bool{"00000005-0000-0000-0000-000000000000-0": true, "00000004-ab-0": false, "5": false, "0000000a-0": false} {
		if got := buckets.Holds(id, "😀"); got != want {
			t.Errorf("group %s holds the key: %v", id, got)
		}
	}
}
