package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

const (
	versionPath    = layout.History + "/_version_"
	manifestPrefix = "manifest_"
)

var treeFileName = regexp.MustCompile(`^(\d+)_(\d+)_(\d{1,4})\.parquet$`)

type manifest struct {
	Files []manifestFile `json:"files"`
}

type manifestFile struct {
	Name string `json:"fileName"`
	Size int64  `json:"fileLen"`
}

// tree is the history of layout 2 at one moment.
type tree struct {
	store storage.Storage
	files []File
	// manifests holds the numbers of those that are stored, in order.
	manifests []int
	// version is the manifest that _version_ names, or 0.
	version int
	// stored names every Parquet file in the folder, listed by a manifest or not.
	stored []string
}

func manifestPath(number int) string {
	return layout.History + "/" + manifestPrefix + strconv.Itoa(number)
}

// loadTree goes by the highest manifest, as Hudi does when _version_ is absent.
// Creating the next one is then the single step that changes history, and only
// one writer can take it.
func loadTree(ctx context.Context, store storage.Storage) (t *tree, err error) {
	err = Again(func(int) error {
		t = &tree{store: store}
		if err := t.list(ctx); err != nil || len(t.manifests) == 0 {
			return err
		}
		newest := t.manifests[len(t.manifests)-1]
		t.files, err = readManifest(ctx, store, newest)
		if errors.Is(err, errs.ErrCorrupt) && t.version == newest-1 { // Hudi died while it wrote that one
			t.files, err = readManifest(ctx, store, t.version)
		}
		return err
	})
	return t, err
}

func (t *tree) list(ctx context.Context) error {
	entries, err := t.store.List(ctx, layout.History)
	hasVersion := false
	for _, entry := range entries {
		digits, isManifest := strings.CutPrefix(entry.Name, manifestPrefix)
		if number, err := strconv.Atoi(digits); isManifest && err == nil {
			t.manifests = append(t.manifests, number)
		} else if treeFileName.MatchString(entry.Name) {
			t.stored = append(t.stored, layout.History+"/"+entry.Name)
		}
		hasVersion = hasVersion || entry.Name == path.Base(versionPath)
	}
	slices.Sort(t.manifests)
	if err != nil || !hasVersion {
		return err
	}
	text, err := storage.ReadFile(ctx, t.store, versionPath)
	t.version, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	// The loss of the manifest in force must not pass for a shorter history.
	if t.version > slices.Max(append([]int{0}, t.manifests...)) {
		t.manifests = append(t.manifests, t.version)
	}
	return err
}

func readManifest(ctx context.Context, store storage.Storage, number int) ([]File, error) {
	content, err := storage.ReadFile(ctx, store, manifestPath(number))
	if err != nil {
		return nil, err
	}
	var listed manifest
	if err := json.Unmarshal(content, &listed); err != nil {
		return nil, errs.New(errs.ErrCorrupt, "history manifest %s: %w", store.Location(manifestPath(number)), err)
	}
	files := make([]File, len(listed.Files))
	for i, file := range listed.Files {
		match := treeFileName.FindStringSubmatch(file.Name)
		if match == nil {
			return nil, errs.New(errs.ErrCorrupt, "history manifest %s lists %q, which is no history file", store.Location(manifestPath(number)), file.Name)
		}
		level, _ := strconv.Atoi(match[3])
		files[i] = File{Path: layout.History + "/" + file.Name, Size: file.Size, First: match[1], Last: match[2], rank: level}
	}
	return files, nil
}

func (t *tree) newestFirst() []File {
	return slices.SortedFunc(slices.Values(t.files), func(a, b File) int { return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(b.Path, a.Path)) })
}
