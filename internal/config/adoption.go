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
	// KeyFlinkState says that a Flink job keeps the index in its own state, and would not know of keys that Parka added.
	KeyFlinkState = "parka.flink.state"
)

// Values of KeyAdopted.
const (
	// SoleWriter means that no other engine writes while Parka does.
	SoleWriter = "sole-writer"
	// SharedLock means that the other writers take Parka's lock and keep heartbeats.
	SharedLock = "shared-lock"
)

// InUTC reports whether the table itself says that its instants are in UTC.
func (t *Table) InUTC() bool { return strings.EqualFold(t.Properties[keyTimeZone], "UTC") }

// ScopeUnknown reports whether nobody has said if a key is unique in the table or
// in its partition. A row that could leave its key in two partitions is refused.
func (t *Table) ScopeUnknown() bool { return t.Index == "" && len(t.Partition) > 0 }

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

// NeedsAdopting reports whether another engine made the table, and nobody has said how it is shared.
func (t *Table) NeedsAdopting() bool { return !t.MadeByParka() && t.Adopted == "" }

// AdoptFirst is the refusal of a table that NeedsAdopting. Flags are what the command needs besides.
func (t *Table) AdoptFirst(flags string) error {
	return errs.New(errs.ErrUnsupported,
		"cannot write to table %s: another engine created it, and it does not record its writers' lock or index. "+
			"If no other engine writes while Parka does, run this; otherwise use --shared-lock:\n  %s --sole-writer%s", t.Name, t.Command("adopt"), flags)
}

func (t *Table) checkAdopted() error {
	if t.NeedsAdopting() {
		return t.AdoptFirst("")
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
func (t *Table) Command(verb string) string { return "parka " + verb + " " + ShellWord(t.Location) }

// ShellWord quotes text, where it needs that, as one word for a shell.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
