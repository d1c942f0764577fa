package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parkalake/parka/table"
)

// shown returns what is left on a terminal, where a carriage return goes back over the line.
func shown(s *screen) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := strings.Split(fmt.Sprint(s.to), "\n")
	for i, line := range lines {
		lines[i] = ""
		for over := range strings.SplitSeq(line, "\r") {
			lines[i] = over + lines[i][min(len(over), len(lines[i])):]
		}
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

func TestTheBarComesLateStaysBelowMessagesAndGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScreen(new(strings.Builder), func() int { return 80 }, false)
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := shown(s); got != want {
				t.Fatalf("the screen has\n%q, want\n%q", got, want)
			}
		}
		p := table.Progress{Stage: "writing", Unit: "rows", Done: 1_000_000, Total: 4_000_000}
		s.watch(p)
		after(400*time.Millisecond, "")
		after(1600*time.Millisecond, "writing [=====               ] 25% of 4M rows, 500k rows/s, 7s left")
		fmt.Fprintln(s, "warning: something")
		after(8*time.Second, "warning: something\nwriting [=====               ] 25% of 4M rows, 100k rows/s, 31s left")
		p.Ended = true
		s.watch(p)
		after(time.Second, "warning: something\n")
	})
}

func TestTheBarFitsAnyWidth(t *testing.T) {
	for _, p := range []table.Progress{
		{Stage: "compacting", Unit: "bytes", Done: 1 << 30, Total: 10 << 40}, {Stage: "reading", Unit: "rows", Done: 12345}, {Stage: "cleaning", Unit: "files", Total: 7},
	} {
		for width := range 120 {
			if line := (stage{Progress: p}).line(time.Minute, width); len(line) > width || width >= 79 && p.Total > 0 && p.Done > 0 && !strings.HasSuffix(line, " left") {
				t.Errorf("in %d columns: %q", width, line)
			}
		}
	}
}

func TestOnlyABrokenOutputEndsQuietly(t *testing.T) {
	a := &app{stderr: new(strings.Builder)}
	pipe, socket := &os.PathError{Op: "write", Err: syscall.EPIPE}, &net.OpError{Op: "write", Err: syscall.EPIPE}
	if a.exitCode(pipe) != 0 || a.exitCode(socket) != exitFailed {
		t.Error("a broken pipe must end with 0, and a broken connection with 1")
	}
}
