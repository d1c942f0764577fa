package history

import (
	"bytes"
	"context"
	"fmt"

	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/internal/errs"
)

// The fields of a HoodieArchivedMetaEntry that hold an action's records.
var (
	planFields = map[string]string{
		"compaction": "hoodieCompactionPlan", "logcompaction": "hoodieCompactionPlan",
		"clean": "hoodieCleanerPlan", "replacecommit": "hoodieRequestedReplaceMetadata",
	}
	metadataFields = map[string]string{
		"commit": "hoodieCommitMetadata", "deltacommit": "hoodieCommitMetadata", "replacecommit": "hoodieReplaceCommitMetadata",
		"clean": "hoodieCleanMetadata", "rollback": "hoodieRollbackMetadata",
	}
)

// appendLog writes a new file, never to an old one. All records must be Avro files.
func (w Writer) appendLog(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return w.Store.Sync(ctx, logsPath)
	}
	files, err := logFiles(ctx, w.Store)
	if err != nil {
		return err
	}
	number := 1
	if len(files) > 0 {
		number = files[0].rank + 1
	}
	log := logBuilder{instant: entries[len(entries)-1].Time}
	for _, entry := range entries {
		if err := log.addInstant(entry); err != nil {
			return errs.New(errs.ErrCorrupt, "cannot archive instant %s of %s: %w", entry.Time, w.Store.Location(""), err)
		}
	}
	if err := log.endBlock(); err != nil {
		return err
	}
	return w.put(ctx, fmt.Sprintf("%s/.commits_.archive.%d_1-0-1", logsPath, number), log.content.Bytes(), true)
}

// logBuilder embeds each record under the schema with which it was written, so no
// field of it is lost. Hudi resolves a block's schema against its own.
type logBuilder struct {
	instant string
	content bytes.Buffer
	// payload is the declaration of the open block's last field, if it has needed one.
	payload string
	records [][]byte
}

// addInstant adds a record for each state, as Hudi expects. It looks for a
// compaction's plan in the inflight one.
func (l *logBuilder) addInstant(entry Entry) error {
	if err := l.add(logState{entry.Time, entry.PendingAction, "REQUESTED"}, planFields[entry.PendingAction], entry.Plan); err != nil {
		return err
	}
	inflightField := planFields[entry.PendingAction]
	if entry.PendingAction == "replacecommit" {
		inflightField = ""
	}
	if err := l.add(logState{entry.Time, entry.PendingAction, "INFLIGHT"}, inflightField, entry.Plan); err != nil {
		return err
	}
	return l.add(logState{entry.Time, entry.Action, "COMPLETED"}, metadataFields[entry.Action], entry.Metadata)
}

func (l *logBuilder) add(state logState, field string, file []byte) error {
	const null, notNull = 0, 2 // a union's branch, as Avro encodes it
	var record []byte
	for _, text := range []string{state.Time, state.Action, state.State, state.Time} {
		record = append(avrocodec.AppendLong(append(record, notNull), int64(len(text))), text...)
	}
	if field == "" || len(file) == 0 {
		l.records = append(l.records, append(record, null))
		return nil
	}
	schemaText, datum, err := avrofile.Split(file)
	if err != nil {
		return err
	}
	payload := `{"name":"` + field + `","type":["null",` + schemaText + `],"default":null}`
	if l.payload != "" && l.payload != payload {
		if err := l.endBlock(); err != nil {
			return err
		}
	}
	l.payload, l.records = payload, append(l.records, append(append(record, notNull), datum...))
	return nil
}

func (l *logBuilder) endBlock() error {
	optionalText := func(name string) string { // Hudi's upgrade casts these to Java strings
		return `{"name":"` + name + `","type":["null",{"type":"string","avro.java.string":"String"}],"default":null},`
	}
	if l.payload == "" {
		l.payload = `{"name":"none","type":["null"],"default":null}`
	}
	schemaText := `{"type":"record","namespace":"org.apache.hudi.avro.model","name":"HoodieArchivedMetaEntry","fields":[` +
		optionalText("commitTime") + optionalText("actionType") + optionalText("actionState") + optionalText("stateTransitionTime") + l.payload + `]}`
	err := logfile.WriteRecords(&l.content, l.instant, schemaText, l.records)
	l.payload, l.records = "", nil
	return err
}
