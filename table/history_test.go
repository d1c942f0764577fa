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
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/timeline"
)

var pastHistories = flag.Int("pasts", 12, "how many random histories to read back")

// past is a plain model of a table's states, by commit.
type past struct {
	*site
	table  *Typed[item]
	rng    *rand.Rand
	global bool
	states []pastState
	// kept is the oldest state that cleaning has to leave readable.
	kept int
}

type pastState struct {
	instant string
	rows    map[string]writtenItem
}

// writtenItem is a row with the position of the commit that wrote it.
type writtenItem struct {
	item
	commit int
}

func (row item) pastText() string {
	return fmt.Sprintf("id=%q ts=%d region=%q", row.ID, row.TS, row.Region)
}

func (p *past) identity(row item) string {
	if p.global {
		return row.ID
	}
	return row.Region + "/" + row.ID
}

func (p *past) someItems() (rows []item) {
	for _, id := range p.rng.Perm(10)[:1+p.rng.IntN(5)] {
		rows = append(rows, item{ID: fmt.Sprint("k", id), TS: 1 + p.rng.Int64N(6), Region: []string{"n", "s", "w"}[p.rng.IntN(3)]})
	}
	return rows
}

// step makes one random commit, unless there is nothing to do.
func (p *past) step() {
	ctx, rows := p.t.Context(), maps.Clone(p.states[len(p.states)-1].rows)
	var instant string
	switch batch := p.someItems(); p.rng.IntN(9) {
	case 3:
		instant = must(p.table.Overwrite(ctx, batch, OverwriteOptions{All: true})).Instant
		clear(rows)
		for _, row := range batch {
			rows[p.identity(row)] = writtenItem{row, len(p.states)}
		}
	case 2:
		instant = must(p.table.Cluster(ctx, ClusterOptions{SortBy: []string{"ts"}})).Instant
	case 0:
		instant = must(p.table.Compact(ctx, CompactOptions{})).Instant
	case 1:
		instant = must(p.table.DeleteWhere(ctx, "id = ? or ts = ?", batch[0].ID, batch[0].TS)).Instant
		maps.DeleteFunc(rows, func(_ string, row writtenItem) bool { return row.ID == batch[0].ID || row.TS == batch[0].TS })
	default:
		instant = must(p.table.Upsert(ctx, batch)).Instant
		for _, row := range batch {
			if row.TS >= rows[p.identity(row)].TS {
				rows[p.identity(row)] = writtenItem{row, len(p.states)}
			}
		}
	}
	if instant != "" {
		p.states = append(p.states, pastState{instant, rows})
	}
}

// forget cleans, and archives what it can.
func (p *past) forget(keepCommits int) {
	ctx := p.t.Context()
	must(p.table.Clean(ctx, CleanOptions{KeepCommits: keepCommits}))
	p.kept = max(0, len(p.states)-keepCommits)
	must(0, p.table.Configure(ctx, map[string]string{"parka.archive.min.commits": "2", "parka.archive.max.commits": "3", "parka.clean": "false"}))
	must(p.table.Maintain(ctx, MaintainOptions{}))
	commits := must(p.table.Timeline(ctx)).Commits()
	if last := p.states[len(p.states)-1]; commits[len(commits)-1].Time != last.instant {
		p.states = append(p.states, pastState{commits[len(commits)-1].Time, last.rows})
	}
}

// wantRows allows for an expired history where the oldest state needed may have been cleaned.
func (p *past) wantRows(what string, oldest int, rows Batches, want []string) {
	p.t.Helper()
	got, err := texts(rows)
	if oldest < p.kept && errors.Is(err, ErrExpired) {
		return
	}
	wantSame(p.t, what, slices.Sorted(slices.Values(must(got, err))), slices.Sorted(slices.Values(want)))
}

// name spells a state's moment as its instant, its completion time, or that time in another zone.
func (p *past) name(state int) string {
	commit, ok := must(p.table.Timeline(p.t.Context())).Find(p.states[state].instant)
	if !ok {
		return p.states[state].instant
	}
	completed := must(timeline.ParseTime(commit.CompletionTime, time.UTC))
	return []string{commit.Time, commit.CompletionTime, completed.In(time.FixedZone("", -7*3600)).Format(time.RFC3339Nano)}[p.rng.IntN(3)]
}

