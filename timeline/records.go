package timeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/storage"
)

// CommitMetadata is what a completed write records. Its fields are Hudi's.
type CommitMetadata struct {
	// WriteStats lists the files written, by partition path.
	WriteStats map[string][]WriteStat `avro:"partitionToWriteStats" json:"partitionToWriteStats"`
	// ReplacedFileIDs lists the file groups that a replace commit removed, by partition path.
	ReplacedFileIDs map[string][]string `avro:"partitionToReplaceFileIds" json:"partitionToReplaceFileIds"`
	Compacted       bool                `avro:"compacted" json:"compacted"`
	// Extra holds the table's schema under "schema", and whatever a writer adds.
	Extra map[string]string `avro:"extraMetadata" json:"extraMetadata"`
	// Operation is UPSERT, INSERT, DELETE, COMPACT or the like.
	Operation string `avro:"operationType" json:"operationType"`
}

// WriteStat describes one file that a commit wrote.
type WriteStat struct {
	FileID    string `avro:"fileId" json:"fileId"`
	Path      string `avro:"path" json:"path"`
	Partition string `avro:"partitionPath" json:"partitionPath"`
	// PrevCommit is "null" for a new group, the old base instant for a rewrite,
	// and for a log the time in its name.
	PrevCommit   string `avro:"prevCommit" json:"prevCommit"`
	PrevBaseFile string `avro:"prevBaseFile" json:"prevBaseFile"`
	// Writes counts the rows in the file, changed or not.
	Writes  int64 `avro:"numWrites" json:"numWrites"`
	Inserts int64 `avro:"numInserts" json:"numInserts"`
	Updates int64 `avro:"numUpdateWrites" json:"numUpdateWrites"`
	Deletes int64 `avro:"numDeletes" json:"numDeletes"`
	Size    int64 `avro:"fileSizeInBytes" json:"fileSizeInBytes"`
	// LogVersion is 0 for a base file.
	LogVersion int32 `avro:"logVersion" json:"logVersion"`
}

// CompactionPlan lists the slices that a compaction folds into new base files.
type CompactionPlan struct {
	Operations []CompactionOperation `avro:"operations"`
}

// CompactionOperation is one slice of a plan. File names are bare.
type CompactionOperation struct {
	Partition   string   `avro:"partitionPath"`
	FileID      string   `avro:"fileId"`
	BaseInstant string   `avro:"baseInstantTime"`
	BaseFile    string   `avro:"dataFilePath"`
	LogFiles    []string `avro:"deltaFilePaths"`
	// Metrics holds sizes such as TOTAL_LOG_FILES_SIZE.
	Metrics map[string]float64 `avro:"metrics"`
}

// CommitMetadata reads what a completed write recorded, on the active timeline
// or in history. The caller must not change the result.
func (t *Timeline) CommitMetadata(ctx context.Context, commit Instant) (*CommitMetadata, error) {
	return readRecord[CommitMetadata](ctx, t, commit)
}

// CompactionPlan reads the plan of the active compaction that was requested at
// time. The caller must not change the result.
func (t *Timeline) CompactionPlan(ctx context.Context, time string) (*CompactionPlan, error) {
	return readRecord[CompactionPlan](ctx, t, Instant{Time: time, Action: Compaction})
}

type requestedReplace struct {
	Plan *struct {
		Groups []struct {
			Slices []struct {
				Partition string `avro:"partitionPath"`
				FileID    string `avro:"fileId"`
			} `avro:"slices"`
		} `avro:"inputGroups"`
	} `avro:"clusteringPlan"`
}

// PlannedFileIDs returns the file groups, by partition path, that a pending
// compaction or clustering will rewrite. For other instants it returns none.
func (t *Timeline) PlannedFileIDs(ctx context.Context, pending Instant) (map[string][]string, error) {
	planned := map[string][]string{}
	requested := Instant{Time: pending.Time, Action: pending.Action}
	switch pending.Action {
	case Compaction, LogCompaction:
		plan, err := readRecord[CompactionPlan](ctx, t, requested)
		if err != nil {
			return nil, err
		}
		for _, operation := range plan.Operations {
			planned[operation.Partition] = append(planned[operation.Partition], operation.FileID)
		}
	case Clustering, ReplaceCommit:
		record, err := readRecord[requestedReplace](ctx, t, requested)
		if err != nil || record.Plan == nil {
			return planned, err
		}
		for _, group := range record.Plan.Groups {
			for _, slice := range group.Slices {
				planned[slice.Partition] = append(planned[slice.Partition], slice.FileID)
			}
		}
	}
	return planned, nil
}

func readRecord[T any](ctx context.Context, t *Timeline, instant Instant) (*T, error) {
	instant.flat = t.flat
	cached, _ := t.records.Load(instant)
	if record, ok := cached.(*T); ok {
		return record, nil
	}
	content, err := t.content(ctx, instant)
	if err != nil {
		return nil, err
	}
	record := new(T)
	err = decodeRecord(content, record)
	if len(content) == 0 && instant.State == Completed && instant.archive == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "timeline file %s is damaged (%w); restore it from a copy. "+
			"If its write died and is the last, deleting the file lets the next write roll it back", t.store.Location(instant.Path()), err)
	}
	if len(content) > 0 { // on a local disk Hudi 0.15 creates a file and then fills it
		t.records.Store(instant, record)
	}
	return record, nil
}

func decodeRecord(content []byte, into any) error {
	switch {
	case len(content) == 0: // Hudi had nothing to record
		return nil
	case bytes.HasPrefix(content, []byte("{")): // a commit of table version 6
		return json.Unmarshal(content, into)
	default:
		return avrofile.Decode(content, into)
	}
}

func (t *Timeline) content(ctx context.Context, instant Instant) ([]byte, error) {
	if instant.archive != "" {
		return t.archivedMetadata(ctx, instant)
	}
	content, err := storage.ReadFile(ctx, t.store, instant.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.ErrOvertaken, "another writer took instant %s off the timeline while it was read; try again: %w", instant.Time, err)
	}
	return content, err
}
