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

// tasksOf takes a group's files from the table itself where it can. A plan that
// left a log out would make a base file that hides the log for good.
func tasksOf(ctx context.Context, tx *commit.Tx, plan *timeline.CompactionPlan) ([]task, error) {
	current, err := tx.Slices(ctx)
	if err != nil {
		return nil, err
	}
	covered := map[filegroup.ID]filegroup.Slice{}
	for _, slice := range current {
		if slice.Base == nil || slice.Base.Instant < tx.Instant.Time {
			slice.Logs = slices.DeleteFunc(slice.Logs, func(log filegroup.File) bool {
				write, _ := tx.Timeline.Find(log.Instant) // an archived one is older than any plan
				return write.CompletionTime > tx.Instant.Time
			})
			covered[slice.ID] = slice
		}
	}
	tasks := make([]task, len(plan.Operations))
	for i, operation := range plan.Operations {
		slice, ok := covered[filegroup.ID{Partition: operation.Partition, FileID: operation.FileID}]
		if !ok { // a later write has rewritten or replaced the group
			if slice, err = plannedSlice(tx.Instant.Time, operation); err != nil {
				return nil, err
			}
		}
		tasks[i] = task{Slice: slice, megabytes: operation.Metrics[totalIO]}
	}
	return tasks, nil
}

func plannedSlice(instant string, operation timeline.CompactionOperation) (filegroup.Slice, error) {
	slice := filegroup.Slice{ID: filegroup.ID{Partition: operation.Partition, FileID: operation.FileID}}
	for _, name := range append([]string{operation.BaseFile}, operation.LogFiles...) {
		switch file, ok := filegroup.ParseFile(operation.Partition, path.Base(name)); {
		case name == "":
		case !ok || file.FileID != operation.FileID:
			return slice, errs.New(errs.ErrCorrupt, "the plan of compaction %s names %q, which is no file of group %s", instant, name, operation.FileID)
		case file.IsLog():
			slice.Logs = append(slice.Logs, file)
		default:
			slice.Base = &file
		}
	}
	slices.SortFunc(slice.Logs, filegroup.File.Compare)
	return slice, nil
}
