package adopt

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table/internal/snapshot"
	"github.com/parkalake/parka/timeline"
)

// settleZone returns the value of config.KeyZone, which is empty in a table that says UTC itself.
func settleZone(ctx context.Context, table *snapshot.Snapshot, asked string, now time.Time) (string, error) {
	name := cmp.Or(asked, table.Config.Properties[config.KeyZone])
	if table.Config.InUTC() {
		if zone, err := config.ParseZone(cmp.Or(asked, "UTC")); err != nil {
			return "", err
		} else if offsetAt(zone, now) != 0 {
			return "", contradiction("it says that its timeline is in UTC; leave --timeline-zone out")
		}
		return "", nil
	}
	if name == "" {
		if name = likelyZone(ctx, table); name != "UTC" {
			return "", errs.New(errs.ErrInvalid, "the table's instants are in its writers' local time, and it does not say which; "+
				"give their zone by name, such as Europe/Oslo, or as --timeline-zone %s", name)
		}
	}
	zone, err := config.ParseZone(name)
	if err != nil {
		return "", err
	}
	if seen, at, ok := observedOffset(ctx, table); ok && seen != offsetAt(zone, at) {
		return "", contradiction("the times of its files show that its instants are in %s, not %s; give that zone by --timeline-zone", spell(seen), name)
	}
	for _, instant := range table.Timeline.Instants() {
		if at, err := timeline.ParseTime(instant.Time, zone); err == nil && at.Sub(now) > time.Minute {
			return "", contradiction("in %s its instant %s would lie in the future; give its writers' zone by --timeline-zone", name, instant.Time)
		}
	}
	return name, nil
}

func offsetAt(zone *time.Location, at time.Time) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

func spell(offset time.Duration) string {
	if offset == 0 {
		return "UTC"
	}
	return time.Time{}.In(time.FixedZone("", int(offset.Seconds()))).Format("-07:00")
}

// Java heads a properties file with the time and the zone of its machine.
var madeInUTC = regexp.MustCompile(`(?m)^#\w{3} \w{3} \d\d [\d:]{8} UTC \d{4}\r?$`)

// likelyZone returns a placeholder if nothing shows.
func likelyZone(ctx context.Context, table *snapshot.Snapshot) string {
	if offset, _, ok := observedOffset(ctx, table); ok {
		return spell(offset)
	}
	if content, _ := storage.ReadFile(ctx, table.Store, layout.Properties); madeInUTC.Match(content) {
		return "UTC"
	}
	return "ZONE"
}

const (
	offsetStep = 15 * time.Minute
	maxOffset  = 14 * time.Hour
	// slack is how long after its time an instant's file may have been written.
	slack = 3 * time.Second
)

// observedOffset holds the newest instants against the times of their files. A copy
// has lost those, so it wants two, well apart, that agree on a zone's offset.
func observedOffset(ctx context.Context, table *snapshot.Snapshot) (offset time.Duration, at time.Time, ok bool) {
	entries, _ := table.Store.List(ctx, layout.TimelineOf(table.Config.Version)) // without them there is just no evidence
	modified := map[string]time.Time{}
	for _, entry := range entries {
		modified[entry.Name] = entry.Modified
	}
	for _, instant := range slices.Backward(table.Timeline.Instants()) {
		spelled := instant.CompletionTime
		if spelled <= instant.Time {
			spelled, instant.State = instant.Time, timeline.Requested
		}
		written, listed := modified[path.Base(instant.Path())]
		local, err := timeline.ParseTime(spelled, time.UTC)
		ahead := local.Sub(written).Round(offsetStep)
		if !listed || err != nil || ahead.Abs() > maxOffset || (local.Sub(written)-ahead).Abs() > slack {
			continue
		}
		if at.IsZero() {
			offset, at = ahead, written
		} else if at.Sub(written) > slack {
			return offset, at, ahead == offset
		}
	}
	return 0, time.Time{}, false
}
