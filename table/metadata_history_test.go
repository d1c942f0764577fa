package table

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/metadata"
)

var indexedHistories = flag.Int("indexed-histories", 4, "how many random histories to run on tables with a metadata table")

func allIndexes(version string) map[string]string {
	return map[string]string{config.KeyVersion: version, config.KeyColumnStatsEnable: "true", config.KeyRecordIndexEnable: "true"}
}

func wantSoundMetadata(t *testing.T, table *Table) {
	t.Helper()
	current := must(table.env.Snapshot(t.Context()))
	if len(current.Config.MetadataLive) == 0 {
		t.Fatal("the table has no metadata table")
	}
	if problems, err := metadata.Verify(t.Context(), current); err != nil || len(problems) > 0 {
		t.Fatalf("verifying the metadata table: %v\n%s", err, strings.Join(problems, "\n"))
	}
}

// indexedHistory takes random steps on a table with every index, and on a map.
type indexedHistory struct {
	indexedSite
	random *rand.Rand
	clock  int64
	rows   map[string]item
	// earlier holds the rows as they were before each commit, by its time.
	earlier map[string]map[string]item
}

func (h *indexedHistory) upsert(table *Typed[item]) error {
	changed := maps.Clone(h.rows)
	var rows []item
	for range 1 + h.random.IntN(4) {
		h.clock++
		row := item{ID: fmt.Sprint("k", h.random.IntN(12)), TS: h.clock, Region: string(rune('a' + h.random.IntN(3)))}
		rows, changed[row.ID] = append(rows, row), row
	}
	done, err := table.Upsert(h.t.Context(), rows)
	if err == nil {
		h.earlier[done.Instant], h.rows = h.rows, changed
	}
	return err
}

func (h *indexedHistory) delete() error {
	id := fmt.Sprint("k", h.random.IntN(12))
	done, err := h.table.DeleteWhere(h.t.Context(), "id = ?", id)
	h.earlier[done.Instant] = maps.Clone(h.rows)
	h.rows = maps.Clone(h.rows)
	delete(h.rows, id)
	return err
}

// overwrite keeps half of the rows, in new file groups.
func (h *indexedHistory) overwrite() error {
	done, err := h.table.Table.Overwrite(h.t.Context(), h.table.Table.Scan(h.t.Context(), Query{Where: "id < 'k4'"}), OverwriteOptions{All: true})
	h.earlier[done.Instant], h.rows = h.rows, maps.Clone(h.rows)
	maps.DeleteFunc(h.rows, func(id string, _ item) bool { return id >= "k4" })
	return err
}

// failAtCommit leaves a completed delta commit whose data commit never happens.
func (h *indexedHistory) failAtCommit() error {
	timeline := ".hoodie/timeline/"
	if h.definition.Settings[config.KeyVersion] == "6" {
		timeline = ".hoodie/2"
	}
	if err := h.upsert(h.refusing(timeline, "commit")); !errors.Is(err, errRefused) {
		return fmt.Errorf("the write was not refused: %w", err)
	}
	return nil
}

func (h *indexedHistory) rollBack() error {
	must(0, h.table.env.Begin(h.t.Context(), func(*commit.Hold) error { return nil })) // which rolls failed writes back
	commits := must(h.table.Timeline(h.t.Context())).Commits()
	if len(commits) < 2 {
		return nil
	}
	last := commits[len(commits)-1].Time
	_, err := h.table.Rollback(h.t.Context(), last, UndoOptions{})
	if errors.Is(err, ErrExpired) {
		return nil
	}
	if earlier, isWrite := h.earlier[last]; isWrite {
		h.rows = earlier
	}
	return err
}

func (h *indexedHistory) rebuild() error {
	key := config.MetadataSettings[h.random.IntN(3)]
	return errors.Join(
		h.table.Configure(h.t.Context(), map[string]string{key: "false"}),
		h.table.Configure(h.t.Context(), map[string]string{config.KeyColumnStatsEnable: "true", config.KeyRecordIndexEnable: "true"}))
}

func (h *indexedHistory) step() (name string, err error) {
	ctx := h.t.Context()
	switch h.random.IntN(18) {
	case 0, 1:
		return "delete", h.delete()
	case 2:
		_, err = h.table.Compact(ctx, CompactOptions{})
		return "compact", err
	case 3:
		return "fail", h.failAtCommit()
	case 4, 5:
		return "roll back", h.rollBack()
	case 6, 7:
		return "compact the metadata table", metadata.Compact(ctx, h.table.env, true)
	case 8:
		return "rebuild", h.rebuild()
	case 9:
		return "purge", metadata.Purge(ctx, h.table.env)
	case 10:
		_, err = h.table.Clean(ctx, CleanOptions{KeepCommits: 2})
		return "clean", err
	case 11:
		_, err = h.table.Cluster(ctx, ClusterOptions{SortBy: []string{"ts"}})
		return "cluster", err
	case 12:
		return "overwrite", h.overwrite()
	default:
		return "upsert", h.upsert(h.table)
	}
}

func (h *indexedHistory) check() {
	h.t.Helper()
	wantSoundMetadata(h.t, h.table.Table)
	least := h.random.Int64N(h.clock + 1)
	var got, want []string
	for row, err := range h.table.Scan(h.t.Context(), Query{Where: "ts >= ?", Args: []any{least}}) {
		got = append(got, fmt.Sprint(must(row, err)))
	}
	for _, row := range h.rows {
		if row.TS >= least {
			want = append(want, fmt.Sprint(row))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	wantSame(h.t, "filtered rows", got, want)
}

func TestTheMetadataTableFollowsRandomHistories(t *testing.T) {
	for seed := range uint64(*indexedHistories) {
		definition := Definition{Type: []Type{MergeOnRead, CopyOnWrite}[seed/2%2], Settings: allIndexes([]string{"9", "6"}[seed%2])}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &indexedHistory{indexedSite: indexedSite{site: newSite(t, definition)}, random: rand.New(rand.NewPCG(seed, 1))}
			h.table, h.rows, h.earlier = h.through(func(_, _ string, call func() error) error { return call() }), map[string]item{}, map[string]map[string]item{}
			for range 30 {
				name, err := h.step()
				if t.Log(name); err != nil {
					t.Fatal(err)
				}
				h.check()
			}
		})
	}
}
