package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestValuesOfAPath(t *testing.T) {
	for _, c := range [][3]string{
		{"city=a%2Fb c", "city", "a%2Fb c"},
		{"city=a/b", "city", "a/b"},
		{"city=a=b/day=1", "city,day", "a=b|1"},
		{"city=a/b/day=1", "city,day", "a/b|1"},
		{"Oslo/1", "city,day", "Oslo|1"},
		{"2026/01/31", "day", "2026-01-31"},
		{"Oslo/2026/01", "city,day", ""},
		{"city=Oslo", "city,day", ""},
	} {
		values, err := valuesOf(c[0], strings.Split(c[1], ","))
		if got := strings.Join(values, "|"); got != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%s: got %s, %v; want %s", c[0], got, err, c[2])
		}
	}
}

func TestSpellingsOfAPlace(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	for pair, want := range map[[2]string]bool{
		{"s3://b/t", "s3a://b/t/"}: true, {"/t", "file:///t"}: true, {"file:" + link, folder}: true,
		{"s3://b/t", "s3://b/t2"}: false, {"s3://b/t", "s3://b/T"}: false, {"/t", "hdfs://a/t"}: false, {"", "/"}: false,
	} {
		if samePlace(pair[0], pair[1]) != want {
			t.Errorf("%q are the same: want %t", pair, want)
		}
	}
}
