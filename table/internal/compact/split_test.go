package compact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parkalake/parka/timeline"
)

func planOfSizes(metric string, sizes ...float64) *timeline.CompactionPlan {
	plan := new(timeline.CompactionPlan)
	for _, size := range sizes {
		plan.Operations = append(plan.Operations, timeline.CompactionOperation{Metrics: map[string]float64{metric: size}})
	}
	return plan
}

func TestTasksDifferByAtMostOneGroup(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		sizes := make([]float64, 1+random.IntN(100))
		for i := range sizes {
			sizes[i] = math.Exp(random.Float64() * 7)
		}
		loads := make([]float64, 1+random.IntN(20))
		for i, task := range split(planOfSizes("TOTAL_IO_READ_MB", sizes...), len(loads)) {
			loads[task] += sizes[i]
		}
		if slices.Max(loads)-slices.Min(loads) > slices.Max(sizes)+0.001 {
			t.Fatalf("sizes %v are split as %v", sizes, loads)
		}
	}
}

func TestSplit(t *testing.T) {
	for name, c := range map[string]struct {
		plan  *timeline.CompactionPlan
		tasks int
		want  []int
	}{
		"one heavy group":     {planOfSizes("TOTAL_IO_READ_MB", 1, 1, 9, 1), 2, []int{1, 1, 0, 1}},
		"only the logs' size": {planOfSizes("TOTAL_LOG_FILES_SIZE", 100, 900, 100), 2, []int{1, 0, 1}},
		"sizes that are none": {planOfSizes("TOTAL_IO_READ_MB", math.NaN(), -5, 0, 0), 2, []int{0, 1, 0, 1}},
		"too many tasks":      {planOfSizes("TOTAL_IO_READ_MB", 1, 2), math.MaxInt, []int{1, 0}},
	} {
		if got := split(c.plan, c.tasks); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
