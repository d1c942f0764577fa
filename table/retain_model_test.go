package table

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/keycache"
)

// keptState is what a table held just after a write.
type keptState struct {
	instant, rows string
	saved         bool
}

// retentionModel is every state that a table has had and that has not been undone.
type retentionModel struct {
	*kept
	random *rand.Rand
	past   []keptState
}

func (m *retentionModel) rowsAsOf(at string) (string, error) {
	var words []string
	for row, err := range m.Scan(m.t.Context(), Query{AsOf: at}) {
		if err != nil {
			return "", err
		}
		words = append(words, fmt.Sprintf("%s@%d/%s", row.ID, row.TS, row.Region))
	}
	slices.Sort(words)
	return strings.Join(words, " "), nil
}

func (m *retentionModel) wrote(instant string) {
	m.past = append(m.past, keptState{instant: instant, rows: contents(m.t, m.Typed)})
}

// unlessExpired reports whether a call on a past state succeeded, as it must on a saved one.
func (m *retentionModel) unlessExpired(state keptState, err error) bool {
	if err != nil && (state.saved || !errors.Is(err, ErrExpired)) {
		m.t.Fatalf("at %+v: %v", state, err)
	}
	return err == nil
}

func (m *retentionModel) step(number int) {
	ctx, at := m.t.Context(), len(m.past)-1-m.random.IntN(min(len(m.past), 6))
	m.wait(time.Second)
	switch state, region := m.past[at], m.random.IntN(2); m.random.IntN(14) {
	case 0:
		must(m.Compact(ctx, CompactOptions{PlanOnly: m.random.IntN(2) == 0}))
	case 1:
		must(m.Compact(ctx, CompactOptions{PendingOnly: true}))
	case 2, 3:
		m.clean(CleanOptions{KeepCommits: 1 + m.random.IntN(4)})
	case 4, 5:
		m.archive()
	case 6:
		m.wrote(m.drop(fmt.Sprintf("region=%d", region)))
	case 7:
		_, err := m.Savepoint(ctx, state.instant)
		m.past[at].saved = m.unlessExpired(state, err)
	case 8:
		if at = slices.IndexFunc(m.past, func(s keptState) bool { return s.saved }); at >= 0 {
			must(m.DeleteSavepoint(ctx, m.past[at].instant))
			m.past[at].saved = false
		}
	case 9:
		if !slices.ContainsFunc(m.past[at+1:], func(s keptState) bool { return s.saved }) {
			if _, err := m.Restore(ctx, state.instant, UndoOptions{}); m.unlessExpired(state, err) {
				m.past = m.past[:at+1]
			}
		}
	default:
		m.wrote(m.put(fmt.Sprintf("k%d%d@%d/%d", region, m.random.IntN(2), number, region)))
	}
}

// No mix of upkeep and undo changes what a state held: it reads as it did, or as expired.
func TestEveryPastStateIsRightOrExpired(t *testing.T) {
	for seed := range uint64(*histories / 5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			definition := shortTimeline([]string{"9", "6"}[seed%2], []Type{MergeOnRead, MergeOnRead, CopyOnWrite}[seed%3])
			definition.Settings["hoodie.metadata.enable"] = strconv.FormatBool(seed/2%2 == 1)
			m := &retentionModel{kept: newKept(t, definition), random: rand.New(rand.NewPCG(seed, 1))}
			m.env.Cache = &keycache.Cache{Dir: t.TempDir(), Always: true} // an undo brings back files that it had dropped
			m.wrote(m.put("k00@0/0 k10@0/1"))
			for number := range 40 {
				m.step(number + 1)
				wantContents(t, m.Typed, m.past[len(m.past)-1].rows)
				state := m.past[m.random.IntN(len(m.past))]
				if rows, err := m.rowsAsOf(state.instant); m.unlessExpired(state, err) && rows != state.rows {
					t.Fatalf("as of %+v the table holds %q", state, rows)
				}
			}
			if m.env.Cache.Answered.Load() == 0 {
				t.Error("the record index never answered")
			}
		})
	}
}
