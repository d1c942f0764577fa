// Package group holds what the brokers' adapters have in common: how processes
// divide tables among them, and how one tells the end of its topics from an outage.
package group

import (
	"maps"
	"regexp"
	"slices"
)

// StartAfresh is the remedy for a lost position.
const StartAfresh = "have the source send its rows again, and give a new --checkpoint NAME, which reads from the start"

// Member is a process. It can take the tables that it Wants, and Holds some already.
type Member struct {
	Wants []string `json:"wants"`
	Holds []string `json:"holds"`
}

// Assign gives each table to one of the members, by name. It evens out their
// counts, and moves no table that need not move. The same members give the same result.
func Assign(members map[string]Member) map[string]string {
	owners, load, takers := map[string]string{}, map[string]int{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		for _, table := range members[name].Wants {
			takers[table] = append(takers[table], name)
		}
		for _, table := range members[name].Holds {
			if _, held := owners[table]; !held && slices.Contains(takers[table], name) {
				owners[table] = name
				load[name]++
			}
		}
	}
	tables := slices.Sorted(maps.Keys(takers))
	leastLoaded := func(table string) string {
		return slices.MinFunc(takers[table], func(a, b string) int { return load[a] - load[b] })
	}
	for _, table := range tables {
		if _, held := owners[table]; !held {
			owners[table] = leastLoaded(table)
			load[owners[table]]++
		}
	}
	for moved := true; moved; {
		moved = false
		for _, table := range tables {
			if from, to := owners[table], leastLoaded(table); load[from] > load[to]+1 {
				owners[table], moved = to, true
				load[from]--
				load[to]++
			}
		}
	}
	return owners
}

// Whole returns a pattern that matches only whole names.
func Whole(pattern *regexp.Regexp) *regexp.Regexp {
	if whole, err := regexp.Compile(`^(?:` + pattern.String() + `)$`); err == nil {
		return whole
	}
	return regexp.MustCompile(`^(?:` + pattern.String() + `\E)$`) // it ends within a \Q
}
