package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/errs"
)

// What another engine's table does not record, and adopting it stores.
const (
	KeyAdopted = "parka.adopted"
	KeyZone    = "parka.timeline.zone"
)

// Values of KeyAdopted.
const (
	// SoleWriter means that no other engine writes while Parka does.
	SoleWriter = "sole-writer"
	// SharedLock means that the other writers take Parka's lock and keep heartbeats.
	SharedLock = "shared-lock"
)

// NamesZone reports whether the table says in which zone its instants are.
func (t *Table) NamesZone() bool {
	return strings.EqualFold(t.Properties[keyTimeZone], "UTC") || t.Properties[KeyZone] != ""
}

// zoneOf falls back on this machine's zone, as Hudi does.
func zoneOf(p map[string]string) *time.Location {
	if strings.EqualFold(p[keyTimeZone], "UTC") {
		return time.UTC
	}
	if zone, err := ParseZone(p[KeyZone]); err == nil {
		return zone
	}
	return time.Local
}

// ParseZone reads a name such as Europe/Oslo, or an offset such as +05:30.
func ParseZone(name string) (*time.Location, error) {
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, errs.New(errs.ErrInvalid, "%q is not a time zone; give one such as UTC, Europe/Oslo or +05:30", name)
	}
	return zone, nil
}

// MadeByParka reports whether Parka created the table.
func (t *Table) MadeByParka() bool { return t.Properties[keyParkaVersion] != "" }

func (t *Table) checkAdopted() error {
	if !t.MadeByParka() && t.Adopted == "" {
		return errs.New(errs.ErrUnsupported,
			"cannot write to table %s: another engine created it, and it does not record its writers' lock or index. "+
				"If nothing else writes to it while Parka does, run: %s --sole-writer", t.Name, t.Command("adopt"))
	}
	if name := t.Properties[KeyZone]; name != "" {
		if _, err := ParseZone(name); err != nil {
			return errs.New(errs.ErrUnsupported, "cannot write to table %s: this machine does not know its time zone, %s", t.Name, name)
		}
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w/.:=@%+,-]+$`)

// Command spells a command on the table, safe to paste into a shell.
func (t *Table) Command(verb string) string {
	location := t.Location
	if !plainWord.MatchString(location) {
		location = "'" + strings.ReplaceAll(location, "'", `'\''`) + "'"
	}
	return "parka " + verb + " " + location
}
