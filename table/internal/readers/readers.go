// Package readers finds what keeps other engines from reading a table as it stands.
package readers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// A check returns an obstacle in a table's files, or "".
type check func(ctx context.Context, table *snapshot.Snapshot, live []filegroup.Slice) (string, error)

var checks = map[string][]check{
	config.ClickHouse: {uncommittedFiles},
	config.Daft:       {uncommittedFiles, replacedFiles, commitWithoutSchema, unevenBounds},
	config.DuckDB:     {waitingLogs},
}

// Obstacles looks at the files only if the settings and columns suit the engine.
func Obstacles(ctx context.Context, table *snapshot.Snapshot, engine config.Engine) ([]string, error) {
	obstacles := engine.Obstacles(table.Config, table.Schema)
	if len(obstacles) > 0 || checks[engine.Name] == nil {
		return obstacles, nil
	}
	live, err := table.Slices(ctx)
	if err != nil {
		return nil, err
	}
	for _, find := range checks[engine.Name] {
		obstacle, err := find(ctx, table, live)
		if err != nil {
			return nil, err
		}
		if obstacle != "" {
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles, nil
}

func waitingLogs(_ context.Context, _ *snapshot.Snapshot, live []filegroup.Slice) (string, error) {
	if slices.ContainsFunc(live, func(slice filegroup.Slice) bool { return len(slice.Logs) > 0 }) {
		return "reads only base files, so compact the table first, or pipe scan --format arrow into it", nil
	}
	return "", nil
}

func uncommittedFiles(ctx context.Context, table *snapshot.Snapshot, _ []filegroup.Slice) (string, error) {
	files, err := table.Files(ctx)
	for _, file := range files {
		if !file.IsLog() && !table.Timeline.Committed(file.Instant) {
			return "would read the rows of the unfinished write " + file.Instant, nil
		}
	}
	return "", err
}

func replacedFiles(ctx context.Context, table *snapshot.Snapshot, live []filegroup.Slice) (string, error) {
	isLive := map[filegroup.ID]bool{}
	for _, slice := range live {
		isLive[slice.ID] = true
	}
	files, err := table.Files(ctx)
	for _, file := range files {
		if table.Timeline.Committed(file.Instant) && !isLive[filegroup.ID{Partition: file.Partition, FileID: file.FileID}] {
			return "would read replaced files until they are cleaned", nil
		}
	}
	return "", err
}

// commitWithoutSchema follows Daft, which takes the columns from a file of the newest plain commit.
func commitWithoutSchema(ctx context.Context, table *snapshot.Snapshot, _ []filegroup.Slice) (string, error) {
	const obstacle = "finds no columns until the next upsert, since the last one left no file"
	commits := slices.DeleteFunc(table.Timeline.Commits(), func(i timeline.Instant) bool { return i.Action != timeline.Commit })
	if len(commits) == 0 {
		return "finds no columns until the first upsert", nil
	}
	metadata, err := table.Timeline.CommitMetadata(ctx, commits[len(commits)-1])
	if err != nil || len(metadata.WriteStats) == 0 {
		return obstacle, err
	}
	files, err := table.Files(ctx)
	stored := map[string]bool{}
	for _, file := range files {
		stored[file.Path()] = true
	}
	for _, stats := range metadata.WriteStats {
		if slices.ContainsFunc(stats, func(stat timeline.WriteStat) bool { return !stored[stat.Path] }) {
			return obstacle, err
		}
	}
	return "", err
}

// maxFooters bounds the files that are opened. The smallest are the likeliest to lack statistics.
const maxFooters = 64

func unevenBounds(ctx context.Context, table *snapshot.Snapshot, live []filegroup.Slice) (string, error) {
	var files []filegroup.File
	for _, slice := range live {
		if slice.Base != nil {
			files = append(files, *slice.Base)
		}
	}
	slices.SortStableFunc(files, func(a, b filegroup.File) int { return cmp.Compare(a.Size, b.Size) })
	if len(files) > maxFooters {
		files = slices.Delete(files, maxFooters-1, len(files)-1)
	}
	var first []string
	for _, file := range files {
		bounded, err := boundedColumns(ctx, table, file)
		if err != nil {
			return "", err
		}
		if first == nil {
			first = bounded
		}
		if len(bounded) == 0 || !slices.Equal(bounded, first) {
			return fmt.Sprintf("needs statistics on the same columns in every file, and those of %s differ", file.Path()), nil
		}
	}
	return "", nil
}

func boundedColumns(ctx context.Context, table *snapshot.Snapshot, file filegroup.File) (names []string, err error) {
	base, err := basefile.Open(ctx, table.Store, file)
	if err != nil {
		return nil, table.Explain(ctx, err)
	}
	defer base.Close()
	for _, f := range table.Stored.Fields {
		for part := range base.Parts() {
			if base.Stats(part, f).MinMax != nil {
				names = append(names, f.Name)
				break
			}
		}
	}
	return names, nil
}
