package index

import (
	"context"
	"slices"

	"github.com/parkalake/parka/internal/keycache"
	"github.com/parkalake/parka/internal/keyset"
	"github.com/parkalake/parka/internal/merge"
	"github.com/parkalake/parka/internal/sliceio"
)

func (s *search) inLogs(ctx context.Context, slice int) ([]keycache.Hits, error) {
	known := &s.answered[slice]
	hits, writers, err := s.inLogsFrom(ctx, slice, len(known.writers), s.builder)
	if err == nil && len(known.writers) > 0 && !independent(slices.Concat(known.writers, writers)) {
		known.writers, known.overruled = nil, true
		hits, _, err = s.inLogsFrom(ctx, slice, 0, nil)
	}
	return []keycache.Hits{hits}, err
}

func (s *search) inLogsFrom(ctx context.Context, slice, from int, builder *keycache.Builder) (keycache.Hits, []string, error) {
	logs := s.slices[slice].Logs[from:]
	found, counts := logHits{file: s.first[slice] + 1 + int32(from)}, make([]int64, len(logs))
	if len(logs) > 1 {
		found.last = map[int32]*keycache.Hit{}
	}
	var rows []keyset.Hit
	writers, err := s.table.LogVersions(ctx, logs, func(log int, stretch sliceio.Stretch) error {
		version := versionsOf(stretch)
		rows = s.keys.FindAll(stretch.Keys, rows[:0])
		for _, hit := range rows {
			found.add(hit.ID, detached(version(int(hit.Row))))
		}
		if builder != nil {
			builder.Add(ctx, nameOf(logs[log]), counts[log], stretch.Keys, version)
		}
		counts[log] += int64(stretch.Keys.Len())
		return nil
	})
	for i := 0; err == nil && builder != nil && i < len(logs); i++ {
		if writers[i] != "" {
			builder.Seal(ctx, nameOf(logs[i]), counts[i], writers[i])
		}
	}
	return found.Hits, writers, err
}

func versionsOf(s sliceio.Stretch) func(row int) keycache.Version {
	if s.Kind == nil {
		return func(row int) keycache.Version { return keycache.Version{Rank: s.Rank(row)} }
	}
	return func(row int) keycache.Version {
		return keycache.Version{Rank: s.Rank(row), Kind: s.Kind(row), Listed: s.Listed}
	}
}

func detached(v keycache.Version) keycache.Version {
	v.Rank = v.Rank.Detached()
	return v
}

// logHits lists the versions in some logs as if those were one file.
type logHits struct {
	keycache.Hits
	file  int32
	count int64
	// last has each key's last hit. Of rows that follow each other only the winner is
	// kept, so that many logs take no more memory than one.
	last map[int32]*keycache.Hit
}

func (l *logHits) add(key int32, v keycache.Version) {
	if last := l.last[key]; last != nil && last.Kind == merge.Row && v.Kind == merge.Row {
		if (merge.Version{Rank: v.Rank}).Beats(merge.Version{Rank: last.Rank}) {
			last.Rank = v.Rank
		}
		return
	}
	hit := l.Add(key, l.file, l.count, v)
	if l.count++; l.last != nil {
		l.last[key] = hit
	}
}
