package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const (
	leastBudget = 1 << 20
	// leastHeapLimit is above the buffers that no budget bounds. Under those the collector would never rest.
	leastHeapLimit = 128 << 20
)

// tuneRuntime applies --threads and --memory.
func (a *app) tuneRuntime() error {
	if a.threads < 0 {
		return usageError("--threads %d: give a positive number", a.threads)
	}
	if a.threads > 0 {
		runtime.GOMAXPROCS(a.threads)
	}
	if a.memory != "" {
		limit, ok := parseSize(a.memory)
		if !ok {
			return usageError("--memory %q: give a size such as 512MiB or 2GB", a.memory)
		}
		if a.budget = max(limit, leastBudget); limit < leastBudget {
			a.logger().Warn(fmt.Sprintf("--memory %s is under 1MiB, which is taken instead; a bare number is bytes", a.memory))
		}
		debug.SetMemoryLimit(max(limit, leastHeapLimit))
	} else if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		pacing.Do(func() {
			paceCollector()
			afterCollection(preferHugePages)
		})
	}
	return nil
}

var pacing sync.Once

// paceCollector lets the heap grow by a quarter between collections, and by at
// least 64 MiB. Arrow buffers hold no pointers, so a collection is cheap beside the
// page faults of letting a large heap double; but a scan keeps little alive, and
// would collect all the time. It calls itself again after each collection.
func paceCollector() {
	const leastPercent, leastGrowth, leastHeap = 25, 64 << 20, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, 100*leastGrowth/max(live[0].Value.Uint64(), leastHeap))))
	afterCollection(paceCollector)
}

func afterCollection(call func()) {
	runtime.AddCleanup(new([32]byte), func(struct{}) { call() }, struct{}{})
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func parseSize(text string) (int64, bool) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	size := number * sizeUnits[strings.ToLower(text[len(digits):])]
	return int64(size), err == nil && size >= 1 && size < 1<<62
}
