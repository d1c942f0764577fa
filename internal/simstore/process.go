package simstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"

	"github.com/parkalake/parka/storage"
)

// ErrKilled is what every call of a killed process gives.
var ErrKilled = errors.New("the process was killed")

// Op is a kind of storage call.
type Op string

// The storage calls. Deleting a folder is a Delete of the folder, which finds its
// files, and then a Delete of each.
const (
	Open        Op = "open"
	Read        Op = "read"
	Create      Op = "create"
	Write       Op = "write"
	Commit      Op = "commit"
	List        Op = "list"
	Delete      Op = "delete"
	Sync        Op = "sync"
	Claim       Op = "claim"
	ReadVersion Op = "read-version"
	Swap        Op = "swap"
)

// Call names a storage call. The path of a Sync is its folders, with spaces between.
type Call struct {
	Op   Op
	Path string
}

// A Hook stands in for each storage call, which takes effect if and when the hook
// runs do. Calls may reach it from several goroutines at once.
type Hook func(call Call, do func() error) error

// Process is one user of a world.
type Process struct {
	world  *World
	hook   Hook
	gate   *Gate
	number int
	killed bool
}

// Start returns a new process. The hook may be nil.
func (w *World) Start(hook Hook) *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &Process{world: w, hook: hook, number: len(w.processes)}
	w.processes = append(w.processes, p)
	return p
}

// Storage returns the world as this process sees it.
func (p *Process) Storage() storage.Storage {
	if p.world.isDisk {
		return disk{files{p}}
	}
	return objects{files{p}}
}

// Kill ends the process's claims and fails its later calls with [ErrKilled]. On a
// disk, the files that it was writing stay behind under temporary names.
func (p *Process) Kill() {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.kill()
}

func (p *Process) kill() {
	w := p.world
	p.killed = true
	maps.DeleteFunc(w.claims, func(_ *file, holder *Process) bool { return holder == p })
	for draft := range w.drafts {
		if draft.process == p {
			delete(w.drafts, draft)
			w.put(path.Join(draft.scratch, fmt.Sprintf(".%d-%s.tmp", p.number, digest([]byte(draft.path)))), draft.content, false)
		}
	}
}

// call runs effect with the world locked, unless the hook or the process's end forbids it.
func (p *Process) call(ctx context.Context, op Op, name string, effect func(*World) error) error {
	apply := func() error {
		if op != Sync && name != "" && !fs.ValidPath(name) {
			return p.pathError(op, name, fs.ErrInvalid)
		}
		return effect(p.world)
	}
	call := Call{op, name}
	if p.gate != nil && p.gate.holds(call) {
		return p.gate.hold(&Held{Call: call, Process: p, ctx: ctx, apply: apply})
	}
	do := func() error {
		p.world.mu.Lock()
		defer p.world.mu.Unlock()
		if p.killed {
			return ErrKilled
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return apply()
	}
	if p.hook == nil {
		return do()
	}
	return p.hook(call, do)
}

// Killed reports whether the process was killed.
func (p *Process) Killed() bool {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	return p.killed
}

func (p *Process) location(name string) string {
	if p.world.isDisk {
		return path.Join("/disk/table", name)
	}
	return "s3://" + path.Join("bucket/table", name)
}

func (p *Process) pathError(op Op, name string, err error) error {
	return &fs.PathError{Op: string(op), Path: p.location(name), Err: err}
}
