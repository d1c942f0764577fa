package keycache

import (
	"context"
	"errors"
	"math/bits"
	"slices"
)

// Runs whose live entries are within a factor of eight make a tier. A full one is
// merged, so that a lookup visits few runs and an entry is copied few times.
const (
	tierBits = 3
	tierRuns = 10
)

// tidy deletes what no live file needs, and makes at most one merge, of up to limit entries.
func (s *Session) tidy(ctx context.Context, live []string, limit int) {
	for _, name := range s.refresh() {
		if name != lockFile && name != homeFile {
			_ = s.folder.Remove(name) // of another meaning, or left by a killed process
		}
	}
	needed := s.numbered(live)
	s.drop(slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return needed[r] != nil }))
	if runs := s.toMerge(needed, limit); len(runs) > 0 {
		s.merge(ctx, runs, needed)
	}
}

func liveEntries(r *run, needed []int32) (entries int) {
	for i, p := range r.Pieces {
		if needed[i] >= 0 {
			entries += p.Rows
		}
	}
	return entries
}

// toMerge picks the lowest full tier, or else a run that is mostly dead.
func (s *Session) toMerge(needed map[*run][]int32, limit int) []*run {
	var tiers [bits.UintSize]struct {
		runs            []*run
		entries, pieces int
	}
	var sparse []*run
	for _, r := range s.runs {
		entries := liveEntries(r, needed[r])
		tier := &tiers[bits.Len(uint(entries/maxPieceRows))/tierBits]
		if tier.entries+entries <= limit && tier.pieces+len(r.Pieces) <= maxPieces {
			tier.runs, tier.entries, tier.pieces = append(tier.runs, r), tier.entries+entries, tier.pieces+len(r.Pieces)
		}
		if entries <= limit && r.stored > 2*entries+maxPieceRows {
			sparse = []*run{r}
		}
	}
	for _, tier := range tiers {
		if len(tier.runs) >= tierRuns {
			return tier.runs
		}
	}
	return sparse
}

func (s *Session) merge(ctx context.Context, runs []*run, needed map[*run][]int32) {
	merged, cursors := &draft{}, make([]cursor, len(runs))
	for i, r := range runs {
		renumber := slices.Clone(needed[r])
		for number, p := range r.Pieces {
			if renumber[number] >= 0 {
				renumber[number] = merged.addPiece(r.Sources[p.Source], p)
			}
		}
		cursors[i].run = r
		merged.inputs = append(merged.inputs, input{bits: r.Bits, stride: r.Stride, bucket: cursors[i].bucket, renumber: renumber})
	}
	err := s.write(ctx, merged)
	for i := range cursors {
		cursors[i].close()
	}
	if err == nil || errors.Is(err, errDamaged) {
		s.drop(runs)
	}
}
