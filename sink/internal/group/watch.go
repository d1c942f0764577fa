package group

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Level is the knowledge that a source has read all there is. It goes stale, so a
// source that is stuck on a silent broker is behind. The zero value is behind.
type Level struct{ until atomic.Pointer[time.Time] }

// Set records what a look at the broker has shown. Looks should be at most a second apart.
// If the source has only just caught up, arrive is called first, to start the idle time.
func (l *Level) Set(caughtUp bool, arrive func()) {
	if !caughtUp {
		l.Lose()
		return
	}
	if l.Behind() {
		arrive()
	}
	l.until.Store(new(time.Now().Add(2 * time.Second)))
}

// Lose records that there may be more to read.
func (l *Level) Lose() { l.until.Store(nil) }

// Behind reports whether the broker may hold more.
func (l *Level) Behind() bool {
	until := l.until.Load()
	return until == nil || !time.Now().Before(*until)
}

// Patience is how long a source waits for records that a broker's end promises.
// What lies before the end may be nothing that a consumer is given.
const Patience = 20 * time.Second

// Silence is the warning for a partition with which Patience has run out.
func Silence(broker, partition string) string {
	return fmt.Sprintf("%s has sent nothing for %s, though %s is not read to its end. The table may lack records, "+
		"and --until-idle takes this for the end; check the broker, since a later run goes on from here", broker, Patience, partition)
}

// Wait times a consumer's wait for the broker, which leaves out its waits for the sink.
type Wait struct{ began atomic.Pointer[time.Time] }

// Begin is called before asking for records.
func (w *Wait) Begin() { w.began.Store(new(time.Now())) }

// End is called when some have come.
func (w *Wait) End() { w.began.Store(nil) }

// Lasted reports whether the consumer is waiting, and has been for so long.
func (w *Wait) Lasted(least time.Duration) bool {
	began := w.began.Load()
	return began != nil && time.Since(*began) >= least
}

// Notices logs what a loop finds again and again.
type Notices struct {
	Log *slog.Logger

	mu   sync.Mutex
	told map[string]time.Time
}

// Warn tells of a matter at most once a minute.
func (n *Notices) Warn(matter string, cause error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last, told := n.told[matter]; told && time.Since(last) < time.Minute {
		return
	}
	if n.told == nil {
		n.told = map[string]time.Time{}
	}
	if n.told[matter] = time.Now(); cause != nil {
		matter += ": " + cause.Error()
	}
	n.Log.Warn(matter)
}

// NextListing says when to list the topics again, after a listing that began then. A large cluster is asked less often.
func NextListing(began time.Time) time.Time {
	return time.Now().Add(min(max(20*time.Since(began), 1500*time.Millisecond), 15*time.Second))
}
