package commit

import (
	"context"
	"errors"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/timeline"
)

// nextLogOf names a version 6 log: for the slice that it joins, and after the logs that are there.
func nextLogOf(slice filegroup.Slice, instant string) filegroup.File {
	file := filegroup.File{Partition: slice.Partition, FileID: slice.FileID, Token: layout.LogToken(instant), LogVersion: 1}
	for _, stored := range slice.Files() {
		file.Instant = max(file.Instant, stored.Instant)
	}
	if slice.Planned != nil && slice.Planned.Action == timeline.Compaction {
		file.Instant = max(file.Instant, slice.Planned.Time)
	}
	if file.Instant == "" {
		file.Instant = instant
	}
	for _, log := range slice.Logs {
		if log.Instant == file.Instant {
			file.LogVersion = max(file.LogVersion, log.LogVersion+1)
		}
	}
	return file
}

// checkSlicesStand fails if a log is named for a compaction that has since been
// rolled back. No reader would look at that log.
func (tx *Tx) checkSlicesStand(line *timeline.Timeline) error {
	for _, output := range tx.written {
		if _, listed := line.Find(output.Instant); !listed && !line.Committed(output.Instant) {
			return Lost("compaction %s, which this write's log follows, was rolled back", output.Instant)
		}
	}
	return nil
}

// filesToRollBack returns the files that an instant wrote. A version 6 compaction
// must keep its plan if later logs are named for it.
func (h *Hold) filesToRollBack(ctx context.Context, failed timeline.Instant) (files []filegroup.File, keepPlan bool, err error) {
	all, err := filegroup.List(ctx, h.Store)
	if err != nil {
		return nil, false, err
	}
	for _, file := range all {
		written := file.WrittenBy() == failed.Time
		if h.Config.Version == 6 && file.IsLog() && layout.InstantOfToken(file.Token) == "" {
			if written, err = h.holdsOnly(ctx, file, failed.Time); err != nil {
				return nil, false, err
			}
		}
		if written {
			files = append(files, file)
		} else if file.Instant == failed.Time && failed.Action == timeline.Compaction {
			keepPlan = true
		}
	}
	return files, keepPlan, nil
}

// holdsOnly reports whether another engine's log is all the work of one instant.
func (h *Hold) holdsOnly(ctx context.Context, log filegroup.File, instant string) (bool, error) {
	source, err := h.Store.Open(ctx, log.Path())
	if err != nil {
		return false, err
	}
	defer source.Close()
	var writers []string
	for block, err := range logfile.Blocks(source, source.Size()) {
		if errors.Is(err, errs.ErrCorrupt) {
			break // where the write was cut off
		}
		if err != nil {
			return false, err
		}
		writers = append(writers, block.Header[logfile.InstantTime])
	}
	writers = slices.Compact(writers)
	if len(writers) > 1 && slices.Contains(writers, instant) {
		return false, errs.New(errs.ErrUnsupported,
			"rolling back a write that appended to the log %s is not supported; roll it back with Spark", h.Store.Location(log.Path()))
	}
	return slices.Contains(writers, instant), nil
}
