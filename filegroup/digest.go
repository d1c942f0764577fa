package filegroup

import (
	"context"
	"slices"

	"github.com/parkalake/parka/internal/digest"
	"github.com/parkalake/parka/timeline"
)

// byDigest spares reading every commit, if the newest has a digest that the listing bears out.
func byDigest(ctx context.Context, line *timeline.Timeline, files []File) (current []Slice, ok bool, err error) {
	recorded, err := digest.Newest(ctx, line)
	if recorded == nil {
		return nil, false, err
	}
	replaced := map[ID]bool{}
	for partition, fileIDs := range recorded.Replaced {
		for _, fileID := range fileIDs {
			replaced[ID{partition, fileID}] = true
		}
	}
	// An archived log that is older than its base file is nearly always in that file.
	// If the digest agrees, no history is read. It cannot vouch for the order of logs around a plan.
	guessed, planned, exact := false, slices.ContainsFunc(line.Pending(), isCompaction), completionTimes(ctx, line)
	guess := func(time string) (string, error) {
		if _, active := line.Find(time); active || line.Layout() == 1 || planned {
			return exact(time)
		}
		guessed = true
		return time, nil
	}
	current, err = settle(ctx, line, gather(line, files, replaced), guess)
	if ok = err == nil && bearsOut(current, recorded); err != nil || ok || !guessed {
		return current, ok, err
	}
	current, err = settle(ctx, line, gather(line, files, replaced), exact)
	return current, err == nil && bearsOut(current, recorded), err
}

func isCompaction(i timeline.Instant) bool { return i.Action == timeline.Compaction }

func bearsOut(current []Slice, recorded *digest.Record) bool {
	var listed digest.Sum
	for _, slice := range current {
		for _, file := range slice.Files() {
			listed.Add(file.Path(), file.Size)
			if file.IsLog() && file.CommittedSize == 0 && file.Size > 0 {
				return false // only the commits can say how much of it is whole
			}
		}
	}
	return listed == recorded.Sum
}
