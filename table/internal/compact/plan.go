package compact

import (
	"context"
	"path"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

const totalIO = "TOTAL_IO_MB"

func needsPlan(slice filegroup.Slice) bool { return len(slice.Logs) > 0 && slice.Planned == nil }

// newPlan returns nil if there is nothing to compact.
func newPlan(ctx context.Context, table *snapshot.Snapshot) (*timeline.CompactionPlan, error) {
	current, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	var plan timeline.CompactionPlan
	for _, slice := range current {
		if needsPlan(slice) {
			plan.Operations = append(plan.Operations, operationFor(slice))
		}
	}
	if len(plan.Operations) == 0 {
		return nil, nil
	}
	return &plan, nil
}

func operationFor(slice filegroup.Slice) timeline.CompactionOperation {
	operation := timeline.CompactionOperation{Partition: slice.Partition, FileID: slice.FileID, BaseInstant: slice.Logs[0].Instant}
	var baseBytes, logBytes float64
	if slice.Base != nil {
		operation.BaseInstant, operation.BaseFile, baseBytes = slice.Base.Instant, slice.Base.Name(), float64(slice.Base.Size)
	}
	for _, log := range slice.Logs {
		operation.LogFiles, logBytes = append(operation.LogFiles, log.Name()), logBytes+float64(log.Size)
	}
	const megabyte = 1 << 20
	operation.Metrics = map[string]float64{
		"TOTAL_LOG_FILES":      float64(len(slice.Logs)),
		"TOTAL_LOG_FILES_SIZE": logBytes, // Spark cannot execute a plan without this one
		"TOTAL_IO_READ_MB":     (baseBytes + logBytes) / megabyte,
		"TOTAL_IO_WRITE_MB":    baseBytes / megabyte,
		totalIO:                (2*baseBytes + logBytes) / megabyte,
	}
	return operation
}

// task is one operation of a plan.
type task struct {
	filegroup.Slice
	megabytes float64
}

func tasksOf(tx *commit.Tx, plan *timeline.CompactionPlan) ([]task, error) {
	tasks := make([]task, len(plan.Operations))
	for i, operation := range plan.Operations {
		tasks[i] = task{Slice: filegroup.Slice{ID: filegroup.ID{Partition: operation.Partition, FileID: operation.FileID}}, megabytes: operation.Metrics[totalIO]}
		for _, name := range append([]string{operation.BaseFile}, operation.LogFiles...) {
			switch file, ok := filegroup.ParseFile(operation.Partition, path.Base(name)); {
			case name == "":
			case !ok || file.FileID != operation.FileID:
				return nil, errs.New(errs.ErrCorrupt, "the plan of compaction %s names %q, which is no file of group %s", tx.Instant.Time, name, operation.FileID)
			case !file.IsLog():
				tasks[i].Base = &file
			case tx.Timeline.Committed(file.Instant): // it may have been rolled back since
				tasks[i].Logs = append(tasks[i].Logs, file)
			}
		}
		slices.SortFunc(tasks[i].Logs, filegroup.File.Compare)
	}
	return tasks, nil
}
