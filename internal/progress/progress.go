// Package progress counts long work for whoever is watching it.
//
// With nobody watching there is no meter, and every call on it costs a comparison.
package progress

import (
	"context"
	"sync"
)

// Unit is what a stage counts.
type Unit string

// The units.
const (
	Rows  Unit = "rows"
	Bytes Unit = "bytes"
	Files Unit = "files"
)

// Report is how far one stage has come.
type Report struct {
	// Stage is a word such as "reading".
	Stage string
	Unit  Unit
	// Total is 0 where it is not known.
	Done, Total int64
	// Ended marks the stage's last report, whether or not it succeeded.
	Ended bool
}

// Func watches. It may be nil.
type Func func(Report)

// Meter counts one stage. It is safe for concurrent use, and so is a nil one.
type Meter struct {
	watch Func
	// mu keeps a stage's reports in order.
	mu     sync.Mutex
	report Report
}

// Start begins a stage. Defer its End.
func (f Func) Start(stage string, unit Unit, total int64) *Meter {
	if f == nil {
		return nil
	}
	m := &Meter{watch: f, report: Report{Stage: stage, Unit: unit, Total: total}}
	f(m.report)
	return m
}

// Add counts finished work. Call it for a batch or a file, not for a row.
func (m *Meter) Add(done int64) { m.advance(done, false) }

// End closes the stage. Later calls do nothing.
func (m *Meter) End() { m.advance(0, true) }

func (m *Meter) advance(done int64, end bool) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.report.Ended {
		return
	}
	m.report.Done, m.report.Ended = m.report.Done+done, end
	if m.report.Total > 0 { // a total may be an estimate
		m.report.Done = min(m.report.Done, m.report.Total)
	}
	m.watch(m.report)
}

type key struct{}

// With carries a watcher to work that has no table, such as reading input files.
func With(ctx context.Context, watch Func) context.Context {
	return context.WithValue(ctx, key{}, watch)
}

// From returns the context's watcher, or nil.
func From(ctx context.Context) Func {
	watch, _ := ctx.Value(key{}).(Func)
	return watch
}
