package kv

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// source is a base file or a log block, read in the order of its keys.
type source struct {
	location, instant string
	// cancels marks a command to forget the earlier blocks of instant.
	cancels bool

	cursor  *hfile.Cursor
	decoder *record.Decoder
	// deleted holds what remains of a delete block, which has no cursor.
	deleted [][]byte

	// key is nil at the end.
	key []byte
}

func (s *source) open(block *logfile.Block) error {
	if block.Kind != logfile.Delete {
		file, err := block.HFile()
		if err != nil {
			return err
		}
		s.cursor = file.Cursor()
		s.decoder, err = record.NewDecoder(block.Header[logfile.SchemaText])
		return err
	}
	for batch, err := range block.Deletes() {
		if err != nil {
			return err
		}
		keys := batch.Column(0).(*array.String)
		for row := range keys.Len() {
			s.deleted = append(s.deleted, []byte(keys.Value(row)))
		}
	}
	slices.SortFunc(s.deleted, bytes.Compare)
	return nil
}

func (s *source) skipTo(target []byte) error {
	if s.cursor != nil {
		return s.moved(s.cursor.SkipTo(target))
	}
	at, _ := slices.BinarySearchFunc(s.deleted, target, bytes.Compare)
	s.drop(at)
	return nil
}

// take lays the present record over r, and moves on.
func (s *source) take(r record.Record) (record.Record, error) {
	if s.cursor == nil {
		s.drop(1)
		return record.Record{Key: r.Key}, nil
	}
	newer, err := s.decoder.Decode(r.Key, s.cursor.Value())
	if err == nil {
		r, err = record.Merge(r, newer)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", s.location, err)
	}
	return r, s.moved(s.cursor.Next())
}

func (s *source) drop(count int) {
	if s.deleted, s.key = s.deleted[count:], nil; len(s.deleted) > 0 {
		s.key = s.deleted[0]
	}
}

func (s *source) moved(found bool) error {
	if s.key = nil; found {
		s.key = s.cursor.Key()
	}
	if err := s.cursor.Err(); err != nil {
		return fmt.Errorf("%s: %w", s.location, err)
	}
	return nil
}

// merge visits what stands of each key with one of the prefixes. Later sources are newer.
func merge(ctx context.Context, sources []*source, prefixes []string, visit func(record.Record) error) error {
	for _, prefix := range slices.Sorted(slices.Values(prefixes)) {
		for _, s := range sources {
			if err := s.skipTo([]byte(prefix)); err != nil {
				return err
			}
		}
		for key, ok := leastKey(sources); ok && strings.HasPrefix(key, prefix); key, ok = leastKey(sources) {
			if err := mergeKey(sources, key, visit); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func leastKey(sources []*source) (string, bool) {
	var least []byte
	for _, s := range sources {
		if s.key != nil && (least == nil || bytes.Compare(s.key, least) < 0) {
			least = s.key
		}
	}
	return string(least), least != nil
}

func mergeKey(sources []*source, key string, visit func(record.Record) error) (err error) {
	r := record.Record{Key: key}
	for _, s := range sources {
		for s.key != nil && string(s.key) == key {
			if r, err = s.take(r); err != nil {
				return err
			}
		}
	}
	if r.Kind == record.Deleted {
		return nil
	}
	return visit(r)
}
