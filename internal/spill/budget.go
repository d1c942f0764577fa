// Package spill keeps work within a memory budget: it says how much may be held,
// and puts the rest in temporary files.
package spill

import (
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Budget is the memory that one call may use. Data that lives long should take
// at most half of it, which leaves room for buffers and garbage. The zero value
// is the machine's default.
type Budget struct {
	Bytes int64
	// Dir holds the temporary files. The default is the system's.
	Dir string
}

// Limit returns the budget in bytes.
func (b Budget) Limit() int64 {
	if b.Bytes > 0 {
		return b.Bytes
	}
	return min(machineShare(), debug.SetMemoryLimit(-1))
}

// Share returns the budget of each of count jobs that run side by side.
func (b Budget) Share(count int) Budget {
	b.Bytes = max(1, b.Limit()/int64(max(1, count)))
	return b
}

// unknownMachine stands in for a machine that does not tell its memory.
const unknownMachine = 4 << 30

// machineShare is half of the machine's memory, or of the container's if that is less.
var machineShare = sync.OnceValue(func() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = unknownMachine
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container)
	}
	return int64(total / 2)
})
