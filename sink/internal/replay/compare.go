package replay

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

type row = map[string]any

func (a about) byKey(lines []string) (map[string]row, error) {
	rows := map[string]row{}
	for _, line := range lines {
		var r row
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&r); err != nil {
			return nil, err
		}
		var key []string
		for _, name := range a.Key {
			key = append(key, fmt.Sprint(r[name]))
		}
		if rows[strings.Join(key, "|")] != nil {
			return nil, fmt.Errorf("key %v has two rows", key)
		}
		rows[strings.Join(key, "|")] = r
	}
	return rows, nil
}

func (a about) compare(gotLines, wantLines []string) error {
	got, err := a.byKey(gotLines)
	if err != nil {
		return err
	}
	want, err := a.byKey(wantLines)
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(want))
	if gotKeys := slices.Sorted(maps.Keys(got)); !slices.Equal(gotKeys, keys) {
		return fmt.Errorf("the keys are %q, not %q", gotKeys, keys)
	}
	for _, key := range keys {
		if !a.Whole {
			whatCanBeKnown(key, want[key])
		}
		maps.DeleteFunc(got[key], func(name string, _ any) bool { return strings.HasPrefix(name, "_") })
		if len(got[key]) != len(want[key]) {
			return fmt.Errorf("the columns are %v, not %v", slices.Sorted(maps.Keys(got[key])), slices.Sorted(maps.Keys(want[key])))
		}
		for name, value := range want[key] {
			if have, ok := got[key][name]; !ok || !equal(have, value, a.Columns[name]) {
				return fmt.Errorf("row %s, column %s is %.200s, not %.200s", key, name, fmt.Sprint(have), fmt.Sprint(value))
			}
		}
	}
	return nil
}

// whatCanBeKnown turns a row of the capture "traps" from what PostgreSQL holds into what its stream tells.
func whatCanBeKnown(key string, r row) {
	if key != "9" {
		r["batch"] = nil
	}
	switch key {
	case "2":
		r["grade"] = "standard"
	case "3":
		maps.Copy(r, row{"amount": nil, "price": nil, "due": "9999-12-31", "seen": "9999-12-31T23:59:59.999999Z", "seen_tz": "9999-12-31T23:59:59.999999Z"})
	case "4":
		maps.Copy(r, row{"amount": nil, "due": "0001-01-01", "seen": "0001-01-01T00:00:00Z", "seen_tz": "0001-01-01T00:00:00Z"})
	}
}

// equal compares numbers and times by value. Postgres is the column's type there, if it has one.
func equal(got, want any, postgres string) bool {
	switch want := want.(type) {
	case row:
		got, ok := got.(row)
		return ok && maps.EqualFunc(got, want, func(a, b any) bool { return equal(a, b, postgres) })
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, func(a, b any) bool { return equal(a, b, postgres) })
	case json.Number:
		if _, number := got.(json.Number); !number && postgres != "numeric" {
			return false
		}
		return equalNumbers(fmt.Sprint(got), want.String(), postgres == "real" || strings.Contains(postgres, "vec"))
	case string:
		got, ok := got.(string)
		return ok && (got == want || equalTimes(got, want))
	default:
		return got == want
	}
}

func equalNumbers(got, want string, narrow bool) bool {
	if narrow {
		a, _ := strconv.ParseFloat(got, 32)
		b, _ := strconv.ParseFloat(want, 32)
		return a == b
	}
	a, okA := new(big.Rat).SetString(got)
	b, okB := new(big.Rat).SetString(want)
	return okA && okB && a.Cmp(b) == 0
}

func equalTimes(got, want string) bool {
	for _, layout := range []string{"2006-01-02T15:04:05", time.TimeOnly} {
		a, errA := time.Parse(layout, strings.TrimSuffix(got, "Z"))
		b, errB := time.Parse(layout, strings.TrimSuffix(want, "Z"))
		if errA == nil && errB == nil {
			return a.Equal(b)
		}
	}
	return false
}
