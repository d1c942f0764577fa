package table

import "github.com/parkalake/parka/internal/progress"

// Progress is how far one stage of a call has come. See [Options].
type Progress struct {
	// Stage is a word for people, such as "writing" or "compacting". A call may have
	// several stages, and a write that loses a conflict goes through them again.
	Stage string
	// Unit is what Done and Total count: "rows", "bytes" or "files".
	Unit string
	// Total is 0 where it is not known.
	Done, Total int64
	// Ended marks the stage's last report, whether or not it succeeded.
	Ended bool
}

func watcher(callback func(Progress)) progress.Func {
	if callback == nil {
		return nil
	}
	return func(r progress.Report) { callback(Progress{r.Stage, string(r.Unit), r.Done, r.Total, r.Ended}) }
}
