package table

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parkalake/parka/formats/parquet"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/storage"
)

// sparkQuery is an entry of a table's about.json.
type sparkQuery struct {
	Kind, File   string
	AsOf         string `json:"as_of"`
	Since, Until string
	// LaterAnswer is Hudi 1.2.1's, where Hudi 0.15.0 gave File. It is preferred.
	LaterAnswer string `json:"file_from_hudi_1_2_1"`
	// Properties were added to the table's for this query.
	Properties map[string]string
	// Differs lists the rev values in which File departs from a replay of the writes.
	Differs struct {
		OnlyInSpark  []string `json:"only_in_spark"`
		OnlyInReplay []string `json:"only_in_replay"`
	} `json:"differs_from_replay"`
}

func (s sparkTable) queries(t *testing.T) []sparkQuery {
	var about struct{ Queries []sparkQuery }
	must(0, json.Unmarshal(s.expected["about.json"], &about))
	if len(about.Queries) == 0 {
		t.Fatal("about.json lists no query")
	}
	return about.Queries
}

func (s sparkTable) addProperties(t *testing.T, properties map[string]string) {
	content := must(storage.ReadFile(t.Context(), s.store, layout.Properties))
	for key, value := range properties {
		content = fmt.Appendf(content, "%s=%s\n", key, value)
	}
	must(0, storage.WriteFile(t.Context(), s.store, layout.Properties, content, storage.CreateOptions{}))
}

func TestSparksTablesGiveSparksAnswers(t *testing.T) {
	sparkTables(t, func(t *testing.T, name string, s sparkTable) {
		for _, q := range s.queries(t) {
			if q.Kind == "cdc" {
				continue // images of each commit, which Parka has no query for
			}
			t.Run(path.Base(q.File), func(t *testing.T) {
				s := s
				if q.Properties != nil {
					s = unpack(t, name)
					s.addProperties(t, q.Properties)
				}
				q.check(t, s, must(Open(t.Context(), name, Options{Storage: s.store})))
			})
		}
	})
}

func (q sparkQuery) check(t *testing.T, s sparkTable, table *Table) {
	at := must(table.snapshot(t.Context()))
	if q.AsOf != "" {
		at = must(at.AsOf(t.Context(), q.AsOf))
	}
	query := Query{Meta: !at.Config.VirtualKeys, ReadOptimized: q.Kind == "read_optimized", AsOf: q.AsOf, Since: q.Since, Until: q.Until}
	columns, file := at.Schema, path.Base(q.File)
	if query.Meta {
		columns = at.Stored
	}
	got := comparableRows(table.Scan(t.Context(), query), columns)
	if q.Kind == "snapshot" {
		wantFilteredAlike(t, table, query)
	}
	for i := range got {
		// Spark takes a partition value from the folder, where "" is the same as null.
		if strings.Contains(got[i], "region=__HIVE_DEFAULT_PARTITION__") {
			got[i] = strings.Replace(got[i], ` region=""`, " region=null", 1)
		}
	}
	if q.LaterAnswer != "" {
		file, q.Differs.OnlyInSpark, q.Differs.OnlyInReplay = path.Base(q.LaterAnswer), nil, nil
	}
	answer := strings.NewReader(string(s.expected[file]))
	names := must(must(parquet.Open(answer, answer.Size())).Schema()).WithoutMeta().Names()
	wantSame(t, "columns", slices.Sorted(slices.Values(at.Schema.Names())), slices.Sorted(slices.Values(names)))
	want := withoutRevs(t, comparableRows(s.answer(t, file, columns), columns), q.Differs.OnlyInSpark)
	if q.Kind == "incremental" && at.Config.URLEncode {
		want = withRegionsDecoded(want)
	}
	wantSame(t, file, withoutRevs(t, got, q.Differs.OnlyInReplay), want)
}

var regionColumn = regexp.MustCompile(` region="[^"]*"`)

// withRegionsDecoded mends Spark's incremental query, which gives a partition value as its folder spells it.
func withRegionsDecoded(rows []string) []string {
	for i, row := range rows {
		rows[i] = regionColumn.ReplaceAllStringFunc(row, func(cell string) string {
			value := must(url.PathUnescape(must(strconv.Unquote(strings.TrimPrefix(cell, " region=")))))
			return strings.Replace(" region="+strconv.Quote(value), `"__HIVE_DEFAULT_PARTITION__"`, "null", 1)
		})
	}
	return rows
}

var revColumn = regexp.MustCompile(` rev="([^"]*)"`)

// withoutRevs removes the rows with those rev values, each of which must be there.
func withoutRevs(t *testing.T, rows, revs []string) []string {
	kept := slices.DeleteFunc(slices.Clone(rows), func(row string) bool {
		return len(revs) > 0 && slices.Contains(revs, revColumn.FindStringSubmatch(row)[1])
	})
	if len(rows)-len(kept) != len(revs) {
		t.Fatalf("%d rows have the rev values %v", len(rows)-len(kept), revs)
	}
	return kept
}

