package compact

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/timeline"
)

const totalIO = "TOTAL_IO_MB"

// logOverhead is what opening a log costs a read, in bytes read.
const logOverhead = 32 << 10

// Weigh returns the bytes of a slice, and what its logs add to each read of it.
func Weigh(slice filegroup.Slice) (size, burden int64) {
	for _, log := range slice.Logs {
		size, burden = size+log.Size, burden+log.Size+logOverhead
	}
	if slice.Base != nil {
		size += slice.Base.Size
	}
	return size, burden
}

// choose returns the slices for a new plan. Under a budget it takes first those
// that relieve reads the most for the bytes that they cost.
func choose(current []filegroup.Slice, options Options) []filegroup.Slice {
	chosen := slices.DeleteFunc(slices.Clone(current), func(s filegroup.Slice) bool {
		return len(s.Logs) == 0 || s.Planned != nil || options.Pick != nil && !options.Pick(s)
	})
	if options.MaxBytes == 0 {
		return chosen
	}
	benefit := func(slice filegroup.Slice) float64 {
		size, burden := Weigh(slice)
		return float64(burden) / float64(size+int64(len(slice.Logs)+1)*logOverhead)
	}
	slices.SortStableFunc(chosen, func(a, b filegroup.Slice) int { return cmp.Compare(benefit(b), benefit(a)) })
	var within []filegroup.Slice
	left := options.MaxBytes
	for _, slice := range chosen {
		if size, _ := Weigh(slice); size <= left {
			within, left = append(within, slice), left-size
		}
	}
	if len(within) == 0 {
		return chosen[:min(1, len(chosen))]
	}
	return within
}

func planOf(chosen []filegroup.Slice) *timeline.CompactionPlan {
	plan := new(timeline.CompactionPlan)
	for _, slice := range chosen {
		operation := timeline.CompactionOperation{
			Partition: slice.Partition, FileID: slice.FileID, BaseInstant: slice.Files()[0].Instant, Metrics: timelinewrite.SliceMetrics(slice),
		}
		if slice.Base != nil {
			operation.BaseFile = slice.Base.Name()
		}
		for _, log := range slice.Logs {
			operation.LogFiles = append(operation.LogFiles, log.Name())
		}
		plan.Operations = append(plan.Operations, operation)
	}
	return plan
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
				if tx.Config.Version == 6 { // a later write has named its log for the plan
					return log.Instant >= tx.Instant.Time
				}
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
