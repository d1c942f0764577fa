package filegroup

import (
	"context"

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
	if current, err = settle(ctx, line, gather(line, files, replaced)); err != nil {
		return nil, false, err
	}
	var listed digest.Sum
	for _, slice := range current {
		for _, file := range slice.Files() {
			listed.Add(file.Path(), file.Size)
		}
		for i := range slice.Logs {
			if slice.Logs[i].CommittedSize == 0 && slice.Logs[i].Size > 0 {
				return nil, false, nil // only the commits can say how much of it is whole
			}
		}
	}
	return current, listed == recorded.Sum, nil
}
