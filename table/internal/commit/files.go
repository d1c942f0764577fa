package commit

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

// Output is a data file that a transaction is about to write.
type Output struct {
	filegroup.File
	// Replaces is the base file that this one is a rewrite of, if any.
	Replaces *filegroup.File
	// joins is the slice that a log joins.
	joins filegroup.Slice
}

// writeToken is the same for every file, so that a repeated task names its output alike.
const writeToken = "0-0-0"

// BaseFile names the transaction's base file for a group.
func (tx *Tx) BaseFile(old filegroup.Slice) Output {
	file := filegroup.File{Partition: old.Partition, FileID: old.FileID, Instant: tx.Instant.Time, Token: writeToken, Format: tx.Config.BaseFormat}
	return Output{File: file, Replaces: old.Base}
}

// LogFile names the transaction's log file for a slice. For a group that the
// transaction opens or gives a new base file, pass a slice without files.
func (tx *Tx) LogFile(slice filegroup.Slice) Output {
	if tx.Config.Version == 6 {
		return Output{File: nextLogOf(slice, tx.Instant.Time), joins: slice}
	}
	return Output{File: filegroup.File{Partition: slice.Partition, FileID: slice.FileID, Instant: tx.Instant.Time, Token: writeToken, LogVersion: 1}, joins: slice}
}

// ChangeFile names the change data capture file that goes with a group's new base
// file. The commit lists it by itself, so its WriteStat is not needed.
func (tx *Tx) ChangeFile(group filegroup.ID) Output {
	file, _ := filegroup.ParseFile(group.Partition, tx.LogFile(filegroup.Slice{ID: group}).Name()+".cdc")
	return Output{File: file}
}

// smallWritesAtOnce lets the file system fold their syncs together.
const smallWritesAtOnce = 16

// Announce makes the instant, a marker for each output and its partition durable.
// It must come before the outputs are written: Spark rolls back only marked files.
func (tx *Tx) Announce(ctx context.Context, outputs []Output) error {
	var partitions []string
	seen := map[string]bool{}
	for _, output := range outputs {
		tx.announced = append(tx.announced, output)
		if !seen[output.Partition] {
			seen[output.Partition], partitions = true, append(partitions, output.Partition)
			tx.unsynced = append(tx.unsynced, path.Join(markersOf(tx.Instant.Time), output.Partition))
		}
	}
	tx.unsynced = append(tx.unsynced, layout.Claims)
	err := parallel.Each(ctx, smallWritesAtOnce, len(outputs)+len(partitions), func(ctx context.Context, i int) error {
		if i < len(outputs) {
			return tx.mark(ctx, outputs[i])
		}
		return tx.makePartition(ctx, partitions[i-len(outputs)])
	})
	if err == nil && tx.env.claimer() != nil {
		err = tx.checkFolderNames(ctx, outputs)
	}
	if err == nil {
		err = tx.Store.Sync(ctx, tx.unsynced...)
	}
	tx.unsynced = append(tx.unsynced[:0], retention.Partitions(filesOf(tx.announced))...)
	return err
}

func (tx *Tx) mark(ctx context.Context, output Output) error {
	kind := ".marker.CREATE"
	if output.Replaces != nil {
		kind = ".marker.MERGE"
	} else if output.IsLog() && !output.CapturesChanges() && tx.Config.Version == 6 {
		kind = ".marker.APPEND"
	}
	marker := path.Join(markersOf(tx.Instant.Time), output.Path()+kind)
	return storage.WriteFile(ctx, tx.Store, marker, nil, storage.CreateOptions{Scratch: scratchOf(tx.Instant.Time)})
}

func (tx *Tx) makePartition(ctx context.Context, partition string) error {
	marker := path.Join(partition, layout.PartitionMarker)
	if _, err := storage.ReadFile(ctx, tx.Store, marker); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	depth := 0
	if partition != "" {
		depth = strings.Count(partition, "/") + 1
	}
	content := fmt.Appendf(nil, "#partition metadata\ncommitTime=%s\npartitionDepth=%d\n", tx.Instant.Time, depth)
	err := storage.WriteFile(ctx, tx.Store, marker, content, storage.CreateOptions{IfAbsent: true, Scratch: scratchOf(tx.Instant.Time)})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// checkFolderNames refuses a new group whose folder the file system knows by another
// spelling, as macOS and Windows do for names that differ only in case.
func (tx *Tx) checkFolderNames(ctx context.Context, outputs []Output) error {
	listed, folders := map[string]bool{}, map[string]bool{}
	for _, output := range outputs {
		for folder := output.Partition; !output.IsLog() && output.Replaces == nil && folder != ""; {
			parent := folder[:max(0, strings.LastIndexByte(folder, '/'))]
			if !listed[parent] {
				entries, err := tx.Store.List(ctx, parent)
				if err != nil {
					return err
				}
				for _, entry := range entries {
					folders[path.Join(parent, entry.Name)] = true
				}
				listed[parent] = true
			}
			if !folders[folder] {
				return &errs.InputError{
					Column: tx.Config.Partition[min(strings.Count(folder, "/"), len(tx.Config.Partition)-1)],
					Cause:  fmt.Sprintf("this file system cannot tell partition %q from one that differs in case", folder),
					Remedy: "spell the values alike, or keep the table on a case-sensitive volume",
				}
			}
			folder = parent
		}
	}
	return nil
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// Write makes an announced output from what fill writes, and returns the start of
// its entry in the commit. The file appears whole or not at all. Several
// goroutines may call Write.
func (tx *Tx) Write(ctx context.Context, output Output, fill func(io.Writer) error) (timeline.WriteStat, error) {
	stat := timeline.WriteStat{
		FileID: output.FileID, Path: output.Path(), Partition: output.Partition, PrevCommit: "null", LogVersion: int32(output.LogVersion),
	}
	if output.IsLog() {
		stat.PrevCommit = output.Instant
	} else if output.Replaces != nil {
		stat.PrevCommit, stat.PrevBaseFile = output.Replaces.Instant, output.Replaces.Name()
	}
	file, err := tx.Store.Create(ctx, output.Path(), storage.CreateOptions{IfAbsent: true, Scratch: scratchOf(tx.Instant.Time)})
	if err != nil {
		return stat, err
	}
	defer file.Abort()
	buffered := writeBuffers.Get().(*bufio.Writer)
	defer writeBuffers.Put(buffered)
	defer buffered.Reset(nil)
	buffered.Reset(counter{file, &stat.Size})
	if err := fill(buffered); err != nil {
		return stat, err
	}
	if err := buffered.Flush(); err != nil {
		return stat, err
	}
	if err = file.Commit(); errors.Is(err, fs.ErrExist) && tx.planned {
		stat.Size, err = tx.sizeOf(ctx, output) // an earlier run of the plan wrote the same rows
	}
	if err == nil {
		output.Size = stat.Size
		tx.writing.Lock()
		defer tx.writing.Unlock()
		tx.written = append(tx.written, output)
	}
	return stat, err
}

func (tx *Tx) sizeOf(ctx context.Context, output Output) (int64, error) {
	file, err := tx.Store.Open(ctx, output.Path())
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Size(), nil
}

type counter struct {
	io.Writer
	bytes *int64
}

func (c counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	*c.bytes += int64(n)
	return n, err
}
