package timelinewrite

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// CleanPlan is the files that one clean deletes.
type CleanPlan struct {
	// Earliest is the oldest commit as of which the table can still be read, and
	// LastCommit the time of the newest. Hudi takes every group that was replaced
	// before Earliest to be gone, unless one of Savepoints held it.
	Earliest   timeline.Instant
	LastCommit string
	Savepoints []string
	Files      []filegroup.File
}

const (
	cleanPolicy   = "KEEP_LATEST_COMMITS"
	savepointsKey = "savepointed_timestamps"
	textMap       = `{"type":"map","values":"string"}`
)

func required(name, avroType string) string { return `{"name":"` + name + `","type":` + avroType + `}` }

func namedRecord(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + `]}`
}

func mapOf(values string) string { return `{"type":"map","values":` + values + `}` }

func listOf(items string) string { return `{"type":"array","items":` + items + `}` }

var cleanPlanSchema = recordSchema("HoodieCleanerPlan", strings.Join([]string{
	optional("earliestInstantToRetain", namedRecord("HoodieActionInstant",
		required("timestamp", `"string"`), required("action", `"string"`), required("state", `"string"`))),
	required("lastCompletedCommitTimestamp", `"string"`),
	required("policy", `"string"`),
	optional("filesToBeDeletedPerPartition", mapOf(textList)),
	version,
	optional("filePathsToBeDeletedPerPartition", mapOf(listOf(namedRecord("HoodieCleanFileInfo",
		optional("filePath", `"string"`), optional("isBootstrapBaseFile", `"boolean"`))))),
	optional("partitionsToBeDeleted", textList),
	optional("extraMetadata", textMap),
}, ","))

func (p *CleanPlan) extra() map[string]string {
	if len(p.Savepoints) == 0 {
		return map[string]string{}
	}
	return map[string]string{savepointsKey: strings.Join(p.Savepoints, ",")}
}

// EncodePlan returns the content of the clean's requested file. Hudi records each file by its full location.
func (p *CleanPlan) EncodePlan(location func(path string) string) ([]byte, error) {
	files := map[string][]record{}
	for _, file := range p.Files {
		files[file.Partition] = append(files[file.Partition], record{"filePath": location(file.Path()), "isBootstrapBaseFile": false})
	}
	return avrofile.Encode(cleanPlanSchema, record{
		"earliestInstantToRetain":      record{"timestamp": p.Earliest.Time, "action": string(p.Earliest.Action), "state": "COMPLETED"},
		"lastCompletedCommitTimestamp": p.LastCommit, "policy": cleanPolicy, "version": 2,
		"filesToBeDeletedPerPartition": map[string][]string{}, "filePathsToBeDeletedPerPartition": files,
		"partitionsToBeDeleted": []string{}, "extraMetadata": p.extra(),
	})
}

var cleanSchema = recordSchema("HoodieCleanMetadata", strings.Join([]string{
	required("startCleanTime", `"string"`),
	required("timeTakenInMillis", `"long"`),
	required("totalFilesDeleted", `"int"`),
	required("earliestCommitToRetain", `"string"`),
	required("lastCompletedCommitTimestamp", `"string"`),
	required("partitionMetadata", mapOf(namedRecord("HoodieCleanPartitionMetadata",
		required("partitionPath", `"string"`), required("policy", `"string"`), required("deletePathPatterns", textList),
		required("successDeleteFiles", textList), required("failedDeleteFiles", textList), optional("isPartitionDeleted", `"boolean"`)))),
	version,
	optional("bootstrapPartitionMetadata", mapOf(`"HoodieCleanPartitionMetadata"`)),
	optional("extraMetadata", textMap),
}, ","))

func namesByPartition(files []filegroup.File) map[string][]string {
	names := map[string][]string{}
	for _, file := range files {
		names[file.Partition] = append(names[file.Partition], file.Name())
	}
	return names
}

