package purge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/timelinewrite"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/retention"
	"github.com/parkalake/parka/table/internal/snapshot"
)

// Touches reports whether a slice's group has one of the files.
func (t Traces) Touches() func(filegroup.Slice) bool {
	groups := map[filegroup.ID]bool{}
	for _, file := range t.Files {
		groups[retention.GroupOf(file)] = groups[retention.GroupOf(file)] || !file.CapturesChanges()
	}
	return func(slice filegroup.Slice) bool { return groups[slice.ID] }
}

// CheckNotSaved refuses a purge of rows that a savepoint holds.
func (t Traces) CheckNotSaved(ctx context.Context, table *snapshot.Snapshot) error {
	traced := map[string]bool{}
	for _, file := range t.Files {
		traced[file.Path()] = true
	}
	var remedies []string
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		saved, err := timelinewrite.SavepointFiles(ctx, table.Store, savepoint)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(saved, func(f filegroup.File) bool { return traced[f.Path()] }) {
			remedies = append(remedies, fmt.Sprintf("%s %s --delete", table.Config.Command("savepoint"), savepoint.Time))
		}
	}
	if len(remedies) > 0 {
		return fmt.Errorf("nothing was purged, since a savepoint holds those rows; delete it first with: %s", strings.Join(remedies, "; "))
	}
	return nil
}

// Remain is the error of a purge that has left traces, naming what holds them.
func (t Traces) Remain(table *snapshot.Snapshot) error {
	var holders []string
	for _, pending := range table.Timeline.Pending() {
		holders = append(holders, fmt.Sprintf("the pending %s %s", pending.Action, pending.Time))
	}
	for _, savepoint := range retention.Savepoints(table.Timeline) {
		holders = append(holders, "the savepoint at "+savepoint.Time)
	}
	remedy := "stop what writes those rows, and purge again"
	if len(holders) > 0 {
		remedy = "purge again once these have ended or been undone: " + strings.Join(holders, ", ")
	}
	return errs.New(errs.ErrConflict, "the purge is unfinished: %d of the table's files, such as %s, still hold those rows or their keys; %s",
		len(t.Files), table.Store.Location(t.Files[0].Path()), remedy)
}

// Beyond names the places, out of a purge's reach, in which the rows may live on.
func (t Traces) Beyond(table *snapshot.Snapshot) (places []string) {
	if partitions := retention.Partitions(t.Files); t.ByPartition && len(partitions) > 0 {
		places = append(places, "the names of partition folders, which the timeline and the metadata table record too: "+strings.Join(partitions, ", "))
	}
	if _, isObjectStore := table.Store.(storage.Swapper); isObjectStore {
		places = append(places, "old object versions and unfinished uploads, if the bucket keeps them")
	} else {
		places = append(places, "freed disk blocks and file system snapshots")
	}
	return append(places, "backups, exports and other copies of the table")
}
