package history

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// LogFolder holds the history of layout 1, inside .hoodie.
const LogFolder = "archived"

const logsPath = layout.Meta + "/" + LogFolder

var logName = regexp.MustCompile(`^\.commits_\.archive\.(\d{1,9})(_\d+-\d+-\d+)?$`)

func logFiles(ctx context.Context, store storage.Storage) ([]File, error) {
	entries, err := store.List(ctx, logsPath)
	var files []File
	for _, entry := range entries {
		if match := logName.FindStringSubmatch(entry.Name); match != nil {
			number, _ := strconv.Atoi(match[1])
			files = append(files, File{Path: logsPath + "/" + entry.Name, Size: entry.Size, rank: number})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(b.rank, a.rank) })
	return files, err
}

// logState is the part of a HoodieArchivedMetaEntry that names one state of an instant.
type logState struct {
	Time   string `avro:"commitTime"`
	Action string `avro:"actionType"`
	State  string `avro:"actionState"`
}

// logCommit is the part that holds what a write recorded.
type logCommit struct {
	Commit  map[string]any `avro:"hoodieCommitMetadata"`
	Replace map[string]any `avro:"hoodieReplaceCommitMetadata"`
}

func readLog(reader storage.Reader, withMetadata bool) ([]Entry, error) {
	var entries []Entry
	for block, err := range logfile.Blocks(reader, reader.Size()) {
		if err != nil {
			return nil, err
		}
		if block.Kind != logfile.AvroData {
			continue
		}
		records, err := block.Records()
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			entry, completed, err := decodeLogRecord(block.Header[logfile.SchemaText], record, withMetadata)
			if err != nil {
				return nil, errs.New(errs.ErrCorrupt, "log block at offset %d: %w", block.Offset, err)
			}
			if completed {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}

// decodeLogRecord gives a write's metadata as JSON, the form that it had on the timeline.
func decodeLogRecord(schemaText string, record []byte, withMetadata bool) (entry Entry, completed bool, err error) {
	var state logState
	// Before Hudi 0.5.1 only completed instants were archived, and no state was recorded.
	if err := avrofile.DecodeDatum(schemaText, record, &state); err != nil || state.State != "" && state.State != "COMPLETED" {
		return entry, false, err
	}
	entry = Entry{Time: state.Time, CompletionTime: state.Time, Action: state.Action}
	if !withMetadata {
		return entry, true, nil
	}
	var recorded logCommit
	switch err = avrofile.DecodeDatum(schemaText, record, &recorded); {
	case err != nil:
	case recorded.Replace != nil:
		entry.Metadata, err = json.Marshal(recorded.Replace)
	case recorded.Commit != nil:
		entry.Metadata, err = json.Marshal(recorded.Commit)
	}
	return entry, true, err
}