func (p *past) checkRange(since, until int) {
	ctx, table := p.t.Context(), p.table.Table
	var all, written, changes []string
	for _, row := range p.states[until].rows {
		if all = append(all, row.pastText()); row.commit > since {
			written, changes = append(written, row.pastText()), append(changes, row.pastText()+` _change="upsert"`)
		}
	}
	for id, row := range p.states[since].rows {
		if _, stays := p.states[until].rows[id]; !stays {
			changes = append(changes, row.pastText()+` _change="delete"`)
		}
	}
	query := Query{Since: p.name(since), Until: p.name(until)}
	if until == len(p.states)-1 {
		query.Until = ""
	}
	what := fmt.Sprintf("from state %d to %d: ", since, until)
	p.wantRows(what+"as of", until, table.Scan(ctx, Query{AsOf: p.name(until)}), all)
	p.wantRows(what+"since", until, table.Scan(ctx, query), written)
	p.wantRows(what+"changes", since, table.Changes(ctx, query), changes)
	if end := must(table.RangeEnd(ctx, query)); since < until && end != p.states[until].instant {
		p.t.Errorf("%sthe range ends at %s, want %s", what, end, p.states[until].instant)
	}
	query.Where = `region = 'n'`
	changes = slices.DeleteFunc(changes, func(change string) bool { return !strings.Contains(change, `region="n"`) })
	p.wantRows(what+"filtered changes", since, table.Changes(ctx, query), changes)
}

func TestThePastIsAsAPlainModelRemembersIt(t *testing.T) {
	for seed := range uint64(*pastHistories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			definition := Definition{
				Type:     []Type{MergeOnRead, CopyOnWrite, MergeOnRead}[seed%3],
				Index:    []Index{GlobalIndex, PartitionIndex}[seed/2%2],
				Settings: map[string]string{"hoodie.table.version": []string{"9", "6"}[seed%2]},
			}
			p := &past{site: newSite(t, definition), rng: rand.New(rand.NewPCG(seed, 5)), global: definition.Index == GlobalIndex}
			p.table, p.states = p.openUnmaintained(), []pastState{{Earliest, map[string]writtenItem{}}}
			for range 12 {
				p.step()
			}
			for i := range 10 {
				if i == 4 {
					p.forget([]int{20, 2, 5}[p.rng.IntN(3)])
				}
				until := p.rng.IntN(len(p.states))
				p.checkRange(p.rng.IntN(until+1), until)
			}
		})
	}
}

func changesOf(t *testing.T, table *Typed[item], query Query) string {
	query.Columns = []string{"id"}
	return strings.NewReplacer(`id=`, "", ` _change=`, ":", `"`, "").Replace(strings.Join(sortedTexts(table.Changes(t.Context(), query)), " "))
}

func TestAConsumerMissesNoWriteThatWasOvertaken(t *testing.T) {
	for version, first := range map[string]string{"9": "b:upsert", "6": ""} {
		s, ctx := newSite(t, Definition{Index: PartitionIndex, Settings: map[string]string{"hoodie.table.version": version}}), t.Context()
		reader := s.open()
		position := must(reader.Upsert(ctx, items("x@1/w"))).Instant
		poll := func() string {
			query := Query{Since: position}
			position = must(reader.RangeEnd(ctx, query))
			query.Until = position
			return changesOf(t, reader, query)
		}
		var got []string
		slow := s.meanwhile(func() {
			must(s.open().Upsert(ctx, items("b@1/s")))
			got = append(got, poll())
		})
		must(slow.Upsert(ctx, items("a@1/n")))
		second := map[string]string{"9": "a:upsert", "6": "a:upsert b:upsert"}[version]
		wantSame(t, "version "+version, append(got, poll(), poll()), []string{first, second, ""})
	}
}

func TestARangeOpensOnlyTheGroupsThatItTouched(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	must(s.open().Upsert(ctx, items("a@1/n b@1/s")))
	since := must(s.open().Upsert(ctx, items("b@2/s"))).Instant
	must(s.open().DeleteWhere(ctx, "id = 'a'"))
	must(s.open().Compact(ctx, CompactOptions{}))
	reader := s.openThrough(hooked{s.store, func(op, path string, call func() error) error {
		if op == "open" && strings.HasPrefix(path, "region=s/") {
			t.Errorf("%s was opened", path)
		}
		return call()
	}})
	wantSame(t, "changes", []string{changesOf(t, reader, Query{Since: since})}, []string{"a:delete"})
}

