package group

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTablesAreEvenlySharedAndMoveOnlyWhenTheyMust(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var tables []string
	members := map[string]Member{"m0": {}}
	for step := range 300 {
		name := fmt.Sprint("m", 1+random.IntN(5))
		_, present := members[name]
		switch {
		case step%5 == 0:
			tables = append(tables, fmt.Sprint("t", step))
		case present:
			delete(members, name)
		default:
			members[name] = Member{}
		}
		for name, m := range members {
			members[name] = Member{Wants: tables, Holds: m.Holds}
		}
		holds := map[string][]string{}
		for table, owner := range Assign(members) {
			holds[owner] = append(holds[owner], table)
		}
		least := len(tables) / len(members)
		for name, m := range members {
			lost := slices.DeleteFunc(slices.Clone(m.Holds), func(table string) bool { return slices.Contains(holds[name], table) })
			if count := len(holds[name]); count < least || count > least+1 || len(lost) > 0 && (present || step%5 == 0) {
				t.Fatalf("step %d: %s has %d of %d tables among %d, and lost %v", step, name, count, len(tables), len(members), lost)
			}
			members[name] = Member{Holds: holds[name]}
		}
	}
}

func TestATableGoesOnlyToAMemberThatWantsIt(t *testing.T) {
	got := Assign(map[string]Member{"a": {Wants: []string{"x", "y", "z"}}, "b": {Wants: []string{"x"}, Holds: []string{"y"}}, "c": {}})
	if want := map[string]string{"x": "b", "y": "a", "z": "a"}; !maps.Equal(got, want) {
		t.Fatal(got)
	}
}
