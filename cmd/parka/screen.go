package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/parkalake/parka/table"
)

const (
	// barDelay keeps the bar off quick commands.
	barDelay = 500 * time.Millisecond
	barEvery = 100 * time.Millisecond
)

// screen is standard error on a terminal: messages, and below them a bar for the
// stage that began last. It is safe for concurrent use.
type screen struct {
	to     io.Writer
	width  func() int
	colour bool

	mu     sync.Mutex
	stages []stage
	// next is when the bar may be drawn, and drawn how much of the line it has.
	next  time.Time
	drawn int
	timer *time.Timer
}

// onScreen returns a file as a screen if it is a terminal that can redraw a line.
func onScreen(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return file
	}
	// A Windows console takes no escape codes unless it is asked to.
	return newScreen(file, func() int { return widthOf(file) }, os.Getenv("NO_COLOR") == "" && runtime.GOOS != "windows")
}

func newScreen(to io.Writer, width func() int, colour bool) *screen {
	return &screen{to: to, width: width, colour: colour, next: time.Now().Add(barDelay)}
}

func widthOf(file *os.File) int {
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return pageWidth
}

var labelColours = map[string]string{"parka": "1;31", "problem": "1;31", "warning": "33", "note": "2"}

// Write prints a message in the bar's place. The bar comes back below it.
func (s *screen) Write(message []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw("")
	if label, rest, _ := bytes.Cut(message, []byte(": ")); s.colour && labelColours[string(label)] != "" {
		_, err := fmt.Fprintf(s.to, "\x1b[%sm%s:\x1b[0m %s", labelColours[string(label)], label, rest)
		return len(message), err
	}
	return s.to.Write(message)
}

func (s *screen) watch(p table.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch at := slices.IndexFunc(s.stages, func(other stage) bool { return other.Stage == p.Stage }); {
	case at >= 0 && p.Ended:
		s.stages = slices.Delete(s.stages, at, at+1)
		s.draw("")
	case at >= 0:
		s.stages[at].Progress = p
	case !p.Ended:
		s.stages = append(s.stages, stage{p, time.Now()})
	}
	if s.timer == nil && len(s.stages) > 0 {
		s.timer = time.AfterFunc(max(time.Until(s.next), barEvery), s.tick)
	}
}

func (s *screen) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.stages) == 0 {
		s.timer = nil
		return
	}
	newest := s.stages[len(s.stages)-1]
	s.draw(newest.line(time.Since(newest.began), s.width()-1))
	s.timer.Reset(barEvery)
}

// draw covers the old bar with spaces, which needs no escape code.
func (s *screen) draw(bar string) {
	if s.drawn > 0 || bar != "" {
		fmt.Fprint(s.to, "\r", bar, strings.Repeat(" ", max(0, s.drawn-len(bar))), "\r")
	}
	s.drawn = len(bar)
}