// wantFilteredAlike looks for rows by their own values, so that no pruning may hide or revive one.
func wantFilteredAlike(t *testing.T, table *Table, query Query) {
	columns := must(table.snapshot(t.Context())).Schema
	if columns.Index("amount") < 0 || columns.Index("ts") < 0 || columns.Index("name") < 0 {
		return
	}
	query.Meta, query.Columns = false, []string{"amount", "name", "rev"}
	all := sortedTexts(table.Scan(t.Context(), query))
	for where, parts := range map[string][]string{
		"amount is null and name is not null": {"amount=null", ` name="`},
		"amount is null and name is null":     {"amount=null", " name=null"},
		"rev like 'w2-%' and amount = 0":      {` rev="w2-`, "amount=0 "},
	} {
		want := slices.DeleteFunc(slices.Clone(all), func(row string) bool { return !strings.Contains(row, parts[0]) || !strings.Contains(row, parts[1]) })
		query.Where = where
		wantSame(t, where, sortedTexts(table.Scan(t.Context(), query)), want)
	}
}

func TestACustomMergeIsRefusedByName(t *testing.T) {
	for name, properties := range map[string]map[string]string{
		"com.example.Mine": {"hoodie.record.merge.mode": "CUSTOM", "hoodie.compaction.payload.class": "com.example.Mine"},
		"com.example.Old":  {"hoodie.table.version": "8", "hoodie.compaction.payload.class": "com.example.Old"},
		"1234-abcd":        {"hoodie.record.merge.mode": "CUSTOM", "hoodie.record.merge.strategy.id": "1234-abcd"},
		"SUM":              {"hoodie.table.partial.update.mode": "SUM"},
		`"absent"`:         {"hoodie.table.ordering.fields": "absent"},
	} {
		s := unpack(t, "v9_mor_deletes_long")
		s.addProperties(t, properties)
		table, err := Open(t.Context(), name, Options{Storage: s.store})
		if err == nil {
			_, err = table.Count(t.Context(), Query{})
		}
		wantKind(t, err, ErrUnsupported, name)
	}
}

func TestCompactionKeepsWhatLogsMadeOfTheRows(t *testing.T) {
	for _, name := range []string{"v9_mor_partial_then_full", "v6_mor_payload_partial", "v9_mor_payload_postgres", "v6_mor_log_compaction", "v9_mor_no_meta"} {
		ctx, s := t.Context(), unpack(t, name)
		s.addProperties(t, map[string]string{config.KeyAdopted: config.SoleWriter, config.KeyIndex: "partition"})
		clock := newClock()
		clock.now = clock.now.AddDate(10, 0, 0) // after the table's instants, wherever the test runs
		table := must(Open(ctx, name, Options{Storage: s.store, clock: clock}))
		query := Query{Columns: []string{schema.CommitTime, schema.RecordKey, "*"}}
		before := sortedTexts(table.Scan(ctx, query))
		must(table.Compact(ctx, CompactOptions{}))
		query.ReadOptimized = true
		wantSame(t, name, sortedTexts(table.Scan(ctx, query)), before)
	}
}

// A copy that takes each range's changes keeps up with the table.
func TestChangesReplaySparksHistories(t *testing.T) {
	sparkTables(t, func(t *testing.T, name string, s sparkTable) {
		table := must(Open(t.Context(), name, Options{Storage: s.store}))
		current := must(table.snapshot(t.Context()))
		if current.Config.VirtualKeys {
			_, err := texts(table.Changes(t.Context(), Query{Since: Earliest}))
			wantKind(t, err, ErrUnsupported, "without meta columns")
			return
		}
		commits := current.Timeline.Commits()
		commits = commits[max(0, len(commits)-cleanedBeyond(name)):]
		query := Query{Columns: []string{schema.PartitionPath, schema.RecordKey}}
		for _, column := range current.Schema.Fields {
			if column.Type.Scalar() { // Spark's compaction may reorder a map
				query.Columns = append(query.Columns, column.Name)
			}
		}
		whole := func(until string) []string {
			query.Since, query.Until = Earliest, until
			return sortedTexts(table.Scan(t.Context(), query))
		}
		catchUp := func(replica []string, since string, want []string) {
			query.Since = since
			wantSame(t, "since "+since, replay(t, replica, must(texts(table.Changes(t.Context(), query))), 2), want)
		}
		states := [][]string{whole(commits[0].Time)}
		for i := 1; i < len(commits); i++ {
			states = append(states, whole(commits[i].Time))
			catchUp(states[i-1], commits[i-1].Time, states[i])
		}
		catchUp(states[0], commits[0].Time, states[len(states)-1])
	})
}

// cleanedBeyond returns how many of a table's last commits can still be read.
func cleanedBeyond(name string) int {
	if name == "v6_cow_archived" || name == "v9_mor_long_history" {
		return 2
	}
	return 20
}

// replay applies changes to rows, which are told apart by their first columns.
func replay(t *testing.T, rows, changes []string, keyColumns int) []string {
	keyOf := func(row string) string {
		starts := columnStart.FindAllStringIndex(row, keyColumns)
		return row[:starts[keyColumns-1][0]]
	}
	rows = slices.Clone(rows)
	for _, change := range changes {
		row, kind, _ := strings.Cut(change, " "+ChangeColumn+"=")
		if kind == `"delete"` && !slices.Contains(rows, row) {
			t.Fatalf("%s was never there", change)
		}
		if rows = slices.DeleteFunc(rows, func(old string) bool { return keyOf(old) == keyOf(row) }); kind == `"upsert"` {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows
}

var columnStart = regexp.MustCompile(`" \w+=`)
