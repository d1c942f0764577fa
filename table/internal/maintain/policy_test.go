package maintain

import (
	"testing"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/config"
)

func TestALargerSliceWaitsLongerForItsCompaction(t *testing.T) {
	table := &config.Table{Upkeep: config.Upkeep{MaxLogs: 100}}
	for _, c := range []struct {
		base, log int64
		want      int
	}{{2 << 10, 40 << 10, 10}, {4 << 20, 40 << 10, 52}, {120 << 20, 40 << 10, 100}, {120 << 20, 100 << 20, 3}} {
		slice := filegroup.Slice{Base: &filegroup.File{Size: c.base}}
		for !CompactionDue(table, slice, c.log*int64(len(slice.Logs))) {
			slice.Logs = append(slice.Logs, filegroup.File{})
		}
		if len(slice.Logs) != c.want {
			t.Errorf("%+v: compacted at %d logs", c, len(slice.Logs))
		}
	}
}
