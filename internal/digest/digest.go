// Package digest is the summary of a table's live files that Parka keeps in each
// of its commits. A listing cannot show that a committed file is gone. Held against
// the newest digest it can, without reading every commit, and after archiving too.
package digest

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/parkalake/parka/timeline"
)

// Key is where a commit's extra metadata holds its Record, as JSON.
const Key = "parka.files"

// Sum stands for a set of files, in whatever order they are added.
type Sum struct {
	Files int    `json:"files"`
	Hash  uint64 `json:"hash,string"`
}

// Add puts a file in the set.
func (s *Sum) Add(path string, size int64) {
	s.Files++
	s.Hash += xxh3.HashStringSeed(path, uint64(size))
}

// Record describes the table just after one commit.
type Record struct {
	Sum
	// Replaced lists, by partition, the replaced groups whose files were still there.
	Replaced map[string][]string `json:"replaced,omitempty"`
	// Pending lists the earlier instants that had yet to complete. Table version 6
	// does not record the order of completion, so one of them may be the newest.
	Pending []string `json:"pending,omitempty"`
}

// Encode returns the value for Key.
func (r *Record) Encode() string {
	text, _ := json.Marshal(r) // it holds only strings and numbers
	return string(text)
}

// Newest returns the record that describes the timeline's present state, or nil
// if the last commit to complete has none.
func Newest(ctx context.Context, line *timeline.Timeline) (*Record, error) {
	commits := line.Commits()
	if len(commits) == 0 {
		return nil, nil
	}
	metadata, err := line.CommitMetadata(ctx, commits[len(commits)-1])
	if err != nil {
		return nil, err
	}
	var record Record
	if valid := json.Unmarshal([]byte(metadata.Extra[Key]), &record) == nil; !valid || slices.ContainsFunc(record.Pending, line.Committed) {
		return nil, nil
	}
	return &record, nil
}
