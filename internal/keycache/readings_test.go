package keycache

import (
	"slices"
	"testing"
)

// After a rollback Spark may give a log of version 6 the name and size of the one that was undone.
func TestTheLaterWritesFileTakesOverAName(t *testing.T) {
	w, live := newWorld(t, 1), []string{"log", "base"}
	add := func(writer string, files ...string) {
		s := w.Open("meaning")
		defer s.Close()
		b := s.Build(0)
		defer b.Close()
		for _, file := range files {
			b.Add(t.Context(), file, 0, keyList{writer}, func(int) Version { return Version{} })
			b.Seal(t.Context(), file, 1, writer)
		}
		b.Finish(t.Context(), live)
	}
	add("11", live...)
	add("12", "log")
	s := w.Open("meaning")
	defer s.Close()
	lists, _, err := s.Find(t.Context(), []string{"11", "12"}, live[:1], 1)
	var hits []Hit
	for _, list := range must(lists, err) {
		hits = append(hits, slices.Concat(list.Blocks...)...)
	}
	if note, _ := s.Covers("log"); note != "12" || !slices.Equal(hits, []Hit{{Key: 1}}) {
		t.Errorf("the log is that of write %q, with %+v", note, hits)
	}
}
