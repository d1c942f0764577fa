package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/suggest"
)

// Settings are the properties that a user asks for, under their stored names
// and in their stored spelling.
type Settings map[string]string

// Settings that shape the schema, and are not stored beside it.
const (
	KeyVectorColumns  = "vector.columns"
	KeyVariantColumns = "parquet.variant.field.names"
)

type option struct {
	// aliases are the names under which Spark and Flink take the same option.
	aliases []string
	parse   func(string) (string, error)
	// implied is the value in a table that does not store one, and derived gives
	// it where it follows from other properties.
	implied string
	derived func(*Table) string
	// changeable means that an existing table can take another value.
	changeable bool
}

func allOptions() map[string]option {
	all := map[string]option{}
	for _, t := range topics() {
		maps.Copy(all, t.options)
	}
	return all
}

// valueIn returns what the option is in a table.
func (o option) valueIn(t *Table, key string) string {
	if o.derived != nil {
		return o.derived(t)
	}
	return cmp.Or(t.Properties[key], o.implied)
}

// Set adds an option, given under any of its names. An option that Parka does
// not honour, or one that contradicts an earlier one, is an error.
func (s Settings) Set(name, value string) error {
	key, option, err := optionNamed(name)
	if err != nil {
		return err
	}
	parsed, err := option.parse(strings.TrimSpace(value))
	if err != nil {
		return fmt.Errorf("option %s: %w", name, err)
	}
	if earlier, ok := s[key]; ok && earlier != parsed {
		return errs.New(errs.ErrInvalid, "option %s is given as both %q and %q; keep one", name, earlier, parsed)
	}
	s[key] = parsed
	return nil
}

// SetOrReset is Set, for which an empty value asks for the default.
func (s Settings) SetOrReset(name, value string) error {
	if value != "" {
		return s.Set(name, value)
	}
	key, _, err := optionNamed(name)
	if err == nil {
		s[key] = ""
	}
	return err
}

func optionNamed(name string) (string, option, error) {
	options := allOptions()
	var known []string
	for key, option := range options {
		if name == key || slices.Contains(option.aliases, name) {
			return key, option, nil
		}
		known = append(append(known, key), option.aliases...)
	}
	slices.Sort(known)
	if near := suggest.Nearest(name, known); near != "" {
		return "", option{}, errs.New(errs.ErrInvalid, "option %s is not one that Parka honours; did you mean %s?", name, near)
	}
	return "", option{}, errs.New(errs.ErrInvalid, "option %s is not one that Parka honours; leave it out, or use one of: %s",
		name, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
}

// KeepChanges drops the settings that a table has for good, and fails if one of them would change.
func (s Settings) KeepChanges(t *Table) error {
	options := allOptions()
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if options[key].changeable {
			continue
		}
		if stored := options[key].valueIn(t, key); stored == "" || (Settings{key: s[key]}).CheckAgrees(t) != nil {
			return errs.New(errs.ErrInvalid, "%s was settled when table %s was made or adopted, and cannot be changed here", key, t.Name)
		}
		delete(s, key)
	}
	return nil
}

// A choice is a value as it is stored, then its other spellings.
type choice []string

func oneOf(choices ...choice) func(string) (string, error) {
	return choose(errs.ErrInvalid, "%q is not one of: %s", choices)
}

// supported is oneOf for an option that has further values in Hudi.
func supported(choices ...choice) func(string) (string, error) {
	return choose(errs.ErrUnsupported, "%q is not supported; use: %s", choices)
}

func choose(kind error, refusal string, choices []choice) func(string) (string, error) {
	return func(value string) (string, error) {
		for _, spellings := range choices {
			if slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, value) }) {
				return spellings[0], nil
			}
		}
		return "", errs.New(kind, refusal, value, strings.Join(slices.Concat(choices...), ", "))
	}
}

var boolean = oneOf(choice{"true"}, choice{"false"})

func list(value string) (string, error) { return strings.Join(splitList(value), ","), nil }

func byteCount(value string) (string, error) {
	n, err := strconv.ParseUint(value, 10, 62)
	if err != nil {
		return "", errs.New(errs.ErrInvalid, "%q is not a number of bytes", value)
	}
	return strconv.FormatUint(n, 10), nil
}

func hudiName(value string) (string, error) {
	if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r != '-' && !isNameRune(r) }) {
		return "", errs.New(errs.ErrInvalid, "%q is not a name; use letters, digits, _ and -", value)
	}
	return value, nil
}

func isNameRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// CheckAgrees reports the first setting that an existing table contradicts.
func (s Settings) CheckAgrees(t *Table) error {
	s, err := s.withIndex(t)
	if err != nil {
		return err
	}
	options := allOptions()
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if key == KeyVectorColumns || key == KeyVariantColumns || key == KeyFor || key == KeyIndex && t.Index == "" {
			continue
		}
		stored := options[key].valueIn(t, key)
		have, _ := options[key].parse(stored)
		if same := have == s[key] || slices.Contains(columnLists, key) && strings.EqualFold(have, s[key]); !same {
			remedy := "write to a new table"
			if options[key].changeable {
				remedy = "run: " + t.Command("config") + " " + ShellWord(key+"="+s[key])
			}
			return errs.New(errs.ErrInvalid, "table %s has %s %q, not %q; leave the option out, or %s",
				t.Name, cmp.Or(plainNames[key], key), stored, s[key], remedy)
		}
	}
	if s[KeyFor] == "" {
		return nil
	}
	return t.With(map[string]string{KeyFor: s[KeyFor]}).checkNeeds()
}

var plainNames = map[string]string{
	KeyRecordKey: "the key", KeyOrdering: "the ordering", KeyPartition: "the partition columns", KeyType: "the type",
	KeyIndex: "the index", KeyBaseFormat: "the base format", KeyCatalog: "the catalog",
}
