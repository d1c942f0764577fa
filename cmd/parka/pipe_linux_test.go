package main

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func newPipe(t *testing.T) (from, to *os.File) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = from.Close(), to.Close() })
	return from, to
}

// A reader such as pv moves a pipe's pages into another without copying them.
func TestBulkOutputStaysAsItWasWrittenWhileAReaderHoldsItsPages(t *testing.T) {
	from, to := newPipe(t)
	heldFrom, heldTo := newPipe(t)
	sent := make([]byte, 5*hugePage+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		defer to.Close()
		w, random := forBulk(to), rand.New(rand.NewPCG(1, 2))
		for rest := sent; len(rest) > 0; {
			part := bytes.Clone(rest[:min(len(rest), 100_000+random.IntN(1<<random.IntN(22)))])
			if n, err := w.Write(part); n != len(part) || err != nil {
				t.Errorf("wrote %d of %d bytes: %v", n, len(part), err)
			}
			clear(part)
			rest = rest[len(part):]
		}
	}()
	if _, err := unix.Splice(int(from.Fd()), nil, int(heldTo.Fd()), nil, 16<<10, 0); err != nil {
		t.Fatal(err)
	}
	later, _ := io.ReadAll(from)
	_ = heldTo.Close()
	if held, _ := io.ReadAll(heldFrom); len(held) == 0 || !bytes.Equal(append(held, later...), sent) {
		t.Errorf("the %d bytes that were held, and %d after them, differ from the %d sent", len(held), len(later), len(sent))
	}
}

func TestBulkOutputReportsAClosedPipe(t *testing.T) {
	from, to := newPipe(t)
	w := forBulk(to)
	_ = from.Close()
	if n, err := w.Write(make([]byte, 1<<20)); n != 0 || !errors.Is(err, syscall.EPIPE) {
		t.Errorf("wrote %d bytes: %v", n, err)
	}
}
