package compact

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/parkalake/parka/timeline"
)

// weightOf is the bytes that an operation reads. Spark rounds its megabytes down,
// but gives the bytes of the logs.
func weightOf(operation timeline.CompactionOperation) float64 {
	weight := 0.0
	for _, bytes := range []float64{operation.Metrics["TOTAL_IO_READ_MB"] * (1 << 20), operation.Metrics["TOTAL_LOG_FILES_SIZE"]} {
		if bytes > weight { // unlike max, this passes over NaN
			weight = bytes
		}
	}
	return weight + 1
}

// split returns the task of each of a plan's operations. The heaviest go first, each
// to the task that has the least. It goes by the plan alone, so that all tasks agree,
// whenever they start.
func split(plan *timeline.CompactionPlan, tasks int) []int {
	order, weights := make([]int, len(plan.Operations)), make([]float64, len(plan.Operations))
	for i, operation := range plan.Operations {
		order[i], weights[i] = i, weightOf(operation)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	lightest := make(loads, min(tasks, len(order)))
	for i := range lightest {
		lightest[i].task = i
	}
	taskOf := make([]int, len(order))
	for _, i := range order {
		taskOf[i] = lightest[0].task
		lightest[0].bytes += weights[i]
		heap.Fix(lightest, 0)
	}
	return taskOf
}

// loads is a heap of fixed size.
type loads []struct {
	task  int
	bytes float64
}

func (l loads) Len() int      { return len(l) }
func (l loads) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l loads) Push(any)      {}
func (l loads) Pop() any      { return nil }
func (l loads) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[i].bytes, l[j].bytes), cmp.Compare(l[i].task, l[j].task)) < 0
}
