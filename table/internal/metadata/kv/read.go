package kv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/metadata/record"
)

// Everything is the prefixes of a scan that leaves no record out.
var Everything = []string{""}

// Scan visits a partition's records whose keys have one of the prefixes, group by group.
func (t *Table) Scan(ctx context.Context, partition string, prefixes []string, visit func(record.Record) error) error {
	groups, err := t.groups(ctx, partition)
	if err == nil {
		err = t.vouch(ctx, partition, groups)
	}
	for i := 0; err == nil && i < len(groups); i++ {
		err = t.scanSlice(ctx, t.slice(groups[i], layout.EndOfTime), prefixes, visit)
	}
	return err
}

// GroupCount returns how many file groups a partition has.
func (t *Table) GroupCount(ctx context.Context, partition string) (int, error) {
	groups, err := t.groups(ctx, partition)
	return len(groups), err
}

// ScanGroup visits all records of one file group, in the order of their keys.
func (t *Table) ScanGroup(ctx context.Context, partition string, index int, visit func(record.Record) error) error {
	groups, err := t.groups(ctx, partition)
	if err == nil {
		err = t.vouch(ctx, partition, groups)
	}
	if err != nil || index >= len(groups) {
		return err
	}
	return t.scanSlice(ctx, t.slice(groups[index], layout.EndOfTime), Everything, visit)
}

func (t *Table) scanSlice(ctx context.Context, slice filegroup.Slice, prefixes []string, visit func(record.Record) error) error {
	return t.withSources(ctx, slice.Files(), func(sources []*source) error { return merge(ctx, sources, prefixes, visit) })
}

// withSources opens files for use, which gets their base file and the log blocks that count, oldest first.
func (t *Table) withSources(ctx context.Context, files []filegroup.File, use func([]*source) error) error {
	opened, found := make([]io.Closer, len(files)), make([][]*source, len(files))
	defer func() {
		for _, file := range opened {
			if file != nil {
				_ = file.Close()
			}
		}
	}()
	// The files outlive this loop, and so do not take its context.
	err := parallel.Each(ctx, requestsAtOnce, len(files), func(_ context.Context, i int) error {
		reader, err := t.Store.Open(ctx, pathOfFile(files[i]))
		if err != nil {
			return err
		}
		opened[i] = reader
		if found[i], err = t.sourcesOf(files[i], reader); err != nil {
			return fmt.Errorf("%s: %w", t.Store.Location(pathOfFile(files[i])), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var sources []*source
	for _, s := range slices.Concat(found...) {
		if s.cancels {
			sources = slices.DeleteFunc(sources, func(earlier *source) bool { return earlier.instant == s.instant })
		} else {
			sources = append(sources, s)
		}
	}
	return use(sources)
}

// smallFile is the size up to which a file is read in one request.
const smallFile = 1 << 20

func (t *Table) sourcesOf(file filegroup.File, reader storage.Reader) ([]*source, error) {
	content, size := io.ReaderAt(reader), reader.Size()
	if size <= smallFile {
		whole := make([]byte, size)
		if n, err := reader.ReadAt(whole, 0); n < len(whole) {
			return nil, err
		}
		content = bytes.NewReader(whole)
	}
	location := t.Store.Location(pathOfFile(file))
	if file.IsLog() {
		return t.sourcesOfLog(file, content, size, location)
	}
	base, err := hfile.Open(content, size)
	if err != nil {
		return nil, err
	}
	decoder, err := record.NewDecoder(base.Info()[schemaInfo])
	return []*source{{location: location, cursor: base.Cursor(), decoder: decoder}}, err
}

func (t *Table) sourcesOfLog(log filegroup.File, content io.ReaderAt, size int64, location string) (sources []*source, _ error) {
	for block, err := range sliceio.WholeBlocks(content, size, log, t.Version, t.counts) {
		if err != nil {
			return nil, err
		}
		s := &source{location: location, instant: block.Header[logfile.InstantTime]}
		switch {
		case block.Kind == logfile.Command:
			s.instant, s.cancels = block.Header[logfile.TargetInstantTime], true
		case !t.counts(s.instant), block.Header[logfile.CompactedBlockTimes] != "":
			continue // the blocks that a log compaction repeats are still in the slice
		default:
			if err := s.open(block); err != nil {
				return nil, err
			}
		}
		sources = append(sources, s)
	}
	return sources, nil
}
