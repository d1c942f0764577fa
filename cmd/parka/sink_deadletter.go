package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parkalake/parka/sink"
)

// openDeadLetter takes the flag's name for a file's if it looks like one, or if the source has no topics.
func (f *sinkFlags) openDeadLetter(ctx context.Context, source brokerSource) (deadLetter, error) {
	name := f.deadLetter
	if f.deadLetterTopic != "" {
		return source.DeadLetterTo(ctx, f.deadLetterTopic)
	} else if name == "" {
		return nil, nil
	}
	path, isURL := strings.CutPrefix(name, "file://")
	_, recorded := source.(fileSource)
	isPath := !strings.Contains(name, "://") && (recorded || strings.Contains(name, "/") || slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(name)))
	switch {
	case isURL || isPath:
	case recorded:
		return nil, usageError("--dead-letter %s: a file has no topics; name a file", name)
	default:
		return source.DeadLetterTo(ctx, name)
	}
	// A file that cannot be written is better found now than at the first bad record.
	if err := appendLines(path, nil); err != nil {
		return nil, err
	}
	return func(_ context.Context, rejected []sink.Rejected) error {
		var lines bytes.Buffer
		encoder := json.NewEncoder(&lines)
		encoder.SetEscapeHTML(false)
		for _, r := range rejected {
			if err := encoder.Encode(letterOf(r)); err != nil {
				return err
			}
		}
		return appendLines(path, lines.Bytes())
	}, nil
}

// letter is a line of a recording, so that a file of them can be replayed once the fault is mended.
type letter struct {
	Topic       string            `json:"topic"`
	Partition   int32             `json:"partition"`
	Offset      int64             `json:"offset"`
	Segment     int64             `json:"segment,omitempty"`
	Index       int32             `json:"index,omitempty"`
	Reason      string            `json:"reason"`
	TimestampMS int64             `json:"timestamp_ms,omitempty"`
	Key         []byte            `json:"key_base64"`
	Value       []byte            `json:"value_base64"`
	KeyBase64   bool              `json:"partition_key_b64_encoded,omitempty"`
	Headers     map[string][]byte `json:"headers,omitempty"`
	KeySchema   *sink.Schema      `json:"key_schema,omitempty"`
	ValueSchema *sink.Schema      `json:"value_schema,omitempty"`
}

func letterOf(rejected sink.Rejected) letter {
	r := rejected.Record
	l := letter{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Position.Offset, Segment: r.Position.Segment, Index: r.Position.Index,
		Reason: rejected.Reason.Error(), Key: r.Key, Value: r.Value, KeyBase64: r.KeyBase64, Headers: map[string][]byte{},
		KeySchema: r.KeySchema, ValueSchema: r.ValueSchema,
	}
	if !r.Time.IsZero() {
		l.TimestampMS = r.Time.UnixMilli()
	}
	for _, h := range r.Headers {
		l.Headers[h.Name] = h.Value
	}
	return l
}

// appendLines returns once the lines would outlast a crash. The file holds rows, so only its owner may read it.
func appendLines(path string, lines []byte) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		_, err = file.Write(lines)
		return err
	}
	// A crash may have left half a line, whose record comes again.
	last := []byte{'\n'}
	if _, err := file.ReadAt(last, max(info.Size()-1, 0)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...)
	}
	if _, err := file.Write(lines); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	_ = folder.Sync() // not every system can sync a folder
	return file.Sync()
}
