package scan

import (
	"context"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/timeline"
)

// touched notes the period's log compactions, and returns a test for the file groups whose rows may differ between the
// period's ends: those that its writes named, and those that clustering has mixed with them.
func (p *period) touched(ctx context.Context) (func(filegroup.ID) bool, error) {
	if p.archived {
		// Ruling a group out by its footer costs less than finding each commit in history.
		return func(filegroup.ID) bool { return true }, nil
	}
	touched := map[filegroup.ID]bool{}
	var mixed [][]filegroup.ID
	for _, commit := range p.commits {
		metadata, err := p.table.Timeline.CommitMetadata(ctx, commit)
		if err != nil {
			return nil, err
		}
		for _, groups := range groupsOf(metadata) {
			switch metadata.Operation {
			case "COMPACT":
			case "LOG_COMPACT":
				p.logCompactions = append(p.logCompactions, commit.Time)
			case "CLUSTER":
				mixed = append(mixed, groups)
			default:
				mark(touched, groups)
			}
		}
	}
	isTouched := func(id filegroup.ID) bool { return touched[id] }
	for {
		at := slices.IndexFunc(mixed, func(groups []filegroup.ID) bool { return slices.ContainsFunc(groups, isTouched) })
		if at < 0 {
			return isTouched, nil
		}
		mark(touched, mixed[at])
		mixed = slices.Delete(mixed, at, at+1)
	}
}

func mark(set map[filegroup.ID]bool, groups []filegroup.ID) {
	for _, id := range groups {
		set[id] = true
	}
}

// groupsOf returns the groups that a commit wrote or replaced, by partition.
func groupsOf(commit *timeline.CommitMetadata) map[string][]filegroup.ID {
	groups := map[string][]filegroup.ID{}
	for partition, stats := range commit.WriteStats {
		for _, stat := range stats {
			groups[partition] = append(groups[partition], filegroup.ID{Partition: partition, FileID: stat.FileID})
		}
	}
	for partition, fileIDs := range commit.ReplacedFileIDs {
		for _, fileID := range fileIDs {
			groups[partition] = append(groups[partition], filegroup.ID{Partition: partition, FileID: fileID})
		}
	}
	return groups
}

// hideLogCompactions reads their originals in their place. Hudi stamps the rows
// of a log compaction with its own time, which would make them seem changed.
func (p *period) hideLogCompactions(in *side) {
	if len(p.logCompactions) == 0 {
		return
	}
	table, visible := *in.table, in.table.Visible
	table.Visible = func(instant string) bool { return visible(instant) && !slices.Contains(p.logCompactions, instant) }
	in.table = &table
	for i := range in.slices {
		in.slices[i].Logs = slices.DeleteFunc(in.slices[i].Logs, func(log filegroup.File) bool { return slices.Contains(p.logCompactions, log.Instant) })
	}
}
