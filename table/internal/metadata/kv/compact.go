package kv

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/metadata/record"
	"github.com/parkalake/parka/timeline"
)

func (t *Table) pendingCompactions() []timeline.Instant {
	return slices.DeleteFunc(t.Timeline.Pending(), func(i timeline.Instant) bool { return i.Action != timeline.Compaction })
}

// Unfinished reports whether a compaction has been planned and not completed.
func (t *Table) Unfinished() bool { return len(t.pendingCompactions()) > 0 }

// Blocker returns the time of a pending instant of the data table that a compaction must wait for, or "".
func (t *Table) Blocker() string {
	commits := t.Timeline.Commits()
	for _, pending := range t.Data.Pending() {
		recorded, _ := t.Timeline.Find(pending.Time)
		// Version 6 would archive an earlier instant while its records were still in a log.
		earlier := t.Version == 6 && len(commits) > 0 && pending.Time <= commits[len(commits)-1].Time
		if recorded.State == timeline.Completed || earlier || pending.Action == "indexing" {
			return pending.Time
		}
	}
	return ""
}

// Compact finishes any compaction that was left pending, and then folds the logs of
// the partitions into new base files. With all set, groups without logs get one too.
// There must be no Blocker.
func (t *Table) Compact(ctx context.Context, lock Lock, partitions []string, all bool) error {
	if err := t.removeAbandoned(ctx, lock); err != nil {
		return err
	}
	for _, pending := range t.pendingCompactions() {
		if err := t.execute(ctx, lock, pending, partitions); err != nil {
			return err
		}
	}
	plan, err := t.plan(ctx, partitions, all)
	if err != nil || len(plan.Operations) == 0 {
		return err
	}
	instant := timeline.Instant{Action: timeline.Compaction}
	if commits := t.Timeline.Commits(); t.Version == 6 {
		instant.Time = commits[len(commits)-1].Time + "001"
	} else if instant.Time, err = t.nextTime(ctx, lock); err != nil {
		return err
	}
	content, err := timelinewrite.EncodeCompactionPlan(plan)
	if err != nil {
		return err
	}
	if err := lock.Prepare(ctx, t.pathOf(instant), content); err != nil {
		return err
	}
	if err := t.Load(ctx); err != nil {
		return err
	}
	return t.execute(ctx, lock, instant, partitions)
}

func (t *Table) plan(ctx context.Context, partitions []string, all bool) (*timeline.CompactionPlan, error) {
	plan := new(timeline.CompactionPlan)
	for _, partition := range partitions {
		groups, err := t.groups(ctx, partition)
		if err != nil {
			return nil, err
		}
		for _, g := range groups {
			// A data instant is archived only once a compaction has passed it, so there is always one to plan.
			if slice := t.slice(g, layout.EndOfTime); len(slice.Logs) > 0 || slice.Base != nil && (all || partition == Files && t.Backlog() > 0) {
				plan.Operations = append(plan.Operations, operationOf(slice))
			}
		}
	}
	return plan, nil
}

func operationOf(slice filegroup.Slice) timeline.CompactionOperation {
	operation := timeline.CompactionOperation{
		Partition: slice.Partition, FileID: slice.FileID, BaseInstant: slice.Files()[0].Instant, LogFiles: []string{},
	}
	if slice.Base != nil {
		operation.BaseFile = slice.Base.Name()
	}
	var size int64
	for _, log := range slice.Logs {
		operation.LogFiles, size = append(operation.LogFiles, log.Name()), size+log.Size
	}
	operation.Metrics = map[string]float64{"TOTAL_LOG_FILES_SIZE": float64(size), "TOTAL_LOG_FILES": float64(len(slice.Logs))}
	return operation
}

// execute runs a plan, whoever made it, for those of its partitions that have not been dropped.
func (t *Table) execute(ctx context.Context, lock Lock, pending timeline.Instant, partitions []string) error {
	planned, err := t.Timeline.PlannedFileIDs(ctx, pending)
	if err != nil {
		return err
	}
	maps.DeleteFunc(planned, func(partition string, _ []string) bool { return !slices.Contains(partitions, partition) })
	inputs, leftovers, err := t.inputs(ctx, pending.Time, planned)
	if err != nil {
		return err
	}
	if err := lock.Confirm(ctx); err != nil {
		return err
	}
	if err := t.deleteFiles(ctx, leftovers); err != nil {
		return err
	}
	if err := t.start(ctx, pending, timeline.Inflight); err != nil {
		return err
	}
	stats := make([]timeline.WriteStat, len(inputs))
	err = parallel.Each(ctx, t.Threads, len(inputs), func(ctx context.Context, i int) (err error) {
		stats[i], err = t.writeBase(ctx, inputs[i].ID, pending.Time, func(add func(record.Record) error) error {
			return t.scanSlice(ctx, inputs[i], Everything, add)
		})
		if base := inputs[i].Base; base != nil {
			stats[i].PrevCommit, stats[i].PrevBaseFile = base.Instant, base.Name()
		}
		return err
	})
	if err == nil {
		err = t.complete(ctx, lock, timeline.Instant{Time: pending.Time, Action: timeline.Commit}, "COMPACT", stats)
	}
	if err != nil {
		return err
	}
	return t.Load(ctx)
}

// inputs returns the slices that a compaction folds, and what earlier attempts at it wrote.
func (t *Table) inputs(ctx context.Context, time string, planned map[string][]string) (inputs []filegroup.Slice, leftovers []filegroup.File, _ error) {
	for _, partition := range slices.Sorted(maps.Keys(planned)) {
		groups, err := t.groups(ctx, partition)
		if err == nil {
			err = t.vouch(ctx, partition, groups)
		}
		if err != nil {
			return nil, nil, err
		}
		for _, g := range groups {
			if slices.Contains(planned[partition], g.FileID) {
				inputs = append(inputs, t.slice(g, time))
			}
			leftovers = append(leftovers, slices.DeleteFunc(g.files, func(file filegroup.File) bool { return file.IsLog() || file.Instant != time })...)
		}
	}
	return inputs, leftovers, nil
}

// writeBase writes the records that fill adds, in the order of their keys.
func (t *Table) writeBase(
	ctx context.Context, id filegroup.ID, time string, fill func(add func(record.Record) error) error,
) (timeline.WriteStat, error) {
	base := filegroup.File{Partition: id.Partition, FileID: id.FileID, Instant: time, Token: writeToken, Format: "hfile"}
	file, err := t.Store.Create(ctx, pathOfFile(base), underLock)
	if err != nil {
		return timeline.WriteStat{}, err
	}
	defer file.Abort()
	writer := t.newWriter(counter{file, &base.Size})
	if err := fill(writer.add); err != nil {
		return timeline.WriteStat{}, err
	}
	if err := writer.close(); err != nil {
		return timeline.WriteStat{}, err
	}
	return statOf(base, "null", writer.count), file.Commit()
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
