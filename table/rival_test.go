package table

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"

	"github.com/gofrs/flock"
)

// rivalVariable has the test binary be the rival.
const rivalVariable = "PARKA_TEST_RIVAL"

// rival is another process, which takes and gives up file locks when told. It ends with this one.
type rival struct {
	mu      sync.Mutex
	orders  io.Writer
	answers io.Reader
}

var theRival = sync.OnceValue(func() *rival {
	command := exec.Command(must(os.Executable())) //nolint:noctx // it serves every test
	command.Env = append(os.Environ(), rivalVariable+"=1")
	r := &rival{orders: must(command.StdinPipe()), answers: must(command.StdoutPipe())}
	must(0, command.Start())
	return r
})

// toggle has the rival give up a lock or try to take it, and reports whether it has it.
func (r *rival) toggle(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	must(fmt.Fprintln(r.orders, path))
	var answer [1]byte
	must(io.ReadFull(r.answers, answer[:]))
	return answer[0] == 't'
}

func holdLocks(orders io.Reader, answers io.Writer) {
	locks := map[string]*flock.Flock{}
	for lines := bufio.NewScanner(orders); lines.Scan(); {
		path := lines.Text()
		if held := locks[path]; held != nil {
			must(0, held.Unlock())
			delete(locks, path)
		} else {
			lock := flock.New(path)
			if taken, _ := lock.TryLock(); taken { // the folder may not be there yet
				locks[path] = lock
			}
		}
		must(fmt.Fprintf(answers, "%.1s", fmt.Sprint(locks[path] != nil)))
	}
}
