package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

const (
	// filesPerMerge files of one level become one of the next.
	filesPerMerge = 10
	// A larger file is merged no further, which bounds the work under the table's
	// lock and what the look-up of one instant has to read.
	maxMergeInput = 512 << 10
	// manifestsKept lets Hudi's readers finish with one that has just been replaced.
	manifestsKept = 3
)

// Writer changes a table's history. Its caller holds the table's lock.
type Writer struct {
	Store          storage.Storage
	TimelineLayout int
	// Confirm fails if the lock has been lost.
	Confirm func(context.Context) error
}

// Append durably adds entries, which are sorted by time. With none, it only makes
// durable what an interrupted call has added.
func (w Writer) Append(ctx context.Context, entries []Entry) error {
	if w.TimelineLayout == 1 {
		return w.appendLog(ctx, entries)
	}
	t, err := loadTree(ctx, w.Store)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return w.publish(ctx, t, t.files)
	}
	file, err := w.writeFile(ctx, t, File{First: entries[0].Time, Last: entries[len(entries)-1].Time}, func(add func([]Entry) error) error { return add(entries) })
	if err != nil {
		return err
	}
	return w.publish(ctx, t, append(t.files, file))
}

// Tidy merges the levels that are full, and removes what no recent manifest lists.
func (w Writer) Tidy(ctx context.Context) error {
	if w.TimelineLayout == 1 {
		return nil
	}
	t, err := loadTree(ctx, w.Store)
	if err != nil {
		return err
	}
	for inputs := t.fullLevel(); inputs != nil; inputs = t.fullLevel() {
		if err := w.merge(ctx, t, inputs); err != nil {
			return err
		}
	}
	return w.removeObsolete(ctx, t)
}

// fullLevel returns the oldest files of a level that has enough to merge.
func (t *tree) fullLevel() []File {
	levels := map[int][]File{}
	for _, file := range slices.Backward(t.newestFirst()) {
		if file.Size > maxMergeInput {
			continue
		}
		if levels[file.rank] = append(levels[file.rank], file); len(levels[file.rank]) == filesPerMerge {
			return levels[file.rank]
		}
	}
	return nil
}

func (w Writer) merge(ctx context.Context, t *tree, inputs []File) error {
	merged := File{First: inputs[0].First, rank: inputs[0].rank + 1}
	for _, input := range inputs {
		merged.First, merged.Last = min(merged.First, input.First), max(merged.Last, input.Last)
	}
	merged, err := w.writeFile(ctx, t, merged, func(add func([]Entry) error) error {
		for _, input := range inputs {
			entries, err := Read(ctx, w.Store, input, true)
			if err == nil {
				err = add(entries)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	rest := slices.DeleteFunc(slices.Clone(t.files), func(f File) bool { return slices.Contains(inputs, f) })
	return w.publish(ctx, t, append(rest, merged))
}

// writeFile replaces what an interrupted attempt left under the same name, but never a file in force.
func (w Writer) writeFile(ctx context.Context, t *tree, file File, fill func(add func([]Entry) error) error) (File, error) {
	for ; ; file.rank++ {
		file.Path = fmt.Sprintf("%s/%s_%s_%d.parquet", layout.History, file.First, file.Last, file.rank)
		if !slices.ContainsFunc(t.files, func(f File) bool { return f.Path == file.Path }) {
			break
		}
	}
	content, err := encodeParquet(fill)
	if err != nil {
		return file, err
	}
	file.Size = int64(len(content))
	return file, w.put(ctx, file.Path, content, !slices.Contains(t.stored, file.Path))
}

func (w Writer) publish(ctx context.Context, t *tree, files []File) error {
	var listed manifest
	for _, file := range files {
		listed.Files = append(listed.Files, manifestFile{Name: path.Base(file.Path), Size: file.Size})
	}
	content, err := json.Marshal(listed)
	if err != nil {
		return err
	}
	number := slices.Max(append([]int{0}, t.manifests...)) + 1
	if err := w.put(ctx, manifestPath(number), content, true); err != nil {
		return err
	}
	t.files, t.manifests = files, append(t.manifests, number)
	return w.put(ctx, versionPath, []byte(strconv.Itoa(number)), false)
}

func (w Writer) put(ctx context.Context, name string, content []byte, ifAbsent bool) error {
	if err := w.Confirm(ctx); err != nil {
		return err
	}
	if err := storage.WriteFile(ctx, w.Store, name, content, storage.CreateOptions{IfAbsent: ifAbsent, Scratch: layout.LockScratch}); err != nil {
		return err
	}
	return w.Store.Sync(ctx, path.Dir(name))
}

func (w Writer) removeObsolete(ctx context.Context, t *tree) error {
	if len(t.manifests) <= manifestsKept {
		return nil
	}
	old, recent := t.manifests[:len(t.manifests)-manifestsKept], t.manifests[len(t.manifests)-manifestsKept:]
	listed := slices.Clone(t.files)
	for _, number := range recent[:manifestsKept-1] {
		files, err := readManifest(ctx, w.Store, number)
		if err != nil && !errors.Is(err, errs.ErrCorrupt) {
			return err
		}
		listed = append(listed, files...)
	}
	var obsolete []string
	for _, number := range old {
		obsolete = append(obsolete, manifestPath(number))
	}
	for _, name := range t.stored {
		if !slices.ContainsFunc(listed, func(f File) bool { return f.Path == name }) {
			obsolete = append(obsolete, name)
		}
	}
	if err := w.Confirm(ctx); err != nil {
		return err
	}
	for _, name := range obsolete {
		if err := w.Store.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