func TestAPastThatIsGoneIsAnError(t *testing.T) {
	s, ctx := newSite(t, Definition{Type: CopyOnWrite}), t.Context()
	table := s.open()
	first := must(table.Upsert(ctx, items("a@1/n b@1/n"))).Instant
	must(table.DeleteWhere(ctx, "id = 'a'"))
	for _, file := range must(filegroup.List(ctx, s.store)) {
		if file.Instant == first {
			must(0, s.store.Delete(ctx, file.Path()))
		}
	}
	for _, rows := range []Batches{
		table.Table.Scan(ctx, Query{AsOf: first}), table.Table.Scan(ctx, Query{Since: Earliest, Until: first}), table.Changes(ctx, Query{Since: first}),
	} {
		_, err := texts(rows)
		wantKind(t, err, ErrExpired)
	}
}

func TestAConsumerLearnsThatItsCommitWasUndone(t *testing.T) {
	for _, restore := range []bool{false, true} {
		table, ctx := newSite(t, Definition{}).open(), t.Context()
		kept := must(table.Savepoint(ctx, must(table.Upsert(ctx, items("a@1/n"))).Instant))
		undone := must(table.Upsert(ctx, items("b@1/n"))).Instant
		if restore {
			must(table.Restore(ctx, kept, UndoOptions{}))
		} else {
			must(table.Rollback(ctx, undone, UndoOptions{}))
		}
		must(table.Upsert(ctx, items("c@1/n")))
		_, err := texts(table.Changes(ctx, Query{Since: undone}))
		wantKind(t, err, ErrExpired, "undone")
		wantSame(t, "changes", []string{changesOf(t, table, Query{Since: kept})}, []string{"c:upsert"})
	}
}

func TestARangeMayBeginInTheArchive(t *testing.T) {
	for _, name := range []string{"v6_cow_archived", "v9_mor_long_history"} {
		ctx := t.Context()
		table := must(Open(ctx, name, Options{Storage: unpack(t, name).store}))
		active := must(table.Timeline(ctx))
		for _, commit := range must(active.WithHistory(ctx)).Commits()[:3] {
			if _, found := active.Find(commit.Time); found {
				t.Fatalf("%s: %s is not archived", name, commit.Time)
			}
			want := sortedTexts(table.Scan(ctx, Query{Where: "_hoodie_commit_time > ?", Args: []any{commit.Time}}))
			wantSame(t, name, sortedTexts(table.Scan(ctx, Query{Since: commit.Time})), want)
			_, err := texts(table.Changes(ctx, Query{Since: commit.Time}))
			wantKind(t, err, ErrExpired)
			_, err = table.Count(ctx, Query{AsOf: commit.Time})
			wantKind(t, err, ErrExpired)
		}
	}
}

func TestLogCompactionChangesNoRow(t *testing.T) {
	table := must(Open(t.Context(), "t", Options{Storage: unpack(t, "v9_mor_log_compaction").store}))
	query := Query{Since: must(table.Timeline(t.Context())).Commits()[2].Time, Columns: []string{"rev"}}
	wantSame(t, "rows", sortedTexts(table.Scan(t.Context(), query)), []string{`rev="w4-3"`, `rev="w4-5"`, `rev="w5-6"`, `rev="w5-7"`})
}

func TestAWrongTimeIsRefused(t *testing.T) {
	table, ctx := newSite(t, Definition{}).open(), t.Context()
	first, second := must(table.Upsert(ctx, items("a@1/n"))).Instant, must(table.Upsert(ctx, items("a@2/n"))).Instant
	for part, query := range map[string]Query{
		"neither an instant nor a time": {AsOf: "yesterday"},
		"2026013109":                    {Since: "2026013109"},
		"before it begins":              {Since: second, Until: first},
		"no start":                      {Until: first},
		"as-of":                         {AsOf: first, Since: first},
	} {
		_, err := table.Count(ctx, query)
		wantKind(t, err, ErrInvalid, part)
	}
}
