package maintain

import (
	"sync"

	"github.com/parkalake/parka/table/internal/snapshot"
)

// Pacer spaces rounds of upkeep among a process's writes, and runs one at a time.
// The zero value is ready, and it is safe for concurrent use.
type Pacer struct {
	mu sync.Mutex
	// writes counts those since the last round was asked for.
	writes                int
	paced, running, again bool
}

// Wrote notes a write, and reports whether the caller must start a round. The
// table is as it stood just before the write committed.
func (p *Pacer) Wrote(table *snapshot.Snapshot) bool {
	every := min(interval, table.Config.MaxLogs)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes++
	// A process may write only once, so until it has had a round the timeline does the counting.
	onTimeline := !p.paced && (len(table.Timeline.Commits())+1)%every == 0
	if p.writes < every && !onTimeline {
		return false
	}
	start := !p.running
	p.writes, p.paced, p.running, p.again = 0, true, true, p.running
	return start
}

// Finished notes the end of a round, and reports whether another fell due meanwhile.
func (p *Pacer) Finished() (again bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.again = p.again, false
	return p.running
}
