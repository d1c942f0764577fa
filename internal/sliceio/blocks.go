package sliceio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/storage"
)

// maxOpenLogs is how many of a slice's logs stay open between the reading of
// their headers and of their contents. The others are opened twice.
const maxOpenLogs = 32

// logSource is a log file whose blocks outlast its being closed and opened again.
type logSource struct {
	file   filegroup.File
	store  storage.Storage
	reader storage.Reader
}

func (s *logSource) ReadAt(p []byte, offset int64) (int, error) { return s.reader.ReadAt(p, offset) }

func (s *logSource) open(ctx context.Context) error {
	if s.reader != nil {
		return nil
	}
	reader, err := s.store.Open(ctx, s.file.Path())
	if err == nil {
		s.reader = reader
	}
	return err
}

func (s *logSource) close() {
	if s.reader != nil {
		_ = s.reader.Close()
		s.reader = nil
	}
}

func (s *logSource) fail(err error) error {
	return fmt.Errorf("log %s: %w", s.store.Location(s.file.Path()), err)
}

type loggedBlock struct {
	*logfile.Block
	source *logSource
}

// blockList gathers the blocks of a slice's logs that count, write by write.
type blockList struct {
	table    *Table
	instants []string
	blocks   map[string][]loggedBlock
}

// eachBlock visits the data and delete blocks that make up a slice, in the order
// in which they are merged. Every header is read first, since a later block may
// cancel or replace an earlier one.
func (t *Table) eachBlock(ctx context.Context, logs []filegroup.File, visit func(*logfile.Block, filegroup.File) error) error {
	list := blockList{table: t, blocks: map[string][]loggedBlock{}}
	sources := make([]logSource, len(logs))
	defer func() {
		for i := range sources {
			sources[i].close()
		}
	}()
	for i, log := range logs {
		sources[i] = logSource{file: log, store: t.Store}
		if err := list.addLog(ctx, &sources[i]); err != nil {
			return sources[i].fail(err)
		}
		if i >= maxOpenLogs {
			sources[i].close()
		}
	}
	blocks := list.ordered()
	for i, block := range blocks {
		err := block.source.open(ctx)
		if err == nil {
			err = visit(block.Block, block.source.file)
		}
		if err != nil {
			return block.source.fail(err)
		}
		if i+1 < len(blocks) && blocks[i+1].source != block.source {
			block.source.close()
		}
	}
	return nil
}

func (l *blockList) addLog(ctx context.Context, source *logSource) error {
	if err := source.open(ctx); err != nil {
		return err
	}
	// A plan that was made from the metadata table has not seen the file's real size.
	if size := source.reader.Size(); size < source.file.CommittedSize {
		return errs.New(errs.ErrMissing, "it is cut short, at %d of %d bytes; restore it from a copy", size, source.file.CommittedSize)
	}
	for block, err := range WholeBlocks(source, source.reader.Size(), source.file, l.table.Config.Version, l.table.Sees) {
		if err == nil {
			err = l.add(loggedBlock{block, source})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WholeBlocks is logfile.Blocks, less the torn bytes that no commit vouches for.
// Before table version 8 logs are appended to, so a commit's blocks may follow a failed write's.
func WholeBlocks(content io.ReaderAt, size int64, log filegroup.File, version int, counts func(instant string) bool) iter.Seq2[*logfile.Block, error] {
	return func(yield func(*logfile.Block, error) bool) {
		for block, err := range logfile.Blocks(content, size) {
			torn, isTorn := errors.AsType[*logfile.TornError](err)
			if isTorn && version < 8 && (torn.Offset >= log.CommittedSize || torn.Instant != "" && !counts(torn.Instant)) {
				continue
			}
			if !yield(block, err) {
				return
			}
		}
	}
}

// Sees reports whether the log blocks of an instant count.
func (t *Table) Sees(instant string) bool { return t.Visible == nil || t.Visible(instant) }

func (l *blockList) add(block loggedBlock) error {
	instant, log := block.Header[logfile.InstantTime], block.source.file
	ownLog := l.table.Config.Version >= 8 && instant == log.Instant
	switch {
	case block.Kind == logfile.Command:
		return l.rollBack(block)
	case instant == "" || strings.Trim(instant, "0123456789") != "", !ownLog && !l.table.Config.SharesLogs:
		return errs.New(errs.ErrCorrupt, "the block at offset %d names %q as its write", block.Offset, instant)
	case block.Kind == logfile.CDC, !ownLog && !l.table.Sees(instant):
		return nil
	}
	if l.blocks[instant] == nil {
		l.instants = append(l.instants, instant)
	}
	l.blocks[instant] = append(l.blocks[instant], block)
	return nil
}

func (l *blockList) rollBack(command loggedBlock) error {
	if kind := command.Header[logfile.CommandType]; kind != "0" {
		return errs.New(errs.ErrUnsupported, "offset %d: a command block of type %q is not supported", command.Offset, kind)
	}
	target := command.Header[logfile.TargetInstantTime]
	delete(l.blocks, target)
	l.instants = slices.DeleteFunc(l.instants, func(instant string) bool { return instant == target })
	return nil
}

// ordered puts the blocks of a log compaction in the place of the last write that it replaces.
func (l *blockList) ordered() []loggedBlock {
	var newestFirst [][]loggedBlock
	replacedBy, taken := map[string]string{}, map[string]bool{}
	for _, instant := range slices.Backward(l.instants) {
		final, replaced := replacedBy[instant]
		if !replaced {
			final = instant
		}
		if originals := l.blocks[instant][0].Header[logfile.CompactedBlockTimes]; originals != "" {
			for original := range strings.SplitSeq(originals, ",") {
				replacedBy[original] = final
			}
		} else if !taken[final] {
			newestFirst, taken[final] = append(newestFirst, l.blocks[final]), true
		}
	}
	slices.Reverse(newestFirst)
	return slices.Concat(newestFirst...)
}
