package spill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
)

func TestBlocksComeBackAndLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	file := Budget{Dir: dir}.NewFile()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			batch := columns.Batch(columns.Repeat(fmt.Sprint("value ", i), 50_000)).NewSlice(7, int64(8+i*5000))
			block, err := file.Append(batch)
			if err != nil {
				t.Error(err)
				return
			}
			if got, err := block.Read(); err != nil || !array.RecordEqual(got, batch) {
				t.Errorf("block %d differs: %v", i, err)
			}
			if limit := columns.Bytes(batch) + 1024; block.Size() > limit {
				t.Errorf("a slice of %d bytes took %d", limit, block.Size())
			}
		})
	}
	writers.Wait()
	file.Close()
	file.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAColumnThatIsTheFirstIsStoredOnce(t *testing.T) {
	file := Budget{Dir: t.TempDir()}.NewFile()
	defer file.Close()
	keys := columns.Repeat("a key", 10_000)
	batch := columns.Batch(keys, columns.Repeat("", 10_000), keys)
	block, err := file.Append(batch)
	if err != nil {
		t.Fatal(err)
	}
	got, err := block.Lend(new(columns.Arena))
	if err != nil || !array.RecordEqual(got, batch) || !got.Schema().Equal(batch.Schema()) {
		t.Errorf("the block differs: %v", err)
	}
	if whole := columns.Bytes(batch); block.Size() > whole*2/3 {
		t.Errorf("%d bytes took %d", whole, block.Size())
	}
}

func TestAMissingFolderIsNamed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	_, err := Budget{Dir: dir}.NewFile().Append(columns.Batch(columns.Repeat("a", 1)))
	if err == nil || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestShares(t *testing.T) {
	if got := (Budget{Bytes: 100}).Share(3).Limit(); got != 33 {
		t.Errorf("a third of 100 is %d", got)
	}
	if got := (Budget{Bytes: 1}).Share(3).Limit(); got != 1 {
		t.Errorf("a share of the least budget is %d", got)
	}
	if got := (Budget{}).Limit(); got < 16<<20 {
		t.Errorf("the default is %d bytes", got)
	}
}
