package table

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

var ownProperties = regexp.MustCompile(`(?m)^(parka\..*|hoodie\.table\.timeline\.timezone=.*)\n`)

// disown makes the table look as if another engine had made it, in local time.
func (s *site) disown() *Typed[item] {
	properties := must(storage.ReadFile(s.t.Context(), s.store, layout.Properties))
	s.put(layout.Properties, ownProperties.ReplaceAllString(string(properties), ""))
	s.definition = Definition{}
	return s.open()
}

func TestAdoptHoldsTheIndexAgainstTheFiles(t *testing.T) {
	const rows = "a@1/n b@1/n c@1/n d@1/n e@1/n f@1/n g@1/n h@1/n a@1/s"
	for _, c := range []struct {
		has, told Index
		refusal   string
	}{
		{PartitionIndex, "", ""},
		{PartitionIndex, PartitionIndex, ""},
		{PartitionIndex, GlobalIndex, `"a" is in both`},
		{PartitionIndex, "bucket:4", "is in none of those buckets"},
		{"bucket:4", "bucket:4:id", ""},
		{"bucket:4", "", "--index bucket:4"},
		{"bucket:4", PartitionIndex, "--index bucket:4"},
		{"bucket:4", "bucket:2", "is in none of those buckets"},
		{"bucket:4", "bucket:8", "would not be in file group"},
	} {
		s := newSite(t, Definition{Index: c.has})
		must(s.open().Upsert(t.Context(), items(rows)))
		table := s.disown()
		_, err := table.Adopt(t.Context(), AdoptOptions{Sharing: SoleWriter, Index: c.told, TimelineZone: "UTC"})
		_, writeErr := table.Upsert(t.Context(), items("b@2/n"))
		if c.refusal == "" && (err != nil || writeErr != nil) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal) || writeErr == nil) {
			t.Errorf("%s, told %q: adopt gives %v and a write %v", c.has, c.told, err, writeErr)
		}
	}
}

func TestAWriteToAnUnadoptedTableNamesTheCommand(t *testing.T) {
	s := newSite(t, Definition{Index: "bucket:3"})
	s.store = must(storage.NewLocal(filepath.Join(t.TempDir(), "it's here")))
	must(s.open().Upsert(t.Context(), items("a@1/n b@1/n c@1/n")))
	_, err := s.disown().Upsert(t.Context(), items("a@2/n"))
	wantKind(t, err, ErrUnsupported, "parka adopt '", `it'\''s here' --sole-writer --index bucket:3 --timeline-zone ZONE`)
}

func TestAdoptHoldsTheZoneAgainstTheFiles(t *testing.T) {
	s, ctx := newSite(t, Definition{}), t.Context()
	s.store = must(storage.NewLocal(t.TempDir()))
	for _, rows := range []string{"a@1/n", "a@2/n"} {
		must(s.open().Upsert(ctx, items(rows)))
		must(0, s.clock.Sleep(ctx, time.Minute))
	}
	table := s.disown()
	const ahead = 5*time.Hour + 30*time.Minute
	for _, commit := range must(table.Timeline(ctx)).Commits() {
		written := must(timeline.ParseTime(commit.CompletionTime, time.UTC)).Add(-ahead)
		must(0, os.Chtimes(s.store.Location(commit.Path()), written, written))
	}
	s.clock.now = s.clock.now.Add(-ahead)
	adopt := func(zone string) error {
		_, err := table.Adopt(ctx, AdoptOptions{Sharing: SoleWriter, TimelineZone: zone})
		return err
	}
	wantKind(t, adopt(""), ErrInvalid, "--timeline-zone +05:30")
	wantKind(t, adopt("UTC"), ErrUnsupported, "+05:30")
	wantKind(t, adopt("Mars/Olympus"), ErrInvalid, "not a time zone")
	must(0, adopt("+05:30"))
	local := timeline.FormatTime(s.clock.Now().UTC().Add(ahead))
	if done := must(table.Upsert(ctx, items("a@3/n"))); done.Instant != local {
		t.Errorf("the instant is %s, and the writers' clocks say %s", done.Instant, local)
	}
}

func TestAWriteThatMayBeAliveIsRolledBackOnlyForASoleWriter(t *testing.T) {
	for sharing, stays := range map[Sharing]bool{SoleWriter: false, SharedLock: true} {
		s, ctx := newSite(t, Definition{}), t.Context()
		must(s.open().Upsert(ctx, items("a@1/n")))
		table := s.disown()
		must(0, s.clock.Sleep(ctx, time.Second))
		theirs := timeline.FormatTime(s.clock.Now().UTC())
		s.put(layout.Timeline+"/"+theirs+".deltacommit.requested", "")
		adoption := must(table.Adopt(ctx, AdoptOptions{Sharing: sharing, TimelineZone: "UTC"}))
		if _, told := adoption.WriterSettings["hoodie.write.lock.provider"]; told != stays {
			t.Errorf("%s: the other writers are told %v", sharing, adoption.WriterSettings)
		}
		must(table.Upsert(ctx, items("a@2/n")))
		if _, listed := must(table.Timeline(ctx)).Find(theirs); listed != stays {
			t.Errorf("%s: the other engine's write is still there: %v", sharing, listed)
		}
	}
}

func TestAdoptRefusesWhatItCouldNotKeepRight(t *testing.T) {
	for want, change := range map[string]func(*site){
		"consistent hashing": func(s *site) { s.put(".hoodie/.bucket_index/consistent_hashing_metadata/n/0.hashing_meta", "{}") },
		`spell the partition "n" as "region=n"`: func(s *site) {
			stored := string(must(storage.ReadFile(t.Context(), s.store, layout.Properties)))
			s.put(layout.Properties, strings.Replace(stored, "hive_style_partitioning=true", "hive_style_partitioning=false", 1))
		},
	} {
		s := newSite(t, Definition{})
		must(s.open().Upsert(t.Context(), items("a@1/n")))
		change(s)
		_, err := s.disown().Adopt(t.Context(), AdoptOptions{Sharing: SoleWriter, TimelineZone: "UTC"})
		wantKind(t, err, ErrUnsupported, want)
	}
}
