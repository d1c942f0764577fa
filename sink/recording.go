package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/parallel"
)

// Recording returns a source that reads a file of recorded messages, or the "records.jsonl"
// of a folder. Each line is a JSON object with "topic", "partition", "offset", "key_base64",
// "value_base64" and perhaps "timestamp_ms" and "headers", whose values are Base64 too.
// A Pulsar message may have "partition_key_b64_encoded", and a "schema_version" N
// whose schema is in "schemas/N.json" beside the file.
func Recording(path string) Source { return &recording{path: path} }

type recording struct {
	path    string
	schemas sync.Map
}

func (*recording) Acknowledge(context.Context, string, Positions) error { return nil }

func (r *recording) Read(ctx context.Context, feed *Feed) error {
	path := r.path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "records.jsonl")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = file.Close() }) // which ends a read from a pipe
	var lines int64
	for block, err := range parallel.Ordered(ctx, 0, r.blocks(file, filepath.Dir(path))) {
		if err == nil {
			err = feed.Add(ctx, block.records...)
		}
		if lines += block.lines; err == nil && block.fault != nil {
			err = &errs.InputError{File: path, Line: lines + 1, Cause: block.fault.Error()}
		}
		if err != nil {
			cancel()
			return err
		}
	}
	return nil
}

// block is the records of some lines, up to any that is faulty.
type block struct {
	records []Record
	lines   int64
	fault   error
}

// blocks yields whole lines as soon as they can be read, so that a pipe works too.
func (r *recording) blocks(file *os.File, folder string) iter.Seq2[parallel.Task[block], error] {
	const size, longest = 512 << 10, 256 << 20
	return func(yield func(parallel.Task[block], error) bool) {
		var rest []byte
		spare := make(chan []byte, 16)
		for ended := false; !ended; {
			if cap(rest)-len(rest) < size/2 {
				rest = slices.Grow(rest, max(size, len(rest)/2))
			}
			n, err := file.Read(rest[len(rest):cap(rest)])
			if ended = errors.Is(err, io.EOF); len(rest) > longest {
				err = &errs.InputError{File: file.Name(), Cause: fmt.Sprintf("a line is longer than %d MiB", longest>>20)}
			}
			if err != nil && !ended {
				yield(nil, err)
				return
			}
			rest = rest[:len(rest)+n]
			end := len(rest)
			if !ended {
				last := bytes.LastIndexByte(rest[end-n:], '\n')
				if last < 0 {
					continue
				}
				end += last + 1 - n
			}
			lines := rest[:end]
			rest = append(take(spare), rest[end:]...)
			if !yield(func(_ context.Context, emit func(block) error) error {
				parsed := r.parse(lines, folder)
				give(spare, lines)
				return emit(parsed)
			}, nil) {
				return
			}
		}
	}
}

// take and give pass buffers round, without waiting for one or for room.
func take(spare chan []byte) []byte {
	select {
	case buffer := <-spare:
		return buffer[:0]
	default:
		return nil
	}
}

func give(spare chan []byte, buffer []byte) {
	select {
	case spare <- buffer:
	default:
	}
}

func (r *recording) parse(lines []byte, folder string) (b block) {
	parser := lineParser{decoded: make([]byte, 0, len(lines)*3/4)}
	b.records = make([]Record, 0, bytes.Count(lines, []byte{'\n'})+1)
	for line := range bytes.Lines(lines) {
		if len(bytes.TrimSpace(line)) > 0 {
			record, version, err := parser.parse(line)
			if err == nil && version != "" {
				record.ValueSchema, err = r.schema(folder, version)
			}
			if b.fault = err; err != nil {
				break
			}
			b.records = append(b.records, record)
		}
		b.lines++
	}
	return b
}

func (r *recording) schema(folder, version string) (*Schema, error) {
	known, ok := r.schemas.Load(version)
	if !ok {
		reply, err := os.ReadFile(filepath.Join(folder, "schemas", version+".json"))
		if err != nil {
			return nil, fmt.Errorf("its schema: %w", err)
		}
		known, _ = r.schemas.LoadOrStore(version, &Schema{Format: Pulsar, Definition: string(reply)})
	}
	return known.(*Schema), nil
}
