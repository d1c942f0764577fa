package kv

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/internal/parallel"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// The write tokens of the log that opens a file group, which Hudi fixes, and of other files.
const (
	openingToken = "0-0-0"
	writeToken   = "0-0-1"
)

var (
	underLock = storage.CreateOptions{Scratch: layout.LockScratch}
	// once keeps a process that has lost the lock from replacing the log of another attempt at its instant.
	once = storage.CreateOptions{Scratch: layout.LockScratch, IfAbsent: true}
)

// Commit writes a delta commit, in place of any that an earlier attempt left at that time.
func (t *Table) Commit(ctx context.Context, lock Lock, time string, batches ...*Batch) error {
	if other, taken := t.Timeline.Find(time); taken && other.Action != timeline.DeltaCommit {
		return errs.New(errs.ErrOvertaken, "the metadata table has a %s of its own at %s", other.Action, time)
	}
	if err := t.Remove(ctx, lock, time); err != nil {
		return err
	}
	var logs []filegroup.File
	var contents []encodedLog
	for _, batch := range batches {
		placed, encoded, err := t.place(ctx, time, batch)
		if err != nil {
			return err
		}
		logs, contents = append(logs, placed...), append(contents, encoded...)
	}
	instant := timeline.Instant{Time: time, Action: timeline.DeltaCommit}
	if err := t.start(ctx, instant, timeline.Requested, timeline.Inflight); err != nil {
		return err
	}
	stats := make([]timeline.WriteStat, len(logs))
	err := parallel.Each(ctx, requestsAtOnce, len(logs), func(ctx context.Context, i int) error {
		log := contents[i]
		stats[i] = statOf(logs[i], logs[i].Instant, log.writes)
		stats[i].Updates, stats[i].Deletes = log.writes, log.deletes
		return storage.WriteFile(ctx, t.Store, pathOfFile(logs[i]), log.content, once)
	})
	if err != nil {
		return err
	}
	return t.complete(ctx, lock, instant, "UPSERT_PREPPED", stats)
}

// place names a log for each file group that has a share of the batch.
func (t *Table) place(ctx context.Context, time string, batch *Batch) (logs []filegroup.File, contents []encodedLog, _ error) {
	if len(batch.Records) == 0 {
		return nil, nil, nil
	}
	groups, err := t.groups(ctx, batch.Partition)
	if err != nil || batch.Building && len(groups) == 0 {
		return nil, nil, err
	}
	if err := t.checkNumbered(batch.Partition, groups); err != nil {
		return nil, nil, err
	}
	if err := t.encode(ctx, time, batch, len(groups)); err != nil {
		return nil, nil, err
	}
	for i, encoded := range batch.logs {
		if len(encoded.content) == 0 {
			continue
		}
		log, err := t.nextLog(ctx, groups[i], time)
		if err != nil {
			return nil, nil, err
		}
		log.Size = int64(len(encoded.content))
		logs, contents = append(logs, log), append(contents, encoded)
	}
	return logs, contents, nil
}

func (t *Table) nextLog(ctx context.Context, g group, time string) (filegroup.File, error) {
	log := filegroup.File{Partition: g.Partition, FileID: g.FileID, Instant: time, LogVersion: 1, Token: writeToken}
	if t.Version != 6 {
		return log, nil
	}
	// A version 6 log is named for the newest slice, which a pending compaction opens too.
	log.Instant, log.Token = "", layout.LogToken(time[:timeLength])
	for _, file := range t.slice(g, layout.EndOfTime).Files() {
		log.Instant = max(log.Instant, file.Instant)
	}
	for _, pending := range t.pendingCompactions() {
		planned, err := t.Timeline.PlannedFileIDs(ctx, pending)
		if err != nil {
			return log, err
		}
		if slices.Contains(planned[g.Partition], g.FileID) {
			log.Instant = max(log.Instant, pending.Time)
		}
	}
	for _, file := range g.files {
		if file.Instant == log.Instant {
			log.LogVersion = max(log.LogVersion, file.LogVersion+1)
		}
	}
	return log, nil
}

func statOf(file filegroup.File, previous string, writes int64) timeline.WriteStat {
	return timeline.WriteStat{
		FileID: file.FileID, Path: file.Path(), Partition: file.Partition, PrevCommit: previous,
		Writes: writes, Size: file.Size, LogVersion: int32(file.LogVersion),
	}
}

// start is durable before any file is written, or a crash could leave files that nobody undoes.
func (t *Table) start(ctx context.Context, instant timeline.Instant, states ...timeline.State) error {
	for _, instant.State = range states {
		if err := storage.WriteFile(ctx, t.Store, t.pathOf(instant), nil, underLock); err != nil {
			return err
		}
	}
	return t.Store.Sync(ctx, t.timelineFolder())
}

// complete makes the files durable, and then commits them.
func (t *Table) complete(ctx context.Context, lock Lock, instant timeline.Instant, operation string, stats []timeline.WriteStat) error {
	metadata := timeline.CommitMetadata{
		WriteStats: map[string][]timeline.WriteStat{}, Operation: operation, Compacted: instant.Action == timeline.Commit,
		Extra: map[string]string{"schema": t.format().Schema},
	}
	var folders []string
	for _, stat := range stats {
		metadata.WriteStats[stat.Partition] = append(metadata.WriteStats[stat.Partition], stat)
		folders = append(folders, path.Join(Root, stat.Partition))
	}
	if err := t.Store.Sync(ctx, slices.Compact(folders)...); err != nil {
		return err
	}
	content, err := timelinewrite.EncodeCommit(t.Version, timelinewrite.Commit{CommitMetadata: metadata})
	if err != nil {
		return err
	}
	if instant.State, instant.CompletionTime = timeline.Completed, instant.Time; t.Version != 6 {
		if instant.CompletionTime, err = t.nextTime(ctx, lock); err != nil {
			return err
		}
	}
	return lock.Prepare(ctx, t.pathOf(instant), content)
}

// nextTime returns a time that is later than all on either timeline.
func (t *Table) nextTime(ctx context.Context, lock Lock) (string, error) {
	newest := ""
	for _, instant := range t.Timeline.Instants() {
		newest = max(newest, instant.Time, instant.CompletionTime)
	}
	const patience = 10_000 // each try takes a millisecond
	for range patience {
		if time, err := lock.NextTime(ctx); err != nil || time > newest {
			return time, err
		}
	}
	return "", fmt.Errorf("clock skew: the metadata table has instant %s, which is yet to come here; "+
		"set the clocks and time zones of all its writers right, or wait", newest)
}

// OwnTime returns a time for a delta commit that records no instant of the data table.
func (t *Table) OwnTime(ctx context.Context, lock Lock) (string, error) {
	if t.Version != 6 {
		return t.nextTime(ctx, lock)
	}
	// Hudi 0.15 reads such a commit if its time has a suffix from 010 up.
	newest := firstTime
	for _, instant := range slices.Concat(t.Data.Instants(), t.Timeline.Instants()) {
		newest = max(newest, instant.Time)
	}
	stem := newest[:min(len(newest), timeLength)]
	if stem < firstTime+"1" {
		stem = firstTime
	}
	for suffix := 10; suffix < 1000; suffix++ {
		if time := fmt.Sprintf("%s%03d", stem, suffix); time > newest {
			return time, nil
		}
	}
	return "", errs.New(errs.ErrUnsupported, "the metadata table has no time left after %s; write to the table first", newest)
}
