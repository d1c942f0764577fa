package config

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

// KeyMaintain turns automatic upkeep on or off.
const KeyMaintain = "parka.maintain"

// Hudi's names for these are taken but not stored. Spark would refuse a write
// whose options differed from them, and would take them for its own otherwise.
const (
	keyMaxLogs     = "parka.compact.max.logs"
	keyCluster     = "parka.cluster"
	keySortBy      = "parka.cluster.sort.by"
	keyClean       = "parka.clean"
	keyKeepCommits = "parka.clean.keep.commits"
	keyKeepFor     = "parka.clean.keep.for"
	keyArchive     = "parka.archive"
	keyMinActive   = "parka.archive.min.commits"
	keyMaxActive   = "parka.archive.max.commits"
)

const (
	defaultMaxLogs     = 100
	defaultKeepCommits = 10
	defaultKeepFor     = time.Hour
	defaultMinActive   = 20
	defaultMaxActive   = 30
)

// Upkeep says how a table looks after itself.
type Upkeep struct {
	// Maintain means that upkeep runs after writes.
	Maintain bool
	// Cluster, Clean and Archive say whether upkeep includes each.
	Cluster, Clean, Archive bool
	// MaxLogs is the number of logs at which a slice is compacted, whatever that costs.
	MaxLogs int
	// SortBy orders the rows of the files that upkeep merges.
	SortBy []string
	// A slice stays until it has been superseded for both KeepCommits and KeepFor.
	KeepCommits int
	KeepFor     time.Duration
	// Archiving begins past MaxActive commits, and leaves MinActive.
	MinActive, MaxActive int
}

var upkeepTopic = topic{
	options: map[string]option{
		KeyMaintain: switchOption(func(t *Table) bool { return t.Maintain }),
		keyCluster:  switchOption(func(t *Table) bool { return t.Cluster }, "hoodie.clustering.inline"),
		keyClean:    switchOption(func(t *Table) bool { return t.Clean }, "hoodie.clean.automatic"),
		keyArchive:  switchOption(func(t *Table) bool { return t.Archive }, "hoodie.archive.automatic"),

		keyMaxLogs:     countOption(defaultMaxLogs, "hoodie.compact.inline.max.delta.commits"),
		keyKeepCommits: countOption(defaultKeepCommits, "hoodie.clean.commits.retained", "hoodie.cleaner.commits.retained"),
		keyMinActive:   countOption(defaultMinActive, "hoodie.keep.min.commits"),
		keyMaxActive:   countOption(defaultMaxActive, "hoodie.keep.max.commits"),

		keySortBy: {aliases: []string{"hoodie.clustering.plan.strategy.sort.columns"}, parse: list, changeable: true},
		keyKeepFor: {
			aliases: []string{"hoodie.clean.hours.retained", "hoodie.cleaner.hours.retained"},
			parse:   duration, implied: defaultKeepFor.String(), changeable: true,
		},
	},
}

func switchOption(isOn func(*Table) bool, aliases ...string) option {
	return option{aliases: aliases, parse: boolean, changeable: true, derived: func(t *Table) string { return strconv.FormatBool(isOn(t)) }}
}

func countOption(implied int, aliases ...string) option {
	return option{aliases: aliases, implied: strconv.Itoa(implied), changeable: true, parse: func(value string) (string, error) {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil || n == 0 {
			return "", errs.New(errs.ErrInvalid, "%q is not a count; give a whole number from 1", value)
		}
		return strconv.FormatUint(n, 10), nil
	}}
}

// duration takes a bare number for hours, as Hudi's option does.
func duration(value string) (string, error) {
	if _, err := strconv.ParseUint(value, 10, 31); err == nil {
		value += "h"
	}
	parsed, err := ParseDuration(value)
	return parsed.String(), err
}

// ParseDuration reads a length of time as Go spells it, or a number of days such as 7d.
func ParseDuration(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return 0, errs.New(errs.ErrInvalid, "%q is not a length of time; give one such as 30m, 24h or 7d", text)
	}
	return parsed, nil
}

// CheckUpkeep refuses settings that every round of upkeep would fail on, or that contradict each other.
func (t *Table) CheckUpkeep(columns *schema.Schema) error {
	for _, name := range t.SortBy {
		if f, ok := columns.Field(name); !ok || !f.Type.Scalar() {
			return errs.New(errs.ErrInvalid, "%s names %q, which is no number, text, date or timestamp column of the table", keySortBy, name)
		}
	}
	if most := number(t.Properties[keyMaxActive], math.MaxInt32); most < int64(t.MinActive) {
		return errs.New(errs.ErrInvalid, "%s is below %s; raise it", keyMaxActive, keyMinActive)
	}
	return nil
}

func (t *Table) interpretUpkeep() {
	p := t.Properties
	isOn := func(key string, otherwise bool) bool { return isTrue(cmp.Or(p[key], strconv.FormatBool(otherwise))) }
	count := func(key string, otherwise int64) int { return int(max(1, number(p[key], otherwise))) }
	// Daft reads only such tables, and would return a merged group's rows twice until it is cleaned.
	suitsDaft := t.Version == 6 && t.Type == CopyOnWrite
	t.Upkeep = Upkeep{
		Maintain: isOn(KeyMaintain, t.MadeByParka()), Cluster: isOn(keyCluster, !suitsDaft), Clean: isOn(keyClean, true), Archive: isOn(keyArchive, true),
		MaxLogs: count(keyMaxLogs, defaultMaxLogs), SortBy: splitList(p[keySortBy]),
		KeepCommits: count(keyKeepCommits, defaultKeepCommits), KeepFor: defaultKeepFor,
		MinActive: count(keyMinActive, defaultMinActive), MaxActive: count(keyMaxActive, defaultMaxActive),
	}
	if p[keyMinActive] == "" {
		t.MinActive = min(t.MinActive, t.MaxActive)
	}
	t.MaxActive = max(t.MaxActive, t.MinActive)
	if stored, err := time.ParseDuration(p[keyKeepFor]); err == nil && stored >= 0 {
		t.KeepFor = stored
	}
}
