package clean

import (
	"cmp"
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/timeline"
)

func newPlan(ctx context.Context, table *retention.Table, options Options) (*timelinewrite.CleanPlan, error) {
	plan := &timelinewrite.CleanPlan{}
	old, err := supersededFiles(ctx, table, options.ChangeFiles)
	if len(old) == 0 {
		return plan, err
	}
	commits, err := commitsSince(ctx, table.Timeline, old)
	if err != nil {
		return nil, err
	}
	declared, err := declaredEarliest(ctx, table)
	if err != nil {
		return nil, err
	}
	plan.Earliest, plan.LastCommit = earliestToRetain(table, commits, options), commits[len(commits)-1].Time
	for _, file := range old {
		// Hudi archives a replace commit that lies before what a clean declared, so its old files cannot stay.
		if file.by.Time <= plan.Earliest.Time || file.by.Action == timeline.ReplaceCommit && file.by.Time < declared {
			plan.Files = append(plan.Files, file.File)
		}
	}
	if declared > plan.Earliest.Time {
		plan.Earliest = timeline.Instant{Time: declared, Action: timeline.Commit}
	}
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		plan.Savepoints = append(plan.Savepoints, savepoint.Time)
	}
	return plan, nil
}

// commitsSince returns the commits from the first that superseded a file, by
// requested time. So the history that is read is only as long as the retention.
func commitsSince(ctx context.Context, line *timeline.Timeline, old []superseded) ([]timeline.Instant, error) {
	commits := line.Commits()
	first := slices.MinFunc(old, func(a, b superseded) int { return byTime(a.by, b.by) }).by.Time
	if _, active := line.Find(first); !active {
		archived, err := line.HistorySince(ctx, first)
		if err != nil {
			return nil, err
		}
		commits = append(commits, slices.DeleteFunc(archived, func(i timeline.Instant) bool { return !i.Action.WritesData() })...)
		for _, file := range old { // in case history lacks it
			commits = append(commits, file.by)
		}
	}
	slices.SortStableFunc(commits, byTime)
	return slices.CompactFunc(commits, func(a, b timeline.Instant) bool { return a.Time == b.Time }), nil
}

func byTime(a, b timeline.Instant) int { return cmp.Compare(a.Time, b.Time) }

// earliestToRetain returns the last commit up to which every one is old enough.
// Spark travels in time by requested time and Parka also by completion, so a file
// goes only when both orders have left it behind.
func earliestToRetain(table *retention.Table, commits []timeline.Instant, options Options) (earliest timeline.Instant) {
	if len(commits) < options.KeepCommits {
		return earliest
	}
	kept := slices.SortedFunc(slices.Values(commits), func(a, b timeline.Instant) int { return cmp.Compare(a.CompletionTime, b.CompletionTime) })
	kept = kept[len(kept)-max(options.KeepCommits, 1):]
	firstKept, pending := slices.MinFunc(kept, byTime), table.OldestPending()
	oldEnough := timeline.FormatTime(table.Now.Add(-options.KeepFor))
	for _, commit := range commits {
		switch {
		case commit.CompletionTime > kept[0].CompletionTime, options.KeepCommits > 1 && commit.Time > firstKept.Time,
			options.KeepFor > 0 && table.CompletedAt(commit) > oldEnough,
			pending != "" && !table.CompletedBefore(commit, pending):
			return earliest
		}
		earliest = commit
	}
	return earliest
}

// declaredEarliest returns the oldest time that the last clean left readable.
func declaredEarliest(ctx context.Context, table *retention.Table) (string, error) {
	for _, instant := range slices.Backward(table.Timeline.Instants()) {
		if instant.Action == timeline.Clean && instant.State == timeline.Completed {
			return timelinewrite.EarliestRetained(ctx, table.Store, instant)
		}
	}
	return "", nil
}

// storedPlan trusts no plan: it keeps the files that are already gone, and of the
// others only those that a new plan could name.
func storedPlan(ctx context.Context, table *retention.Table, pending timeline.Instant) (*timelinewrite.CleanPlan, error) {
	plan, err := timelinewrite.ReadCleanPlan(ctx, table.Store, pending)
	if err != nil {
		return nil, err
	}
	old, err := supersededFiles(ctx, table, true)
	if err != nil {
		return nil, err
	}
	needed, sizes := map[string]bool{}, map[string]int64{}
	for _, slice := range table.Current {
		for _, file := range slice.Files() {
			needed[file.Path()] = true
		}
	}
	for _, file := range table.Unused {
		needed[file.Path()] = true
	}
	for _, file := range old {
		needed[file.Path()], sizes[file.Path()] = false, file.Size
	}
	plan.Files = slices.DeleteFunc(plan.Files, func(f filegroup.File) bool { return needed[f.Path()] })
	for i := range plan.Files {
		plan.Files[i].Size = sizes[plan.Files[i].Path()]
	}
	return plan, nil
}
