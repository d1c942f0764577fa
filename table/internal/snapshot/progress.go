package snapshot

import "github.com/parkalake/parka/internal/progress"

// Meter begins a stage of long work on the table. It is nil if nobody watches.
func (s *Snapshot) Meter(stage string, unit progress.Unit, total int64) *progress.Meter {
	return s.loader.Progress.Start(stage, unit, total)
}
