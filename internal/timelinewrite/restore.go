package timelinewrite

import (
	"context"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/avrofile"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/timeline"
)

// RestorePlan takes a table back to one commit.
type RestorePlan struct {
	Target string
	// Undone lists the instants to roll back, in that order. Only their times and actions are stored.
	Undone []timeline.Instant
	// Foreign means that another engine made the plan, and so may be running it without the lock.
	Foreign bool
}

// Hudi passes over the last field, which it does not know.
var restorePlanSchema = recordSchema("HoodieRestorePlan", strings.Join([]string{
	required("instantsToRollback", listOf(instantInfo)),
	version,
	optional("savepointToRestoreTimestamp", `"string"`),
	required("runsUnderLock", `"boolean"`),
}, ","))

func (p *RestorePlan) infos() []record {
	infos := make([]record, len(p.Undone))
	for i, instant := range p.Undone {
		infos[i] = record{"commitTime": instant.Time, "action": string(instant.Action)}
	}
	return infos
}

// EncodePlan returns the content of the restore's requested file.
func (p *RestorePlan) EncodePlan() ([]byte, error) {
	return avrofile.Encode(restorePlanSchema, record{
		"instantsToRollback": p.infos(), "version": 2, "savepointToRestoreTimestamp": p.Target, "runsUnderLock": !p.Foreign,
	})
}

// Each undone instant has a rollback of its own on the timeline, so the map of those stays empty.
var restoreSchema = recordSchema("HoodieRestoreMetadata", strings.Join([]string{
	required("startRestoreTime", `"string"`),
	required("timeTakenInMillis", `"long"`),
	required("instantsToRollback", textList),
	required("hoodieRestoreMetadata", mapOf(listOf(`["null",`+rollbackSchema+`]`))),
	version,
	required("restoreInstantInfo", listOf(`"HoodieInstantInfo"`)),
}, ","))

// EncodeResult returns the content of the completed file of the restore that was requested at instant.
func (p *RestorePlan) EncodeResult(instant string, took time.Duration) ([]byte, error) {
	times := make([]string, len(p.Undone))
	for i, undone := range p.Undone {
		times[i] = undone.Time
	}
	return avrofile.Encode(restoreSchema, record{
		"startRestoreTime": instant, "timeTakenInMillis": took.Milliseconds(), "instantsToRollback": times,
		"hoodieRestoreMetadata": map[string][]record{}, "version": 1, "restoreInstantInfo": p.infos(),
	})
}

// ReadRestorePlan reads the plan of a restore that is on the timeline, whichever engine made it.
func ReadRestorePlan(ctx context.Context, store storage.Storage, restore timeline.Instant) (*RestorePlan, error) {
	restore.State, restore.CompletionTime = timeline.Requested, ""
	var stored struct {
		Undone []struct {
			Time   string `avro:"commitTime"`
			Action string `avro:"action"`
		} `avro:"instantsToRollback"`
		Target    string `avro:"savepointToRestoreTimestamp"`
		UnderLock bool   `avro:"runsUnderLock"`
	}
	if err := readAvro(ctx, store, restore, &stored); err != nil {
		return nil, err
	}
	plan := &RestorePlan{Target: stored.Target, Foreign: !stored.UnderLock}
	for _, undone := range stored.Undone {
		plan.Undone = append(plan.Undone, timeline.Instant{Time: undone.Time, Action: timeline.Action(undone.Action)})
	}
	return plan, nil
}
