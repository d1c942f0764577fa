package timeline

import (
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
)

// Action is what an instant does, spelled as in its file name.
type Action string

// Hudi's actions. A compaction completes as a Commit, a log compaction as a
// DeltaCommit and a clustering as a ReplaceCommit.
const (
	Commit        Action = "commit"
	DeltaCommit   Action = "deltacommit"
	ReplaceCommit Action = "replacecommit"
	Compaction    Action = "compaction"
	LogCompaction Action = "logcompaction"
	Clustering    Action = "clustering"
	Clean         Action = "clean"
	Rollback      Action = "rollback"
	Savepoint     Action = "savepoint"
	Restore       Action = "restore"
)

// WritesData reports whether the action adds base or log files.
func (a Action) WritesData() bool {
	switch a {
	case Commit, DeltaCommit, ReplaceCommit, Compaction, LogCompaction, Clustering:
		return true
	default:
		return false
	}
}

// State is how far an instant has come. Later states are larger.
type State uint8

// The states, in order.
const (
	Requested State = iota
	Inflight
	Completed
)

func (s State) String() string {
	switch s {
	case Requested:
		return "requested"
	case Inflight:
		return "inflight"
	default:
		return "completed"
	}
}

// Instant is one action in the furthest state that it has reached.
type Instant struct {
	// Time names the instant: when it was requested, as yyyyMMddHHmmssSSS.
	// Times compare as strings.
	Time string
	// CompletionTime is empty until the instant is completed. Table version 6
	// records none, and there it equals Time.
	CompletionTime string
	Action         Action
	State          State

	archive string // the history file that holds it, once it is archived
	flat    bool   // it lies directly in .hoodie, as in layout 1
}

// Path returns the instant's file on the active timeline, from the table's root.
func (i Instant) Path() string {
	name := i.Time + "." + string(i.Action) + "." + i.State.String()
	switch {
	case i.State == Completed && i.CompletionTime == i.Time:
		name = i.Time + "." + string(i.Action)
	case i.State == Completed:
		name = i.Time + "_" + i.CompletionTime + "." + string(i.Action)
	case i.State == Inflight && i.Action == Commit:
		name = i.Time + ".inflight"
	}
	return folderOf(i.flat) + "/" + name
}

func folderOf(flat bool) string {
	if flat {
		return layout.Meta
	}
	return layout.Timeline
}

func parseName(name string) (Instant, bool) {
	times, rest, _ := strings.Cut(name, ".")
	requested, completion, hasCompletion := strings.Cut(times, "_")
	if !layout.IsTime(requested) || hasCompletion && !layout.IsTime(completion) || rest == "" {
		return Instant{}, false
	}
	action, state, _ := strings.Cut(rest, ".")
	instant := Instant{Time: requested, Action: Action(action)}
	switch {
	case rest == "inflight":
		instant.Action, instant.State = Commit, Inflight
	case state == "requested":
	case state == "inflight":
		instant.State = Inflight
	case state != "":
		return Instant{}, false
	case hasCompletion:
		instant.State, instant.CompletionTime = Completed, completion
	default:
		instant.State, instant.CompletionTime = Completed, requested
	}
	return instant, true
}

const timeLayout = "20060102150405.000"

// FormatTime spells t, in its own zone, as an instant's time.
func FormatTime(t time.Time) string { return strings.Replace(t.Format(timeLayout), ".", "", 1) }

// ParseTime reads an instant's time, which was written in the given zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	const seconds = len("yyyyMMddHHmmss")
	if len(text) == seconds { // as Hudi wrote them before 0.10
		text += "000"
	}
	if len(text) == seconds+3 {
		if parsed, err := time.ParseInLocation(timeLayout, text[:seconds]+"."+text[seconds:], zone); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, errs.New(errs.ErrInvalid, "%q is not a time of the form yyyyMMddHHmmssSSS", text)
}
