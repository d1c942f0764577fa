package commit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/digest"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// record returns the content of the completed instant.
func (tx *Tx) record(ctx context.Context, now *Hold, result Result) ([]byte, error) {
	checkpoints, err := movedCheckpoints(ctx, now, result.Checkpoints)
	if err != nil {
		return nil, err
	}
	live, err := tx.digestAfter(ctx, now, result.Replaced)
	if err != nil {
		return nil, err
	}
	record := timelinewrite.Commit{
		CommitMetadata: timeline.CommitMetadata{
			WriteStats: map[string][]timeline.WriteStat{},
			Compacted:  tx.Instant.Action == timeline.Compaction,
			Operation:  result.Operation,
			Extra: map[string]string{
				snapshot.SchemaKey: cmp.Or(result.Schema, now.Schema).Avro(), snapshot.CheckpointsKey: checkpoints, digest.Key: live.Encode(),
			},
		},
		Joined: map[string]filegroup.Slice{},
	}
	maps.Copy(record.Extra, result.Extra)
	for _, stat := range result.Stats {
		record.WriteStats[stat.Partition] = append(record.WriteStats[stat.Partition], stat)
	}
	for _, output := range tx.written {
		if output.CapturesChanges() {
			record.ChangeFiles = append(record.ChangeFiles, output.File)
		} else if output.IsLog() && (tx.Config.Version == 6 || tx.Config.CapturesChanges()) {
			if !tx.Config.CapturesChanges() {
				output.joins.Logs = nil
			}
			record.Joined[output.Path()] = output.joins
		}
	}
	if tx.Instant.Action == timeline.ReplaceCommit || tx.Instant.Action == timeline.Clustering {
		record.ReplacedFileIDs = byPartition(result.Replaced)
	}
	return timelinewrite.EncodeCommit(tx.Config.Version, record)
}

func byPartition(groups []filegroup.ID) map[string][]string {
	fileIDs := map[string][]string{}
	for _, id := range groups {
		fileIDs[id.Partition] = append(fileIDs[id.Partition], id.FileID)
	}
	return fileIDs
}

func movedCheckpoints(ctx context.Context, now *Hold, steps []Checkpoint) (string, error) {
	checkpoints, err := now.Checkpoints(ctx)
	if err != nil {
		return "", err
	}
	for _, step := range steps {
		if stored := checkpoints[step.Name]; stored != step.From {
			return "", errs.New(errs.ErrConflict, "checkpoint %q is at %q, not %q: another writer has moved it; go on from where it is",
				step.Name, stored, step.From)
		}
		checkpoints[step.Name] = step.To
	}
	text, err := json.Marshal(checkpoints)
	return string(text), err
}

// maxReplacedInDigest keeps commits small. Past it, reads check every commit until a clean has run.
const maxReplacedInDigest = 2000

// digestAfter sums up the files that are live once the transaction has committed.
func (tx *Tx) digestAfter(ctx context.Context, now *Hold, replaced []filegroup.ID) (*digest.Record, error) {
	table := tx.Snapshot
	if !slices.Equal(now.Timeline.Commits(), tx.Timeline.Commits()) {
		table = now.Snapshot
	}
	current, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := table.Files(ctx)
	if err != nil {
		return nil, err
	}
	groups := map[filegroup.ID]filegroup.Slice{}
	for _, slice := range current {
		groups[slice.ID] = slice
	}
	for _, output := range tx.written {
		tx.addTo(groups, output.File, now.Timeline)
	}
	for _, id := range replaced {
		delete(groups, id)
	}
	record := &digest.Record{Sum: snapshot.SumOf(slices.Collect(maps.Values(groups)))}
	if gone := goneGroups(listed, groups, now.Timeline); len(gone) <= maxReplacedInDigest {
		record.Replaced = byPartition(gone)
	}
	for _, pending := range now.Timeline.Pending() {
		if pending.Action.WritesData() && pending.Time < tx.Instant.Time {
			record.Pending = append(record.Pending, pending.Time)
		}
	}
	return record, nil
}

// addTo gives a group one of the transaction's files, as package filegroup will find it.
func (tx *Tx) addTo(groups map[filegroup.ID]filegroup.Slice, file filegroup.File, line *timeline.Timeline) {
	id := filegroup.ID{Partition: file.Partition, FileID: file.FileID}
	slice, live := groups[id]
	switch {
	case file.CapturesChanges():
		return
	case file.IsLog():
		slice.Logs = append(slice.Logs, file)
	case tx.Instant.Action == timeline.Compaction && !live, slice.Base != nil && slice.Base.Instant > file.Instant:
		return // a later write has replaced or rewritten the group
	default:
		slice.Base = &file
		slice.Logs = slices.DeleteFunc(slice.Logs, func(log filegroup.File) bool {
			joined := log.Instant
			if write, _ := line.Find(log.Instant); tx.Config.Version != 6 {
				joined = max(joined, write.CompletionTime)
			}
			return joined < file.Instant
		})
	}
	groups[id] = slice
}

// goneGroups returns the groups that have committed files and yet are not live.
func goneGroups(listed []filegroup.File, live map[filegroup.ID]filegroup.Slice, line *timeline.Timeline) (gone []filegroup.ID) {
	seen := map[filegroup.ID]bool{}
	for _, file := range listed {
		id := filegroup.ID{Partition: file.Partition, FileID: file.FileID}
		if _, isLive := live[id]; !isLive && !seen[id] && line.Committed(file.WrittenBy()) {
			seen[id], gone = true, append(gone, id)
		}
	}
	return gone
}
