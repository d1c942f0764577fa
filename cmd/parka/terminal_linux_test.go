package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// onTerminal starts parka on a terminal of 80 columns. Wait returns all that it showed.
func onTerminal(t *testing.T, env []string, args ...string) (keyboard io.Writer, wait func() (string, int)) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { _ = master.Close() })
	check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer terminal.Close()
	command := exec.CommandContext(t.Context(), "parka", args...)
	command.Env = append(append(os.Environ(), "TERM=xterm", "NO_COLOR=", "PARKA_CACHE_DIR="+t.TempDir()), env...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(t, command.Start())
	return master, func() (string, int) {
		shown, _ := io.ReadAll(master) // it ends with an error once the process has gone
		_ = command.Wait()
		return string(shown), command.ProcessState.ExitCode()
	}
}

func TestColourOnATerminalUnlessRefused(t *testing.T) {
	for setting, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		_, wait := onTerminal(t, []string{setting}, "scan", t.TempDir())
		if shown, _ := wait(); strings.Contains(shown, "\x1b[") != want || !strings.Contains(shown, "no Hudi table") {
			t.Errorf("with %s: %q", setting, shown)
		}
	}
}

// The key is pressed once the write is on the timeline. Should the write win the
// race, it must have committed whole.
func TestCtrlCLeavesTheTableClean(t *testing.T) {
	const rows = 200_000
	folder := t.TempDir()
	table, input := filepath.Join(folder, "t"), filepath.Join(folder, "rows.csv")
	text := []byte("id,part\n")
	for id := range rows {
		text = fmt.Appendf(text, "%d,%d\n", id, id%50)
	}
	check(t, os.WriteFile(input, text, 0o600))
	run := func(args ...string) string {
		var out strings.Builder
		check(t, (&app{stdout: &out, stderr: io.Discard}).run(t.Context(), args))
		return strings.TrimSpace(out.String())
	}
	count := func(pattern string) int {
		found, _ := filepath.Glob(filepath.Join(table, pattern))
		return len(found)
	}
	run("create", table, "--like", input, "--key", "id", "--partition-by", "part")
	keyboard, wait := onTerminal(t, nil, "upsert", table, input)
	for deadline := time.Now().Add(time.Minute); count(".hoodie/timeline/*.inflight") == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_, _ = keyboard.Write([]byte{3}) // fails if the process has gone
	shown, code := wait()
	stored := run("scan", table, "--count")
	if code == 0 && stored == fmt.Sprint(rows) {
		return
	}
	left := count("part=*/*.parquet") + count(".hoodie/timeline/2*") + count(".hoodie/.*/2*") + count(".hoodie/lock")
	if code != exitFailed || !strings.Contains(shown, "interrupted") || stored != "0" || left > 0 {
		t.Errorf("exit %d with %s rows and %d files left: %s", code, stored, left, shown)
	}
}