// EncodeResult returns the content of the completed file of the clean that was requested at instant.
func (p *CleanPlan) EncodeResult(instant string, took time.Duration) ([]byte, error) {
	partitions := map[string]record{}
	for partition, names := range namesByPartition(p.Files) {
		partitions[partition] = record{
			"partitionPath": partition, "policy": cleanPolicy, "deletePathPatterns": names,
			"successDeleteFiles": names, "failedDeleteFiles": []string{}, "isPartitionDeleted": false,
		}
	}
	return avrofile.Encode(cleanSchema, record{
		"startCleanTime": instant, "timeTakenInMillis": took.Milliseconds(), "totalFilesDeleted": len(p.Files),
		"earliestCommitToRetain": p.Earliest.Time, "lastCompletedCommitTimestamp": p.LastCommit, "partitionMetadata": partitions,
		"version": 2, "bootstrapPartitionMetadata": map[string]record{}, "extraMetadata": p.extra(),
	})
}

type storedCleanPlan struct {
	Earliest *struct {
		Time   string `avro:"timestamp"`
		Action string `avro:"action"`
	} `avro:"earliestInstantToRetain"`
	LastCommit string              `avro:"lastCompletedCommitTimestamp"`
	Names      map[string][]string `avro:"filesToBeDeletedPerPartition"`
	Paths      map[string][]struct {
		Path        string `avro:"filePath"`
		IsBootstrap bool   `avro:"isBootstrapBaseFile"`
	} `avro:"filePathsToBeDeletedPerPartition"`
	Extra map[string]string `avro:"extraMetadata"`
}

// ReadCleanPlan reads the plan of an active clean, whichever engine made it.
//
// The table may have been moved or copied since, so of each path only the file's
// name counts, in the partition under which the plan lists it. What is no data
// file, or would lie outside the table's partitions, is left out.
func ReadCleanPlan(ctx context.Context, store storage.Storage, clean timeline.Instant) (*CleanPlan, error) {
	clean.State, clean.CompletionTime = timeline.Requested, ""
	var stored storedCleanPlan
	if err := readAvro(ctx, store, clean, &stored); err != nil {
		return nil, err
	}
	plan := &CleanPlan{LastCommit: stored.LastCommit, Savepoints: strings.FieldsFunc(stored.Extra[savepointsKey], func(r rune) bool { return r == ',' })}
	if stored.Earliest != nil {
		plan.Earliest = timeline.Instant{Time: stored.Earliest.Time, Action: timeline.Action(stored.Earliest.Action)}
	}
	names := map[string][]string{}
	maps.Copy(names, stored.Names)
	for partition, files := range stored.Paths {
		for _, file := range files {
			if !file.IsBootstrap {
				names[partition] = append(names[partition], file.Path)
			}
		}
	}
	plan.Files = filesNamed(names)
	return plan, nil
}

func filesNamed(names map[string][]string) (files []filegroup.File) {
	for _, partition := range slices.Sorted(maps.Keys(names)) {
		if partition != "" && (!fs.ValidPath(partition) || partition == "." || slices.Contains(strings.Split(partition, "/"), layout.Meta)) {
			continue
		}
		for _, name := range names[partition] {
			if file, ok := filegroup.ParseFile(partition, path.Base(name)); ok {
				files = append(files, file)
			}
		}
	}
	return files
}

// EarliestRetained returns the time that a completed clean gave as the oldest that can be read, if it gave one.
func EarliestRetained(ctx context.Context, store storage.Storage, clean timeline.Instant) (string, error) {
	var stored struct {
		Earliest string `avro:"earliestCommitToRetain"`
	}
	err := readAvro(ctx, store, clean, &stored)
	return stored.Earliest, err
}

// CheckRecord decodes the file of a clean, rollback or the like, unless it has just been archived.
func CheckRecord(ctx context.Context, store storage.Storage, instant timeline.Instant) error {
	if err := readAvro(ctx, store, instant, new(struct{})); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readAvro takes an empty file, which a crash of Hudi can leave, for an empty record.
func readAvro(ctx context.Context, store storage.Storage, instant timeline.Instant, into any) error {
	content, err := storage.ReadFile(ctx, store, instant.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return errs.New(errs.ErrOvertaken, "another writer took instant %s off the timeline while it was read; try again: %w", instant.Time, err)
	}
	if err != nil || len(content) == 0 {
		return err
	}
	if err := avrofile.Decode(content, into); err != nil {
		return errs.New(errs.ErrCorrupt, "timeline file %s: %w", store.Location(instant.Path()), err)
	}
	return nil
}
